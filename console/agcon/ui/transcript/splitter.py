"""Cutting Markdown into pieces that can be drawn apart, as it arrives.

Only whole lines decide where a piece ends, so any chunking of a text gives the same pieces, and
only the last piece changes when more text comes.
"""

import copy
import re

from agcon.ui.paint.pieces import BLANK, PIECE_CHARACTERS, PIECE_LINES, Code, Piece, Prose

LINE_CHARACTERS = 4_000
CODE_MARGIN = (" ", "code")

_FENCE = re.compile(r"(`{3,})([^`]*)$|(~{3,})(.*)$")


class Splitter:
    def __init__(self) -> None:
        self._done: list[Piece] = []
        self._read = 0
        self._lines: list[str] = []
        self._size = 0
        self._fence: str | None = None
        self._language = ""
        self._gap = False
        """Whether the next piece is set off from the one before."""

    def pieces(self, text: str) -> list[Piece]:
        """The pieces of a text that begins with all that earlier calls were given."""
        while True:
            end = text.find("\n", self._read, self._read + LINE_CHARACTERS + 1)
            if end < 0 and len(text) - self._read <= LINE_CHARACTERS:
                break
            stop = end if end >= 0 else self._read + LINE_CHARACTERS
            self._take(text[self._read : stop].removesuffix("\r"))
            self._read = stop + (end >= 0)
        trial = copy.copy(self)
        trial._done, trial._lines = [*self._done], [*self._lines]
        if rest := text[self._read :]:
            trial._take(rest)
        trial._close()
        return trial._done

    def _take(self, line: str) -> None:
        if self._fence:
            if line.strip().startswith(self._fence) and not line.strip().strip(self._fence[0]):
                self._close(gap=True)
                self._fence = None
                return
        elif fence := _FENCE.match(line):
            self._close(gap=True)
            self._fence = fence[1] or fence[3]
            self._language = (fence[2] or fence[4] or "").strip().partition(" ")[0]
            return
        elif not line.strip() and not self._lines:
            self._gap = True
            return
        elif self._lines and not self._lines[-1].strip() and line[:1].strip():
            self._close(gap=True)
        if len(self._lines) >= PIECE_LINES or self._size >= PIECE_CHARACTERS:
            self._close()
        self._lines.append(line)
        self._size += len(line)

    def _close(self, *, gap: bool = False) -> None:
        text = "\n".join(self._lines)
        if self._lines and (self._fence or text.strip()):
            if self._gap and self._done:
                self._done.append(BLANK)
            piece = Code(text, self._language, CODE_MARGIN) if self._fence else Prose(text.rstrip())
            self._done.append(piece)
            self._gap = False
        self._gap |= gap
        self._lines, self._size = [], 0
