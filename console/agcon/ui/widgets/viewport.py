"""Which rows of a long text are in view.

The view is tied to a place in the text, and never to a row number. So nothing out of view is
measured, and neither new text, paging nor a resize moves what the operator is reading.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple, Protocol

from textual.strip import Strip

from agcon.ui.paint.pieces import Piece


class Blocks(Protocol):
    """The part of a text that is at hand. Each block has a position, and positions rise."""

    @property
    def more_after(self) -> bool: ...

    def __len__(self) -> int: ...

    def position(self, index: int) -> int: ...

    def index_of(self, position: int) -> int:
        """Of the first block at or after a position."""

    def pieces(self, index: int) -> Sequence[Piece]: ...


class Place(NamedTuple):
    position: int
    piece: int = 0
    row: int = 0


class Row(NamedTuple):
    place: Place
    strip: Strip


START = Place(-1)
Paint = Callable[[Piece], list[Strip]]


class Viewport:
    def __init__(self, blocks: Blocks, paint: Paint, *, follows: bool) -> None:
        self.blocks, self._paint = blocks, paint
        self.follows = follows
        """Whether the view holds on to the end once it gets there."""
        self.top: Place | None = None if follows else START
        """None while it holds on to the end."""

    def rows(self, height: int) -> list[Row]:
        if self.top is not None:
            rows = list(islice(self._down(self.top), height))
            if len(rows) == height or self.blocks.more_after:
                return rows
        return list(islice(self._up(None), height))[::-1]

    def scroll(self, step: int, height: int) -> None:
        if not (rows := self.rows(height)):
            return
        first = rows[0].place
        if step < 0:
            if above := list(islice(self._up(first), -step)):
                self.top = above[-1].place
            return
        below = list(islice(self._down(first), step + height + 1))
        self.top = below[max(min(step, len(below) - height), 0)].place
        if self.follows and len(below) <= step + height and not self.blocks.more_after:
            self.top = None

    def reveal(self, position: int, height: int) -> None:
        """Scroll as little as shows a block, or its start if it is higher than the view."""
        rows, start = self.rows(height), Place(position)
        block = [r for r in islice(self._down(start), height + 1) if r.place.position == position]
        if not block:
            return
        if not rows or len(block) >= height or block[0].place < rows[0].place:
            self.top = start
        elif block[-1].place > rows[-1].place:
            self.top = list(islice(self._up(start), height - len(block)))[-1].place
        else:
            self.top = rows[0].place

    def reveal_rows(self, first: Place, last: Place, height: int) -> None:
        """Scroll as little as shows these rows, or the first of them if not all fit."""
        if not (rows := self.rows(height)):
            return
        if first < rows[0].place:
            self.top = first
        elif last > rows[-1].place:
            above = list(islice(self._up(last), height - 1))
            self.top = min(above[-1].place if above else last, first)
        else:
            self.top = rows[0].place

    def centre(self, place: Place, height: int) -> None:
        """Bring a row to the middle, unless it is in view already."""
        rows = self.rows(height)
        if any(row.place == place for row in rows):
            self.top = rows[0].place
        else:
            above = list(islice(self._up(place), height // 2))
            self.top = above[-1].place if above else place

    def beyond(self, place: Place, step: int) -> Iterator[Row]:
        """The rows below a place, or above it, nearest first."""
        return islice(self._down(place), 1, None) if step > 0 else self._up(place)

    def _down(self, start: Place) -> Iterator[Row]:
        for index in range(self.blocks.index_of(start.position), len(self.blocks)):
            position, pieces = self.blocks.position(index), self.blocks.pieces(index)
            first = min(start.piece, max(len(pieces) - 1, 0)) if position == start.position else 0
            for number in range(first, len(pieces)):
                strips = self._paint(pieces[number])
                is_start = (position, number) == start[:2]
                for row in range(min(start.row, len(strips) - 1) * is_start, len(strips)):
                    yield Row(Place(position, number, row), strips[row])

    def _up(self, below: Place | None) -> Iterator[Row]:
        """The rows above a place, or above the end, nearest first."""
        count = len(self.blocks)
        if below:
            count = min(self.blocks.index_of(below.position) + 1, count)
        for index in reversed(range(count)):
            position, pieces = self.blocks.position(index), self.blocks.pieces(index)
            last = below.piece + 1 if below and position == below.position else len(pieces)
            for number in reversed(range(min(last, len(pieces)))):
                strips = self._paint(pieces[number])
                for row in reversed(range(len(strips))):
                    place = Place(position, number, row)
                    if below is None or place < below:
                        yield Row(place, strips[row])


class Sheet:
    """A text that is all at hand. Each piece is a block."""

    more_after = False

    def __init__(self, pieces: Sequence[Piece] = ()) -> None:
        self.all = pieces

    def __len__(self) -> int:
        return len(self.all)

    def position(self, index: int) -> int:
        return index

    def index_of(self, position: int) -> int:
        return min(max(position, 0), len(self.all))

    def pieces(self, index: int) -> Sequence[Piece]:
        return self.all[index : index + 1]
