"""What it means for a text to hold a query: as it is shown, whatever its case or normal form."""

import unicodedata
from bisect import bisect_left, bisect_right
from typing import NamedTuple

from agcon.model.text import inert

BEFORE_CHARACTERS = 60
AFTER_CHARACTERS = 140


class Line(NamedTuple):
    before: str
    match: str
    after: str


def searchable(text: str) -> str:
    return _folded(inert(text))


def line_with(text: str, wanted: str) -> Line | None:
    """The first place in a text that holds a `searchable` query, as it was written there."""
    shown = inert(text)
    start = _folded(shown).find(wanted)
    if start < 0:
        return None
    end = start + len(wanted)
    if not shown.isascii():  # Folding changes lengths: ß becomes ss, and e with an accent é.
        places = range(len(shown) + 1)

        def folded_length(place: int) -> int:
            return len(_folded(shown[:place]))

        start = bisect_right(places, start, key=folded_length) - 1
        least = folded_length(bisect_left(places, end, key=folded_length, hi=len(shown)))
        end = bisect_right(places, least, key=folded_length) - 1
    before = shown[:start].rpartition("\n")[2].lstrip()
    after = shown[end:].partition("\n")[0].rstrip()
    if len(before) > BEFORE_CHARACTERS:
        before = "…" + before[1 - BEFORE_CHARACTERS :]
    if len(after) > AFTER_CHARACTERS:
        after = after[: AFTER_CHARACTERS - 1] + "…"
    parts = (before, shown[start:end], after)
    return Line(*(part.replace("\n", " ").replace("\t", " ") for part in parts))


def _folded(text: str) -> str:
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFC", unicodedata.normalize("NFD", text).casefold())
