"""Turning pieces into rows of cells. All outside text passes here, and is made inert here."""

import functools
import io
from collections.abc import Iterable, Iterator

from rich.cells import chop_cells
from rich.console import Console, RenderableType
from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual.strip import Strip

from agcon.model.text import inert
from agcon.ui.paint.alignment import Glyph, align
from agcon.ui.paint.pieces import PIECE_LINES, Code, Line, Patch, Piece, Prose, Span, Words
from agcon.ui.paint.themes import Theme

PIECES_KEPT = 1_000
ALIGNMENTS_KEPT = 100
TAB_CELLS = 4

_PATCH_STYLES = (
    ("--- ", "muted"),
    ("+++ ", "bold"),
    ("@@", "accent"),
    ("+", "added"),
    ("-", "removed"),
    ("\\", "muted"),
)


class Painter:
    def __init__(self, theme: Theme) -> None:
        self._console = Console(
            file=io.StringIO(), theme=theme.for_rich(), width=200, height=50, legacy_windows=False
        )
        self._theme = theme
        self.paint = functools.lru_cache(PIECES_KEPT)(self._paint)
        self.glyphs = functools.lru_cache(ALIGNMENTS_KEPT)(self._glyphs)

    def style(self, name: str) -> Style:
        return self._console.get_style(name or "none")

    def _paint(self, piece: Piece, width: int) -> list[Strip]:
        """At least one row, and each exactly as wide as was asked."""
        width = max(width, 1)
        match piece:
            case Line():
                return [self._line(piece, width)]
            case Prose():
                return self._prose(piece, width)
        margin = Segment(piece.margin[0], self.style(piece.margin[1]))
        rows = self._body(piece, max(width - margin.cell_length, 1))
        return [Strip([margin, *row]).adjust_cell_length(width) for row in rows]

    def _glyphs(self, piece: Piece, width: int) -> list[list[Glyph]]:
        """For each row, where its characters stand in the piece's source."""
        return align(piece, [row.text for row in self.paint(piece, width)])

    def _body(self, piece: Words | Code | Patch, width: int) -> Iterator[list[Segment]]:
        match piece:
            case Words():
                yield from self._wrapped(_text(piece.spans), width)
            case Code():
                yield from self._code(piece, width)
            case Patch():
                for text in inert(piece.text).expandtabs(TAB_CELLS).split("\n"):
                    style = next((s for start, s in _PATCH_STYLES if text.startswith(start)), "")
                    yield from self._folded(Text(text), width, style)

    def _code(self, piece: Code, width: int) -> Iterator[list[Segment]]:
        from agcon.ui.paint.code import highlighted  # An empty console starts without it.

        source = inert(piece.text).expandtabs(TAB_CELLS)
        lit = highlighted(source, piece.language, self._theme)
        cells = max(len(str(piece.number + PIECE_LINES)), 5) + 1 if piece.number else 0
        for offset, text in enumerate(lit.split(allow_blank=True)[: source.count("\n") + 1]):
            label = f"{piece.number + offset} " if piece.number else ""
            for row in self._folded(text, max(width - cells, 1), piece.fill):
                yield [Segment(label.rjust(cells), self.style("muted")), *row]
                label = ""

    def _line(self, piece: Line, width: int) -> Strip:
        left, right = (_text(_flat(side)) for side in (piece.left, piece.right))
        right.truncate(width, overflow="ellipsis")
        room = width - right.cell_len
        if room > 1:
            left.truncate(room - bool(right), overflow="ellipsis")
        if (filler := piece.filler)[0] != " ":
            left.append(filler[0] * (room - left.cell_len), filler[1])
        start = Strip(left.render(self._console)).adjust_cell_length(room)
        return Strip([*start, *right.render(self._console)]).adjust_cell_length(width)

    def _prose(self, piece: Prose, width: int) -> list[Strip]:
        from agcon.ui.paint.markdown import Markdown  # An empty console starts without it.

        rows = [Strip(row) for row in self._wrapped(Markdown(piece.text, self._theme), width)]
        shown = [index for index, row in enumerate(rows) if row.text.strip()]
        if not shown:  # Marks with nothing to mark, or a pane too narrow for their indent.
            return self._paint(Words(((piece.text, ""),)), width)
        return rows[shown[0] : shown[-1] + 1]

    def _wrapped(self, renderable: RenderableType, width: int) -> list[list[Segment]]:
        options = self._console.options.update(width=width, overflow="fold", height=None)
        return self._console.render_lines(renderable, options) or [[Segment(" " * width)]]

    def _folded(self, text: Text, width: int, fill: str) -> Iterator[list[Segment]]:
        """Break a line at the edge, keeping every space, and fill its rows with a style."""
        cuts, length = [], 0
        for part in chop_cells(text.plain, width)[:-1]:
            cuts.append(length := length + len(part))
        for row in text.divide(cuts):
            strip = Strip(row.render(self._console)).adjust_cell_length(width)
            yield list(strip.apply_style(self.style(fill)))


def _text(spans: Iterable[Span]) -> Text:
    return Text.assemble(*((inert(text), style) for text, style in spans), tab_size=TAB_CELLS)


def _flat(spans: Iterable[Span]) -> Iterator[Span]:
    return ((text.replace("\n", "⏎").replace("\t", " "), style) for text, style in spans)
