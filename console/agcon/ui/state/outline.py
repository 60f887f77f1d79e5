"""A trace as the rows of a waterfall. It grows at its end without being laid out again."""

from collections.abc import Iterable, Iterator
from operator import attrgetter
from typing import NamedTuple

from agcon.model.base import EntryId
from agcon.model.spans import Span, waterfall


class SpanRow(NamedTuple):
    depth: int
    id: EntryId


class Outline:
    def __init__(self) -> None:
        self.spans: dict[EntryId, Span] = {}
        self.parents: set[EntryId | None] = set()
        self.is_whole = True
        """Otherwise it holds only the newest spans."""
        self.layouts = 0
        """Rises whenever the rows change."""
        self._rows: list[SpanRow] | None = []

    @property
    def rows(self) -> list[SpanRow]:
        if self._rows is None:
            self._rows = [SpanRow(depth, span.id) for depth, span in waterfall(self.spans.values())]
        return self._rows

    def put(self, spans: Iterable[Span]) -> None:
        for span in sorted(spans, key=attrgetter("position")):
            if span.id not in self.spans:
                self._add_row(span)
                self.parents.add(span.parent)
                self.layouts += 1
            self.spans[span.id] = span

    def newest(self, count: int) -> "Outline":
        """With those that are open, and all that any of them stands under."""
        kept = [*self.spans.values()][-count:] + [s for s in self.spans.values() if s.end is None]
        wanted = {above.id for span in kept for above in self.lineage(span)}
        part = Outline()
        part.is_whole = False
        part.put(self.spans[key] for key in wanted)
        return part

    def lineage(self, span: Span) -> Iterator[Span]:
        """The span itself, then its parent, and so on."""
        yield span
        if span.parent and (parent := self.spans.get(span.parent)):
            yield from self.lineage(parent)

    def unfolded_rows(self, folded: set[EntryId]) -> list[SpanRow]:
        if not folded:
            return list(self.rows)
        rows, hidden_below = [], None
        for row in self.rows:
            if hidden_below is None or row.depth <= hidden_below:
                rows.append(row)
                hidden_below = row.depth if row.id in folded else None
        return rows

    def _add_row(self, span: Span) -> None:
        if self._rows is None:
            return
        last = [*self.lineage(self.spans[self._rows[-1].id])][::-1] if self._rows else []
        edge: list[EntryId | None] = [None, *(one.id for one in last)]
        is_newest = not last or span.position > last[-1].position
        if is_newest and span.parent in edge and span.id not in self.parents:
            self._rows.append(SpanRow(edge.index(span.parent), span.id))
        else:
            self._rows = None
