"""A file's windows as the blocks of a viewport: numbered, highlighted, or as a table."""

import csv
import io
from collections.abc import Sequence
from pathlib import PurePosixPath

from rich.cells import cell_len, set_cell_size
from rich.syntax import Syntax

from agcon.model.text import as_a_terminal_leaves_it, one_line
from agcon.protocol.files import FileWindow
from agcon.ui.paint.pieces import Code, Line, Piece, plain, portions
from agcon.ui.state.excerpt import Excerpt

CELL_CHARACTERS = 40
_DELIMITERS = {".csv": ",;", ".tsv": "\t"}


class FilePages:
    def __init__(self, excerpt: Excerpt, path: str | None) -> None:
        """Without a path it is a program's output."""
        self._excerpt, self._path = excerpt, path
        self._delimiters = _DELIMITERS.get(PurePosixPath(path or "").suffix.lower(), "")
        self._language = Syntax.guess_lexer(path) if path else "text"
        self._made: dict[FileWindow, Sequence[Piece]] = {}
        self._header: list[str] = []
        self._widths: list[int] = []
        self._first_column = 0
        self.as_table = self.may_be_table

    @property
    def may_be_table(self) -> bool:
        return bool(self._delimiters)

    @property
    def heading(self) -> list[Piece]:
        """A table's first row, which stays in view."""
        return [self._row(self._header, "heading")] if self.as_table and self._header else []

    @property
    def more_after(self) -> bool:
        return self._excerpt.more_after

    def __len__(self) -> int:
        return len(self._excerpt.windows)

    def position(self, index: int) -> int:
        return self._excerpt.windows[index].start

    def index_of(self, position: int) -> int:
        return self._excerpt.index_of(position)

    def pieces(self, index: int) -> Sequence[Piece]:
        window = self._excerpt.windows[index]
        if window not in self._made:
            kept = {one: made for one, made in self._made.items() if one in self._excerpt.windows}
            self._made = kept | {window: self._lay_out(window)}
        return self._made[window]

    def toggle_table(self) -> None:
        self.as_table, self._made = self.may_be_table and not self.as_table, {}

    def shift_columns(self, step: int) -> None:
        self._first_column = max(min(self._first_column + step, len(self._widths) - 1), 0)
        self._made = {}

    def _lay_out(self, window: FileWindow) -> Sequence[Piece]:
        if not window.size:
            return plain("It is empty.", "muted")
        if window.binary:
            return plain(f"{window.description}. There is no text to show.", "muted")
        if self._path is None:
            return plain(as_a_terminal_leaves_it(window.text))
        if self.as_table and (table := self._table(window)) is not None:
            return table
        pieces: list[Piece] = []
        read = 0
        for part in portions(window.text):
            read = window.text.index(part, read)
            number = window.line and window.line + window.text.count("\n", 0, read)
            pieces.append(Code(part.removesuffix("\r"), self._language, fill="", number=number))
            read += len(part)
        return pieces

    def _table(self, window: FileWindow) -> list[Piece] | None:
        first_line = window.text.partition("\n")[0]
        if len(self._delimiters) > 1:
            self._delimiters = max(self._delimiters, key=first_line.count)
        try:
            reader = csv.reader(io.StringIO(window.text, newline=""), delimiter=self._delimiters)
            rows = [[one_line(cell, CELL_CHARACTERS) for cell in row] for row in reader]
        except csv.Error:
            return None
        for row in rows:
            self._widths += [0] * (len(row) - len(self._widths))
            for column, cell in enumerate(row):
                self._widths[column] = max(self._widths[column], cell_len(cell))
        if rows and window.line == 1:
            self._header = rows.pop(0)
        return [self._row(row, "") for row in rows]

    def _row(self, cells: list[str], style: str) -> Line:
        shown = list(zip(cells, self._widths, strict=False))[self._first_column :]
        spans = ((set_cell_size(cell, width), style) for cell, width in shown)
        return Line(tuple(part for span in spans for part in (span, (" │ ", "line")))[:-1])
