"""Traces kept in memory and caught up from the log, so that asking again costs little."""

import asyncio
import contextlib
import time
from collections import OrderedDict
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from sqlite3 import Connection

from agcon.host import span_details
from agcon.host.journal import Live
from agcon.host.roster import Roster
from agcon.host.span_content import content_of
from agcon.model.base import AgentId, ConversationId, Frozen, JsonObject
from agcon.model.errors import AgconError, NotFoundError
from agcon.model.otlp import otlp_span
from agcon.model.spans import Span
from agcon.model.trace import UNTRACED, Trace
from agcon.protocol.traces import ExportTrace, OtlpSpans, ReadSpan, ReadTrace, Spans, TraceQuery
from agcon.store import excerpts
from agcon.store.database import Database

MOST_SPANS_KEPT = 200_000
MOST_TRACES_KEPT = 256
RECORDS_A_STEP = 1_000
EXPORTED_SPANS = 512
EXPORTED_SPANS_WITH_CONTENT = 16


@dataclass
class _Kept:
    trace: Trace = field(default_factory=Trace)
    upto: int = 0
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)


class Traces:
    """Folding happens on a thread and a connection of its own, so no run ever waits for it."""

    def __init__(self, database: Path, roster: Roster) -> None:
        self.reader, self._roster = Database(database), roster
        self._kept: OrderedDict[ConversationId, _Kept] = OrderedDict()

    async def answer(self, live: Live, query: TraceQuery) -> Frozen:
        match query:
            case ReadTrace():
                async with self._current(live) as trace:
                    spans, cursor, more = trace.since(query.after, query.limit)
                    total = len(trace.spans)
                return Spans(spans=tuple(spans), cursor=cursor, more=more, total=total)
            case ReadSpan():
                async with self._current(live) as trace:
                    span = trace.copy_of(query.span)
                if span is None:
                    raise NotFoundError(
                        f"Conversation {live.id} has no span '{query.span}'. "
                        f"See `agcon trace {live.id}`."
                    )
                return await self.reader.run(
                    span_details.read, span, self._instructions(live, span.agent)
                )
            case ExportTrace():
                return await self.export(live, query)

    async def export(
        self, live: Live, query: ExportTrace, *, only_finished: bool = False
    ) -> OtlpSpans:
        limit = EXPORTED_SPANS_WITH_CONTENT if query.content else EXPORTED_SPANS
        async with self._current(live) as trace:
            spans, cursor, more = trace.since(query.after, limit)
            spans = [s for s in spans if not s.inherited and (s.finished or not only_finished)]
            placed = [(span, [*trace.lineage(span)][-1]) for span in spans]
        agents = {span.agent for span in spans} if query.content else ()
        instructions = {agent: self._instructions(live, agent) for agent in agents}
        encoded = await self.reader.run(_encode, placed, instructions if query.content else None)
        return OtlpSpans(spans=encoded, cursor=cursor, more=more)

    @contextlib.asynccontextmanager
    async def _current(self, live: Live) -> AsyncIterator[Trace]:
        """The trace with all that is committed. It stands still until the block ends."""
        kept = self._kept.setdefault(live.id, _Kept())
        self._kept.move_to_end(live.id)
        async with kept.lock:
            # Taken together, so that no child can begin between the two.
            head, members = live.journal.head, live.descendants()
            if moved := [member.id for member in members if member.state.seq > kept.upto]:
                await live.journal.flushed()
                places = await self.reader.run(excerpts.places, moved, kept.upto, head)
                for start in range(0, len(places), RECORDS_A_STEP):
                    await self.reader.run(_fold, kept.trace, places[start : start + RECORDS_A_STEP])
                kept.upto = head
                self._make_room()
            yield kept.trace

    def _instructions(self, live: Live, agent: AgentId) -> str | None:
        """Its instructions. None unless it is known to build its requests from the log."""
        try:
            binding = self._roster.of(live, agent)
        except AgconError:
            return None
        text = str(binding.agent.settings.get("instructions", ""))
        return text if binding.can.reads_history else None

    def _make_room(self) -> None:
        spans = sum(len(kept.trace.spans) for kept in self._kept.values())
        while len(self._kept) > 1 and (
            spans > MOST_SPANS_KEPT or len(self._kept) > MOST_TRACES_KEPT
        ):
            spans -= len(self._kept.popitem(last=False)[1].trace.spans)


def _encode(
    db: Connection, placed: list[tuple[Span, Span]], instructions: dict[AgentId, str | None] | None
) -> tuple[JsonObject, ...]:
    """With content only if each agent's `instructions` are given."""
    encoded, now = [], time.time()
    for span, top in placed:
        detail = span_details.read(db, span, instructions[span.agent]) if instructions else None
        encoded.append(otlp_span(span, top, now, content_of(detail) if detail else None))
    return tuple(encoded)


def _fold(db: Connection, trace: Trace, places: Sequence[int]) -> None:
    for record in excerpts.at(db, places, without=UNTRACED):
        trace.apply(record)
