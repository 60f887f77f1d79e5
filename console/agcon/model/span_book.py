"""Spans by id and by when they changed, so that what is new costs only as much as there is."""

import itertools
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import NamedTuple

from agcon.model.base import EntryId
from agcon.model.spans import Span, SpanStatus
from agcon.model.usage import Tokens


@dataclass
class Lane:
    """Where one conversation stands in a trace."""

    above: "Lane | None" = None
    call: Span | None = None
    """The `delegate` call that its executions hang under."""
    turns: int = 0
    execution: Span | None = None
    agent: Span | None = None
    agent_since: float = 0
    idle: Span | None = None
    """An open gap, or a wait for a timer."""
    paused: bool = False
    open: dict[EntryId, Span] = field(default_factory=dict)
    """Calls and waits that the log has not closed."""
    held: set[EntryId] = field(default_factory=set)
    last_at: float = 0

    def in_hand(self) -> list[Span]:
        """The spans that a later record may change."""
        spans = [self.call, self.execution, self.agent, self.idle, *self.open.values()]
        return [span for span in spans if span]


class Changes(NamedTuple):
    spans: list[Span]
    cursor: int
    more: bool


class SpanBook:
    def __init__(self) -> None:
        self.spans: dict[EntryId, Span] = {}
        self.cursor = 0
        """The `seq` of the last record folded in."""
        self.missing_upto = 0
        """Spans that last changed at or before this `seq` may be missing."""
        self._changed_at: list[int] = []
        self._changed: list[Span] = []

    def since(self, cursor: int, limit: int) -> Changes:
        """Copies of the spans that changed after a cursor. One record's are never split."""
        found: list[Span] = []
        for index in range(bisect_right(self._changed_at, cursor), len(self._changed)):
            span = self._changed[index]
            if span.seq != self._changed_at[index]:
                continue
            if len(found) >= limit and span.seq != found[-1].seq:
                return Changes(found, found[-1].seq, more=True)
            found.append(replace(span))
        return Changes(found, self.cursor, more=False)

    def newest(self, cursor: int, count: int) -> tuple[list[Span], bool]:
        """Copies of the last to change after a cursor, with those above. True if it omits any."""
        latest = list(itertools.islice(self._latest_first(cursor), count + 1))
        found = self._with_lineage(latest[:count])
        left_out = cursor < self.missing_upto or len(latest) > count
        return [replace(span) for span in found], left_out

    def keep_only(self, count: int, needed: Iterable[Span]) -> None:
        """Forget all but the last to change, those that are needed, and those above either."""
        latest = list(itertools.islice(self._latest_first(0), count + 1))
        if len(latest) <= count:
            return
        self.missing_upto = max(self.missing_upto, latest[-1].seq)
        self._changed = self._with_lineage([*latest[:count], *needed])
        self._changed_at = [span.seq for span in self._changed]
        self.spans = {span.id: span for span in self._changed}

    def _latest_first(self, cursor: int) -> Iterator[Span]:
        for index in reversed(range(bisect_right(self._changed_at, cursor), len(self._changed))):
            if (span := self._changed[index]).seq == self._changed_at[index]:
                yield span

    def _with_lineage(self, spans: Iterable[Span]) -> list[Span]:
        found = {above.id: above for span in spans for above in self.lineage(span)}
        return sorted(found.values(), key=lambda span: (span.seq, span.position))

    def copy_of(self, span: EntryId) -> Span | None:
        return replace(self.spans[span]) if span in self.spans else None

    def lineage(self, span: Span) -> Iterator[Span]:
        """The span itself, then its parent, and so on."""
        yield span
        while span.parent:
            yield (span := self.spans[span.parent])

    def add(self, span: Span) -> None:
        self.spans[span.id] = span
        self.change(span)

    def change(self, span: Span, **values: object) -> None:
        for name, value in values.items():
            setattr(span, name, value)
        if span.seq != self.cursor:
            span.seq = self.cursor
            self._changed_at.append(self.cursor)
            self._changed.append(span)

    def close(self, span: Span, end: float, status: SpanStatus) -> None:
        self.change(span, end=max(end, span.start), status=status)

    def charge(self, call: Span, tokens: Tokens | None, cost: Decimal | None) -> None:
        for span in self.lineage(call):
            if tokens is not None:
                self.change(span, tokens=span.tokens + tokens if span.tokens else tokens)
            if cost is not None:
                self.change(span, cost=(span.cost or 0) + cost)
