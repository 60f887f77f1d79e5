"""What an agent returned that is not text. Its runtime has saved it, and names it in a line."""

import re

from agcon.ui.paint.pieces import NO_MARGIN, Piece, Span, words

MOST_FILES = 10
SCANNED_CHARACTERS = 40_000

_SAVED = re.compile(
    r"^(?:Saved |\[)(.{1,200}?)(?:, saved)? as (/.{0,1000}/\w{1,40}\.\w{1,10})\]?$", re.MULTILINE
)


def saved_files(text: str, margin: Span = NO_MARGIN) -> list[Piece]:
    found = _SAVED.findall(text, 0, SCANNED_CHARACTERS) if " as /" in text else []
    return [
        piece
        for what, path in found[:MOST_FILES]
        for piece in (
            words(("▤ file ", "bold"), (what, "muted"), margin=margin),
            words((path, "accent"), margin=(f"{margin[0]}  ", margin[1])),
        )
    ]
