"""A stretch of the transcript that the operator has marked, by mouse or by keys."""

from typing import Literal

from agcon.ui.transcript.spots import Atlas, Extent, RowText
from agcon.ui.widgets.viewport import Place, Viewport

Unit = Literal["character", "word", "row", "line"]

CLICK_UNITS: tuple[Unit, ...] = ("character", "word", "line")


class Selection:
    def __init__(self, anchor: Extent) -> None:
        self.anchor = self.head = anchor
        """Where it was begun, and the end that moves."""

    @property
    def extent(self) -> Extent:
        return self.anchor.joined(self.head)


def under(row: RowText, cell: int, unit: Unit) -> Extent:
    if unit == "line":
        return row.line_at(cell)
    found = row.at(cell)
    words = row.words() if unit == "word" else []
    return next((word for word in words if word.start < found.stop <= word.stop), found)


def units(row: RowText, unit: Unit) -> list[Extent]:
    """The words of a row, or all of it. Nothing if it is empty."""
    if unit == "word":
        return row.words()
    whole = row.whole()
    return [whole] if whole.start < whole.stop else []


def neighbour(atlas: Atlas, viewport: Viewport, head: Extent, unit: Unit, step: int) -> Extent:
    """The next word or row, or the one before. At the edge of the text, the same."""

    def past(place: Place) -> Extent | None:
        for one in units(atlas.row(place), unit)[::step]:
            if one.stop > head.stop if step > 0 else one.start < head.start:
                return one
        return None

    here = atlas.place(head.start)
    further = (past(row.place) for row in viewport.beyond(here, step))
    return past(here) or next(filter(None, further), head)
