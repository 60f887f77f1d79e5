"""Cutting Markdown into pieces that can be drawn apart, as it arrives.

Only whole lines decide where a piece ends, so any chunking of a text gives the same pieces, and
only the last piece changes when more text comes. Each piece is a slice of the text, and its joint
is what was left out before it, so that any stretch can be copied as it was written.
"""

import copy
import functools
import math
import re
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from agcon.ui.paint.pieces import (
    PIECE_CHARACTERS,
    PIECE_LINES,
    Code,
    Line,
    Patch,
    Piece,
    Prose,
)
from agcon.ui.transcript.sequences import Lazy

LINE_CHARACTERS = 4_000
RUN_BLOCKS = 32
CODE_MARGIN = (" ", "code")
GAP = Line(joint="")
"""Between two blocks."""

_FENCE = re.compile(r"(`{3,})([^`]*)$|(~{3,})(.*)$")
_SHORT_LINES = re.compile(rf"(?:.{{0,500}}+\n){{{PIECE_LINES}}}")
_DIFFS = ("diff", "patch", "udiff")

_PLAIN_PROSE = (
    r"(?!```|~~~)\S.{0,2999}+(?:\n(?!```|~~~) {0,40}+\S.{0,199}+){0,20}+"
    r"(?:\n{2,9}+(?=\S)|\n(?=```\w{0,40}+\n))"
)
_PLAIN_CODE = r"```[^`\n]{0,200}+\n(?:(?![^\S\n]*+```).{0,200}+\n){1,38}+(?<!\r\n)```\n++"
_RUN = re.compile(f"(?>{_PLAIN_PROSE}|{_PLAIN_CODE}){{{RUN_BLOCKS}}}")
"""Blocks that are too small and too regular to be anything but one piece each."""


class _Cut(NamedTuple):
    """Where a piece lies, or a run of them."""

    joint: int
    start: int
    stop: int
    language: str | None
    """None for prose."""
    numbers: range
    """Of its pieces. One that is left out between two cuts is a gap's."""


class Splitter:
    def __init__(self, *, takes_runs: bool = True) -> None:
        self._done: list[_Cut] = []
        self._next_run = 0 if takes_runs else math.inf
        """Where it is worth looking for one again."""
        self._read = 0
        self._closed = 0
        """Where the last piece ends."""
        self._start = self._stop = self._lines = 0
        """The piece that is being gathered."""
        self._after_blank = self._in_line = False
        self._fence: str | None = None
        self._language = ""
        self._gap = False
        """Whether the next piece is set off from the one before."""

    def pieces(self, text: str) -> Sequence[Piece]:
        """The pieces of a text that begins with all that earlier calls were given."""
        while True:
            if self._take_plain_code(text) or self._take_run(text):
                continue
            end = text.find("\n", self._read, self._read + LINE_CHARACTERS + 1)
            if end < 0 and len(text) - self._read <= LINE_CHARACTERS:
                break
            stop = end if end >= 0 else self._read + LINE_CHARACTERS
            self._take(text, stop)
            self._read, self._in_line = stop + (end >= 0), end < 0
        trial = copy.copy(self)
        trial._done = [*self._done]
        if self._read < len(text):
            trial._take(text, len(text))
        trial._close(text)
        return Lazy(trial._count, functools.partial(_piece, text, trial._done))

    @property
    def _count(self) -> int:
        return self._done[-1].numbers.stop if self._done else 0

    def _take_run(self, text: str) -> bool:
        """Many blocks at once. They are only counted, and are cut apart if they come into view."""
        is_within = self._fence or self._in_line or (self._lines and not self._after_blank)
        if is_within or self._read < self._next_run:
            return False
        if (found := _RUN.match(text, self._read)) is None:
            self._next_run = self._read + LINE_CHARACTERS // 4
            return False
        self._close(text, gap=bool(self._lines) or found[0].startswith("```"))
        self._add(*found.span(), None, 2 * RUN_BLOCKS - 1)
        self._closed = self._read + len(found[0].rstrip().removesuffix("\n```"))
        self._read = self._start = self._stop = found.end()
        self._gap = True
        return True

    def _take_plain_code(self, text: str) -> bool:
        """A whole piece at once, where taking its lines one by one would come to the same."""
        if not self._fence or self._in_line or self._lines % PIECE_LINES:
            return False
        found = _SHORT_LINES.match(text, self._read)
        if not found or len(found[0]) > PIECE_CHARACTERS or self._fence in found[0]:
            return False
        self._close(text)
        self._start, self._read, self._lines = self._read, found.end(), PIECE_LINES
        self._stop = self._start + len(found[0][:-1].removesuffix("\r"))
        return True

    def _take(self, text: str, stop: int) -> None:
        line = text[self._read : stop].removesuffix("\r")
        if not self._in_line and self._is_structure(text, line):
            return
        if self._lines >= PIECE_LINES or self._stop - self._start >= PIECE_CHARACTERS:
            self._close(text)
        if not self._lines:
            self._start = self._read
        self._lines += 1
        self._stop, self._after_blank = self._read + len(line), not line.strip()

    def _is_structure(self, text: str, line: str) -> bool:
        """End the piece if this line ends it. True if the line belongs to no piece."""
        bare = line.strip()
        if self._fence:
            if ends := bare.startswith(self._fence) and not bare.strip(self._fence[0]):
                self._close(text, gap=True)
                self._fence = None
            return ends
        if fence := _FENCE.match(line):
            self._close(text, gap=True)
            self._fence = fence[1] or fence[3]
            self._language = (fence[2] or fence[4] or "").strip().partition(" ")[0]
            return True
        if not bare and not self._lines:
            self._gap = True
            return True
        if self._lines and self._after_blank and line[:1].strip():
            self._close(text, gap=True)
        return False

    def _close(self, text: str, *, gap: bool = False) -> None:
        body = text[self._start : self._stop]
        if self._lines and (self._fence or (body := body.rstrip())):
            stop = self._start + len(body)
            self._add(self._start, stop, self._language if self._fence else None, 1)
            self._closed, self._gap = stop, False
        self._gap |= gap
        self._start, self._lines = self._stop, 0

    def _add(self, start: int, stop: int, language: str | None, pieces: int) -> None:
        first = self._count + bool(self._gap and self._done)
        self._done.append(_Cut(self._closed, start, stop, language, range(first, first + pieces)))


def _piece(text: str, cuts: Sequence[_Cut], number: int) -> Piece:
    cut = cuts[bisect_right(cuts, number, key=lambda cut: cut.numbers.stop)]
    if number not in cut.numbers:
        return GAP
    joint, body = text[cut.joint : cut.start], text[cut.start : cut.stop]
    if len(cut.numbers) > 1:
        return _cut_apart(joint, body)[number - cut.numbers.start]
    if cut.language is None:
        return Prose(body, joint=joint)
    if cut.language.lower() in _DIFFS:
        return Patch(body, (" ", ""), joint=joint)
    return Code(body, cut.language, CODE_MARGIN, joint=joint)


@functools.lru_cache(8)
def _cut_apart(joint: str, run: str) -> list[Piece]:
    first, *rest = Splitter(takes_runs=False).pieces(run)
    return [replace(first, joint=joint + first.joint), *rest]
