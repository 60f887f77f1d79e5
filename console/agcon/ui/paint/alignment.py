"""Tracing painted characters back to the text that they came from.

Rich does not say where it put what, so rows are matched against their source, word by word. That
is exact where a piece only wraps. Markdown also drops marks and adds some, which are stepped over.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from rich.cells import cell_len, split_graphemes

from agcon.model.text import inert
from agcon.ui.paint.pieces import Line, Piece, Prose

_TOKEN = re.compile(r"[A-Za-z0-9]+|\S")
_LETTER = re.compile(r"[^\W_]")


class Glyph(NamedTuple):
    """Something visible in a row: its cells, and its characters in the source."""

    left: int
    right: int
    start: int
    stop: int
    """Equal to `start` for what the painter added, such as a bullet."""


def source(piece: Piece) -> str:
    """Without margins, and without the figures at the right of a line."""
    if isinstance(piece, Line):
        return inert("".join(text for text, style in piece.left if style != "line"))
    return inert(piece.text)


def align(piece: Piece, rows: Sequence[str]) -> list[list[Glyph]]:
    text, at = source(piece), 0
    margin = 0 if isinstance(piece, Line | Prose) else len(piece.margin[0])
    aligned = []
    for row in rows:
        offsets: dict[int, int] = {}
        row_start = at
        for token in _TOKEN.finditer(row, margin):
            if (found := _find(text, token[0], at, roams=isinstance(piece, Prose))) >= 0:
                at = found + len(token[0])
                offsets.update(zip(range(*token.span()), range(found, at), strict=True))
        aligned.append(_glyphs(row, margin, offsets, row_start))
    return aligned


def _find(text: str, token: str, at: int, *, roams: bool) -> int:
    """Past marks only. A word may be further off: the cells of a table wrap side by side."""
    letter = _LETTER.search(text, at)
    found = text.find(token, at, letter.start() + len(token) if letter else len(text))
    if found >= 0 or not (roams and token.isalnum()) or token.isdigit():  # Lists are renumbered.
        return found
    found = text.find(token, at)
    return found if found >= 0 else text.rfind(token, 0, at)


def _glyphs(row: str, margin: int, offsets: dict[int, int], at: int) -> list[Glyph]:
    glyphs, cell = [], cell_len(row[:margin])
    for first, end, cells in split_graphemes(row[margin:])[0]:
        if (start := offsets.get(margin + first)) is not None:
            at = start + end - first
            glyphs.append(Glyph(cell, cell + cells, start, at))
        elif not row[margin + first].isspace():
            glyphs.append(Glyph(cell, cell + cells, at, at))
        cell += cells
    return glyphs
