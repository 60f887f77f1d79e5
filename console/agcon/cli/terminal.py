"""What a terminal can show: how wide text is, and in which colours."""

import contextlib
import os
import sys
import unicodedata
from collections.abc import Iterator
from typing import Literal, TextIO

Style = Literal["bold", "dim", "red", "green", "yellow", "cyan"]

_CODES: dict[Style, int] = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "cyan": 36}
_STATES: dict[Style, str] = {
    "green": "completed finished ok ready added",
    "cyan": "running live",
    "yellow": "waiting pending unknown warn modified",
    "red": "failed crashed error fail deleted",
    "dim": "cancelled archived adopted",
}
_STYLE_OF_STATE = {state: style for style, states in _STATES.items() for state in states.split()}
_JOINER, _AS_EMOJI = "\u200d", "\ufe0f"


def takes_sequences(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def columns(stream: TextIO) -> int:
    """A terminal that does not know its width, as on a serial line, leaves it to `COLUMNS`."""
    with contextlib.suppress(OSError, ValueError):
        if width := os.get_terminal_size(stream.fileno()).columns:
            return width
    named = os.environ.get("COLUMNS", "")
    return (named.isdecimal() and int(named)) or 80


def paint(text: str, style: Style | None, stream: TextIO | None = None) -> str:
    """`text` is inert already. Only the terminal's own colours are used, so any theme suits."""
    if not (text and style) or os.environ.get("NO_COLOR"):
        return text
    return f"\x1b[{_CODES[style]}m{text}\x1b[0m" if takes_sequences(stream or sys.stdout) else text


def style_of(state: str) -> Style | None:
    return _STYLE_OF_STATE.get(state.partition(" ")[0].lower())


def encodable(text: str, stream: TextIO) -> str:
    """As the stream will write it, so that it can be measured."""
    encoding = stream.encoding or "utf-8"
    return text if text.isascii() else text.encode(encoding, "backslashreplace").decode(encoding)


def cells(text: str) -> int:
    return len(text) if text.isascii() else sum(width for _, width in _glyphs(text))


def clip(text: str, width: int, mark: str = "…") -> str:
    """At most `width` cells, with no glyph split."""
    return text if cells(text) <= width else _start(text, width - len(mark)) + mark


def wrap(text: str, width: int) -> list[str]:
    """Lines of at most `width` cells, broken at a space where there is one."""
    lines = []
    while (line := _start(text, width) or text[:1]) != text:
        if text[len(line)] != " " and line.rfind(" ") > 0:
            line = line[: line.rfind(" ")]
        lines.append(line)
        text = text[len(line) :].lstrip(" ")
    return [*lines, text]


def _start(text: str, width: int) -> str:
    end = 0
    for glyph, taken in _glyphs(text):
        if (width := width - taken) < 0:
            break
        end += len(glyph)
    return text[:end]


def _glyphs(text: str) -> Iterator[tuple[str, int]]:
    """Each run of characters that is drawn as one, and its width."""
    glyph, width = "", 0
    for letter in text:
        if glyph and _is_flag_half(glyph) and _is_flag_half(letter):
            glyph, width = glyph + letter, 2
        elif glyph and _continues(glyph, letter):
            glyph, width = glyph + letter, 2 if letter == _AS_EMOJI else width
        else:
            if glyph:
                yield glyph, width
            wide = unicodedata.east_asian_width(letter) in ("W", "F")
            glyph, width = letter, 0 if _is_mark(letter) else 1 + wide
    if glyph:
        yield glyph, width


def _continues(glyph: str, letter: str) -> bool:
    skin_tone = "\U0001f3fb" <= letter <= "\U0001f3ff" and not glyph.isascii()
    joined = glyph[-1] == _JOINER and unicodedata.category(letter) == "So"
    return _is_mark(letter) or skin_tone or joined


def _is_mark(letter: str) -> bool:
    hangul_vowel_or_final = "\u1160" <= letter <= "\u11ff"
    return unicodedata.category(letter) in ("Mn", "Me", "Cf") or hangul_vowel_or_final


def _is_flag_half(glyph: str) -> bool:
    return len(glyph) == 1 and "\U0001f1e6" <= glyph <= "\U0001f1ff"
