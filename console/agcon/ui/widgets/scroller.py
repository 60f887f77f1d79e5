"""A viewport on the screen, with the keys that move it."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from itertools import groupby
from operator import itemgetter

from rich.cells import cell_len, split_graphemes
from rich.segment import Segment
from rich.style import Style
from textual.strip import Strip

from agcon.ui.paint.pieces import Piece
from agcon.ui.widgets.canvas import Canvas
from agcon.ui.widgets.keys import bind
from agcon.ui.widgets.viewport import START, Blocks, Place, Row, Sheet, Viewport

WHEEL_ROWS = 3


class Scroller(Canvas, can_focus=True):
    BINDINGS = [
        bind("j,down", "step(1)"),
        bind("k,up", "step(-1)"),
        bind("pagedown", "page(1)"),
        bind("pageup", "page(-1)"),
        bind("g,home", "start"),
        bind("G,end", "end"),
    ]
    GUTTER = 0

    def __init__(self, blocks: Blocks, *, follows: bool = False, id: str | None = None) -> None:
        super().__init__(id=id)
        self.viewport = Viewport(blocks, self._paint, follows=follows)
        self.in_view: list[Row] = []
        self.needle = ""
        """Marked wherever it shows."""

    def strips(self, width: int, height: int) -> list[Strip]:
        self.in_view = self.viewport.rows(height)
        return [self._marked(row.strip) if self.needle else row.strip for row in self.in_view]

    def scrolled(self) -> None:
        """The operator moved the view."""
        self.redraw()

    def action_step(self, rows: int) -> None:
        self.viewport.scroll(rows, self.size.height)
        self.scrolled()

    def action_page(self, direction: int) -> None:
        self.action_step(direction * max(self.size.height - 2, 1))

    def action_start(self) -> None:
        self.viewport.top = START
        self.scrolled()

    def action_end(self) -> None:
        self.viewport.top = None
        if not self.viewport.follows:
            self.viewport.scroll(0, self.size.height)
        self.scrolled()

    def on_mouse_scroll_down(self) -> None:
        self.action_step(WHEEL_ROWS)

    def on_mouse_scroll_up(self) -> None:
        self.action_step(-WHEEL_ROWS)

    def _paint(self, piece: Piece) -> list[Strip]:
        return self.painter.paint(piece, self.size.width - self.GUTTER)

    def _marked(self, strip: Strip) -> Strip:
        text, style = strip.text, self.painter.style("match")
        found = re.finditer(re.escape(self.needle), text, re.IGNORECASE)
        cuts = [cell_len(text[:edge]) for match in found for edge in match.span()]
        return restyled(strip, cuts, style)


def restyled(strip: Strip, cuts: Sequence[int], style: Style) -> Strip:
    """With a style from the first cell of `cuts` to the second, the third to the fourth, and on."""
    if not cuts:
        return strip
    # Not `Strip.divide`, which loses characters after a joined emoji.
    segments, cell = [], 0
    for segment in strip:
        lit = []
        for start, stop, cells in split_graphemes(segment.text)[0]:
            lit.append((bisect_right(cuts, cell) % 2, segment.text[start:stop]))
            cell += cells
        for is_lit, run in groupby(lit, key=itemgetter(0)):
            text = "".join(map(itemgetter(1), run))
            segments.append(Segment(text, style if is_lit else segment.style))
    return Strip(segments, strip.cell_length)


class Document(Scroller):
    """A text that is all at hand."""

    def __init__(self, pieces: Sequence[Piece] = (), *, id: str | None = None) -> None:
        self._sheet = Sheet(pieces)
        super().__init__(self._sheet, id=id)

    def show(self, pieces: Sequence[Piece], *, from_start: bool = True) -> None:
        self._sheet.all = pieces
        if from_start:
            self.viewport.top = START
        self.redraw()

    def height_at(self, width: int, limit: int) -> int:
        """The rows that it takes, counted no further than a limit."""
        rows = 0
        for piece in self._sheet.all:
            if (rows := rows + len(self.painter.paint(piece, width))) >= limit:
                return limit
        return rows

    @property
    def shows_the_end(self) -> bool:
        if not self.in_view:
            return True
        last = self.in_view[-1].place
        rows = len(self._paint(self._sheet.all[-1]))
        return last == Place(len(self._sheet) - 1, 0, rows - 1)
