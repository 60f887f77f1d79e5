"""Every table. A terminal gets one that fits it, and a pipe gets whole records between tabs."""

import itertools
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from agcon.cli.progress import note
from agcon.cli.terminal import cells, clip, columns, encodable, paint, style_of, wrap
from agcon.model.text import inert

GAP = "  "
NARROWEST, READABLE = 10, 24
"""Prose is never cut to less than the first. To give it the second, spare columns are left out."""

_BREAKS = re.compile(r"[\t\n]\s*")


class Column(NamedTuple):
    title: str
    kind: Literal["name", "state", "figure", "prose", "advice"] = "name"
    """To fit a terminal, `prose` is cut and `advice` is wrapped. A name stays whole, to paste."""
    spare: bool = False

    @property
    def gives_way(self) -> bool:
        return self.kind in ("prose", "advice")


Header = Sequence[Column | str]


def print_table(header: Header, rows: Iterable[Sequence[str]], empty: str) -> None:
    """Cells may hold any outside text. `empty` is the note for when there is no row."""
    head = [Column(one) if isinstance(one, str) else one for one in header]
    if not (body := list(rows)):
        if empty:
            note(empty)
        return
    lines = fitted(head, body, columns(sys.stdout)) if sys.stdout.isatty() else plain(head, body)
    sys.stdout.writelines(f"{line}\n" for line in lines)


def plain(head: Sequence[Column], rows: Iterable[Sequence[str]]) -> Iterator[str]:
    """No field is empty, since `awk` and `read` would take the next one for it."""
    for row in rows:
        yield "\t".join(
            _flat(cell.replace(",", "") if column.kind == "figure" else cell) or "-"
            for column, cell in zip(head, row, strict=True)
        )


def fitted(head: Sequence[Column], rows: Sequence[Sequence[str]], room: int) -> Iterator[str]:
    body = [[_shown(*pair, room) for pair in zip(head, row, strict=True)] for row in rows]
    wanted = {
        place: max(cells(column.title), widest)
        for place, column in enumerate(head)
        if (widest := max(cells(row[place]) for row in body))
    }
    widths = _shared_out(head, wanted, room)
    titles = (_padded(head[place], head[place].title, width) for place, width in widths.items())
    yield paint(GAP.join(titles).rstrip(), "bold")
    for row in body:
        stacks = [_lines(head[place], row[place], width) for place, width in widths.items()]
        for parts in itertools.zip_longest(*stacks, fillvalue=""):
            yield GAP.join(
                _padded(head[place], part, width)
                for part, (place, width) in zip(parts, widths.items(), strict=True)
            ).rstrip()


def _shared_out(head: Sequence[Column], wanted: dict[int, int], room: int) -> dict[int, int]:
    """The width of each column that is shown, by its place."""

    def capped(most: int) -> dict[int, int]:
        return {at: min(w, most) if head[at].gives_way else w for at, w in wanted.items()}

    def fits(most: int) -> bool:
        return sum(capped(most).values()) + len(GAP) * (len(wanted) - 1) <= room

    spare = [place for place in wanted if head[place].spare]
    while spare and not fits(READABLE):
        del wanted[spare.pop()]
    return capped(next(filter(fits, range(room, NARROWEST, -1)), NARROWEST))


def _flat(cell: str) -> str:
    return _BREAKS.sub(" ", inert(cell)).strip()


def _shown(column: Column, cell: str, room: int) -> str:
    """Of prose, only so much is measured as could be seen."""
    return encodable(_flat(cell[: room * 8] if column.kind == "prose" else cell), sys.stdout)


def _lines(column: Column, cell: str, width: int) -> list[str]:
    if column.kind == "advice":
        return wrap(cell, width)
    return [clip(cell, width, "…" if encodable("…", sys.stdout) == "…" else "...")]


def _padded(column: Column, text: str, width: int) -> str:
    padding = " " * (width - cells(text))
    if column.kind == "figure":
        return padding + text
    return (paint(text, style_of(text)) if column.kind == "state" else text) + padding
