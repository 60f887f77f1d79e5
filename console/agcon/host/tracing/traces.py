"""Traces kept in memory and caught up from the log, so that asking again costs little."""

import asyncio
import contextlib
import math
import time
from collections import OrderedDict
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from sqlite3 import Connection

from agcon.host.agents.roster import Roster
from agcon.host.recording.journal import Live
from agcon.host.tracing import span_details
from agcon.host.tracing.span_content import content_of
from agcon.model.base import AgentId, ConversationId, Frozen, JsonObject
from agcon.model.conversation import Conversation
from agcon.model.errors import AgconError, NotFoundError
from agcon.model.otlp import otlp_span
from agcon.model.spans import Span
from agcon.model.trace import UNTRACED, Trace
from agcon.protocol.traces import ExportTrace, OtlpSpans, ReadSpan, ReadTrace, Spans, TraceQuery
from agcon.store import excerpts, tails
from agcon.store.database import Database

MOST_SPANS_KEPT = 200_000
MOST_TRACES_KEPT = 256
RECORDS_A_STEP = 400
RECORDS_A_SPAN = 4
"""About. With more, `newest` may give fewer spans than it could."""
EXPORTED_SPANS = 512
EXPORTED_SPANS_WITH_CONTENT = 16


@dataclass
class _Kept:
    trace: Trace = field(default_factory=Trace)
    upto: int = 0
    room: float = math.inf
    """How many of the newest spans it has to hold."""
    tail: tails.Tail | None = None
    """Where the fold began, if not at the start."""
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)

    def clear(self, room: float) -> None:
        self.trace, self.upto, self.room, self.tail = Trace(), 0, room, None

    def lacks_start_of(self, child: Conversation) -> bool:
        """Whether a child of a turn that was skipped has done anything since."""
        return bool(self.tail and child.created_at <= self.tail.at and child.seq > self.tail.seq)


class Traces:
    """Folding happens on a thread and a connection of its own, so no run ever waits for it."""

    def __init__(self, database: Path, roster: Roster) -> None:
        self.reader, self._roster = Database(database), roster
        self._kept: OrderedDict[ConversationId, _Kept] = OrderedDict()

    async def answer(self, live: Live, query: TraceQuery) -> Frozen:
        match query:
            case ReadTrace(newest=int(newest)):
                async with self._current(live, newest) as trace:
                    spans, earlier = trace.newest(query.after, newest)
                    cursor, total = trace.cursor, len(trace.spans)
                return Spans(
                    spans=tuple(spans), cursor=cursor, more=False, total=total, earlier=earlier
                )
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
    async def _current(self, live: Live, newest: int | None = None) -> AsyncIterator[Trace]:
        """The trace with all that is committed, or at least its `newest` spans.

        It stands still until the block ends.
        """
        kept = self._kept.setdefault(live.id, _Kept())
        self._kept.move_to_end(live.id)
        async with kept.lock:
            if not kept.upto or (newest or math.inf) > kept.room:
                await self._begin(kept, live, newest)
            # Taken together, so that no child can begin between the two.
            head, members = live.journal.head, live.descendants()
            if any(kept.lacks_start_of(member.state) for member in members[1:]):
                kept.clear(kept.room)
            if moved := [member.id for member in members if member.state.seq > kept.upto]:
                await live.journal.flushed()
                places = await self.reader.run(excerpts.places, moved, kept.upto, head)
                for start in range(0, len(places), RECORDS_A_STEP):
                    if start:
                        await live.journal.give_way()
                    await self.reader.run(_fold, kept, places[start : start + RECORDS_A_STEP])
                kept.upto = head
                self._make_room()
            yield kept.trace

    async def _begin(self, kept: _Kept, live: Live, newest: int | None) -> None:
        if newest is None:
            kept.clear(math.inf)
            return
        await live.journal.flushed()
        tail = await self.reader.run(tails.last_turns, live.id, newest * RECORDS_A_SPAN)
        kept.clear(newest)
        if tail:
            kept.tail, kept.upto = tail, tail.seq - 1
            kept.trace.skip(live.id, tail.turns_before, kept.upto)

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


def _fold(db: Connection, kept: _Kept, places: Sequence[int]) -> None:
    for record in excerpts.at(db, places, without=UNTRACED):
        kept.trace.apply(record)
    if len(kept.trace.spans) > 2 * kept.room:
        kept.trace.shorten(int(kept.room))
