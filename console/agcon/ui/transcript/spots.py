"""Places in the text of a conversation, as against rows on a screen: no resize moves them."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from agcon.model.entries import TextEntry
from agcon.model.text import inert
from agcon.ui.paint.alignment import Glyph, source
from agcon.ui.paint.pieces import BLANK, Piece
from agcon.ui.transcript.blocks import TranscriptBlocks
from agcon.ui.widgets.viewport import Place

END = sys.maxsize
"""An offset past the end of any piece."""

_WORD = re.compile(r"[\w/~@$](?:[\w/~@$.:=?&%#+-]*[\w/])?|[^\w\s]+")
"""A path or an address counts as one."""


class Spot(NamedTuple):
    position: int
    piece: int = 0
    """Of the entry's body."""
    offset: int = 0
    """In the piece's source."""


class Extent(NamedTuple):
    start: Spot
    stop: Spot

    def joined(self, other: "Extent") -> "Extent":
        return Extent(min(self.start, other.start), max(self.stop, other.stop))


class RowText(NamedTuple):
    """What one row shows of its piece."""

    spot: Spot
    """The start of the piece."""
    text: str
    """All of the piece's source."""
    rows: list[list[Glyph]]
    number: int

    @property
    def glyphs(self) -> list[Glyph]:
        return self.rows[self.number] if self.number < len(self.rows) else []

    def whole(self) -> Extent:
        """With the indent and the marks of a line that begins or ends in this row."""
        above = _written(self.rows[: self.number][::-1])
        before = above[-1].stop if above else 0
        if not (own := _written([self.glyphs])):
            return self._extent(before, before)
        start, stop = min(one.start for one in own), max(one.stop for one in own)
        line = self._line(start, stop)
        below = _written(self.rows[self.number + 1 :])
        ends = not below or below[0].start >= line[1]
        return self._extent(line[0] if before <= line[0] else start, line[1] if ends else stop)

    def at(self, cell: int) -> Extent:
        """The character in a cell, or the edge of the row that is nearest."""
        own, whole = _written([self.glyphs]), self.whole()
        if not own or cell < own[0].left:
            return Extent(whole.start, whole.start)
        if cell >= own[-1].right:
            return Extent(whole.stop, whole.stop)
        glyph = next(one for one in own if cell < one.right)
        if cell < glyph.left:
            return self._extent(glyph.start, glyph.start)
        found = self._extent(glyph.start, glyph.stop)
        return Extent(whole.start, found.stop) if cell == 0 else found

    def words(self) -> list[Extent]:
        """Those that show in this row, each of them whole."""
        shown = {one.start for one in _written([self.glyphs])}
        spans = (found.span() for found in _WORD.finditer(self.text)) if shown else ()
        return [self._extent(*span) for span in spans if not shown.isdisjoint(range(*span))]

    def line_at(self, cell: int) -> Extent:
        offset = self.at(cell).start.offset
        return self._extent(*self._line(offset, offset))

    def cuts(self, extents: Iterable[Extent]) -> list[int]:
        """The cells at which what lies in these extents begins and ends."""
        spans = [
            (start.offset if start > self.spot else 0, stop.offset if stop[:2] == here else None)
            for start, stop in extents
            if start[:2] <= (here := self.spot[:2]) <= stop[:2]
        ]
        cuts: list[int] = []
        last = None
        for glyph in self.glyphs if spans else ():
            span = next((span for span in spans if _holds(span, glyph.start)), None)
            if span and span == last:
                cuts[-1] = glyph.right
            elif span:
                cuts += (glyph.left, glyph.right)
            last = span
        return cuts

    def occurrences(self, pattern: re.Pattern[str]) -> list[Extent]:
        """Those that reach into this row."""
        if not (own := _written([self.glyphs])):
            return []
        start, stop = min(one.start for one in own), max(one.stop for one in own)
        reach = len(pattern.pattern)
        found = pattern.finditer(self.text, max(start - reach, 0), stop + reach)
        return [self._extent(*one.span()) for one in found]

    def _line(self, start: int, stop: int) -> tuple[int, int]:
        end = self.text.find("\n", stop)
        return self.text.rfind("\n", 0, start) + 1, end if end >= 0 else len(self.text)

    def _extent(self, start: int, stop: int) -> Extent:
        return Extent(self.spot._replace(offset=start), self.spot._replace(offset=stop))


class Atlas:
    """Translates between rows and spots, at the present width."""

    def __init__(
        self, blocks: TranscriptBlocks, glyphs: Callable[[Piece], list[list[Glyph]]]
    ) -> None:
        self.blocks, self._glyphs = blocks, glyphs

    def spot(self, place: Place) -> Spot:
        """The start of a row's piece. Its number is negative in what leads up to an entry."""
        entry = self.blocks.entry_at(place.position)
        return Spot(place.position, place.piece - (self.blocks.lead_length(entry) if entry else 0))

    def row(self, place: Place) -> RowText:
        spot = self.spot(place)
        if (piece := self._piece(spot)) is None:
            return RowText(spot._replace(piece=max(spot.piece, 0)), "", [], 0)
        return RowText(spot, source(piece), self._glyphs(piece), place.row)

    def place(self, spot: Spot) -> Place:
        entry, piece = self.blocks.entry_at(spot.position), self._piece(spot)
        if entry is None or piece is None:
            return Place(spot.position)
        rows = self._glyphs(piece)
        holding = (n for n, row in enumerate(rows) if any(g.stop > spot.offset for g in row))
        number = self.blocks.lead_length(entry) + spot.piece
        return Place(spot.position, number, next(holding, len(rows) - 1))

    def text(self, extent: Extent) -> str:
        """As it was written. Of a folded entry, only what shows."""
        start, stop = extent
        texts = []
        for entry in self.blocks.entries[self.blocks.index_of(start.position) :]:
            if entry.position > stop.position:
                break
            if not (body := self.blocks.body(entry)):
                continue
            last = Spot(entry.position, len(body) - 1, len(source(body[-1])))
            whole = start <= Spot(entry.position) and last <= stop
            among_others = whole and start.position != stop.position
            if among_others and isinstance(entry, TextEntry) and entry.channel == "text":
                texts.append(inert(entry.text).strip("\n"))  # With the fences at its two ends.
            else:
                texts.append("".join(_slices(entry.position, body, extent)))
        return "\n\n".join(filter(None, texts))

    def _piece(self, spot: Spot) -> Piece | None:
        entry = self.blocks.entry_at(spot.position)
        body = self.blocks.body(entry) if entry else ()
        return body[spot.piece] if 0 <= spot.piece < len(body) else None


def _slices(position: int, body: Iterable[Piece], extent: Extent) -> Iterator[str]:
    (start, stop), begun = extent, False
    for number, piece in enumerate(body):
        here = position, number
        if piece == BLANK or not start[:2] <= here <= stop[:2]:
            continue
        first = start.offset if start[:2] == here else 0
        yield inert(piece.joint) * begun
        yield source(piece)[first : stop.offset if stop[:2] == here else None]
        begun = True


def _written(rows: Iterable[list[Glyph]]) -> list[Glyph]:
    """What the first of these rows that shows any of the source shows of it."""
    return next(filter(None, ([g for g in row if g.stop > g.start] for row in rows)), [])


def _holds(span: tuple[int, int | None], offset: int) -> bool:
    return span[0] <= offset and (span[1] is None or offset < span[1])
