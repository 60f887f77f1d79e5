"""One bar of a waterfall, and the order in which bars are drawn."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from operator import attrgetter
from typing import Literal

from agcon.model.base import AgentId, ConversationId, EntryId
from agcon.model.usage import Tokens

SpanKind = Literal["execution", "agent", "model_call", "tool", "handoff", "wait", "gap"]
SpanStatus = Literal["running", "waiting", "ok", "error", "denied", "cancelled", "lost", "unknown"]
"""Only the first two are open. `lost`: its owner died. `unknown`: nobody saw how it ended."""


@dataclass(slots=True, kw_only=True)
class Span:
    """A dataclass with slots, because a host and a console each hold tens of thousands."""

    id: EntryId
    """That of its timeline entry. Agents, gaps and timed waits have none, and get one here."""
    parent: EntryId | None
    conversation: ConversationId
    agent: AgentId
    kind: SpanKind
    name: str
    title: str = ""
    """One line on its subject: a prompt, a command, a question, the reason for a gap."""
    position: int
    """The `seq` of the record that opened it. Siblings are drawn in this order."""
    seq: int
    """The `seq` of the record that last changed it."""
    start: float
    """For a tool that had to wait: when it was let go, since the wait is a span of its own."""
    end: float | None = None
    status: SpanStatus = "running"
    error: str | None = None
    first_token_after: float | None = None
    tokens: Tokens | None = None
    """A model call's own. On any other span, the sum of the calls beneath it."""
    cost: Decimal | None = None
    about: EntryId | None = None
    """For a wait, the tool call that it holds up. For a tool, the model call that proposed it."""
    child: ConversationId | None = None
    inferred: bool = False
    inherited: bool = False
    outlived: bool = False
    """It was lost, and has been settled since. It may have gone on long after `end`."""

    @property
    def finished(self) -> bool:
        """Whether it has ended, and is not just waiting for the operator to resume or settle it."""
        return self.end is not None and (self.status != "lost" or self.kind == "model_call")

    @property
    def at_least(self) -> str:
        """What goes before a duration that is only known up to the last record before a loss."""
        return "≥" * (self.status == "lost" or self.outlived)

    def seconds(self, now: float) -> float:
        return max((now if self.end is None else self.end) - self.start, 0)


def waterfall(spans: Iterable[Span]) -> Iterator[tuple[int, Span]]:
    """Each span with its depth, parents first. One whose parent is missing stands at the top."""
    ordered = sorted(spans, key=attrgetter("position"))
    known = {span.id for span in ordered}
    beneath: dict[EntryId | None, list[Span]] = {}
    for span in ordered:
        beneath.setdefault(span.parent if span.parent in known else None, []).append(span)

    def walk(parent: EntryId | None, depth: int) -> Iterator[tuple[int, Span]]:
        for span in beneath[parent]:
            yield depth, span
            if span.id in beneath:
                yield from walk(span.id, depth + 1)

    return walk(None, 0) if ordered else iter(())
