"""Descriptions of what to show. They hold outside text as it came: the painter makes it inert.

A piece is small and hashable, so it is painted only when it comes into view, and only once.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

Span = tuple[str, str]
"""Text, and the name of its style."""
Hint = tuple[str, str]
"""A key, and what it does."""

NO_MARGIN: Span = ("", "")
PIECE_LINES = 100
PIECE_CHARACTERS = 8_000


@dataclass(frozen=True, slots=True)
class _Part:
    joint: str = field(default="\n", compare=False, kw_only=True)
    """What stood between the piece before and this one, in the text that both were cut from."""


@dataclass(frozen=True, slots=True)
class Line(_Part):
    """One row. Where it is too narrow, the left gives way to the right."""

    left: tuple[Span, ...] = ()
    right: tuple[Span, ...] = ()
    filler: Span = (" ", "")
    """Repeated between the two."""

    @property
    def text(self) -> str:
        return " ".join("".join(text for text, _ in side) for side in (self.left, self.right))


@dataclass(frozen=True, slots=True)
class Words(_Part):
    """Text that wraps."""

    spans: tuple[Span, ...]
    margin: Span = NO_MARGIN

    @property
    def text(self) -> str:
        return "".join(text for text, _ in self.spans)


@dataclass(frozen=True, slots=True)
class Prose(_Part):
    """Markdown."""

    text: str


@dataclass(frozen=True, slots=True)
class Code(_Part):
    text: str
    language: str
    margin: Span = NO_MARGIN
    fill: str = "code"
    number: int | None = None
    """Of its first line, if lines are numbered."""


@dataclass(frozen=True, slots=True)
class Patch(_Part):
    """Lines of a unified diff."""

    text: str
    margin: Span = NO_MARGIN


Piece = Line | Words | Prose | Code | Patch
BLANK = Line()


def line(*left: Span, right: tuple[Span, ...] = ()) -> Line:
    return Line(left, right)


def words(*spans: Span, margin: Span = NO_MARGIN) -> Words:
    return Words(spans, margin)


def plain(text: str, style: str = "", margin: Span = NO_MARGIN) -> list[Piece]:
    return [Words(((part, style),), margin, joint=joint) for joint, part in _jointed(text)]


def patch(text: str, margin: Span = NO_MARGIN, named: object = None) -> list[Piece]:
    """Without its two header lines, if they only repeat a path that is `named` beside it."""
    old, _, rest = text.partition("\n")
    new, _, body = rest.partition("\n")
    if body and old.startswith("--- ") and new in (f"+++ {named}", f"+++ b/{named}"):
        text = body
    return [Patch(part, margin, joint=joint) for joint, part in _jointed(text)]


def section(title: str, body: list[Piece]) -> list[Piece]:
    return [line((title, "heading")), *body, BLANK]


def hints(keys: Iterable[Hint]) -> tuple[Span, ...]:
    return tuple(span for key, label in keys for span in ((key, "key"), (f" {label}  ", "")))


def hint_rows(keys: Iterable[Hint], width: int) -> list[Line]:
    """Keys with their labels, in rows that break between two of them and never inside one."""
    rows: list[list[Hint]] = []
    used = width
    for key, label in keys:
        size = len(key) + 1 + len(label)
        if used + size > width:
            rows.append([])
            used = 0
        rows[-1].append((key, label))
        used += size + 2
    return [Line((*hints(row[:-1]), (row[-1][0], "key"), (f" {row[-1][1]}", ""))) for row in rows]


def portions(text: str) -> Iterator[str]:
    """A text of any size in parts of a bounded size, cut at line ends where there are any."""
    return (part for _, part in _jointed(text))


def _jointed(text: str) -> Iterator[tuple[str, str]]:
    text, start, joint = text.removesuffix("\n"), 0, "\n"
    while True:
        lines = text[start : start + PIECE_CHARACTERS].split("\n", PIECE_LINES)
        if len(lines) <= PIECE_LINES and start + PIECE_CHARACTERS >= len(text):
            yield joint, text[start:]
            return
        part = "\n".join(lines[:-1] or lines)
        yield joint, part
        joint = "\n" * (len(lines) > 1)
        start += len(part) + len(joint)
