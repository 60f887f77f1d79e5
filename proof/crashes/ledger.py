"""One file outside the store, to which tools, the model and the operator add a line as they act.

Each line is a single write in append mode, so their order is the order of events.
"""

import shlex
from pathlib import Path
from typing import NamedTuple

RAN = "ran"
"""An effect, with its command's `AGCON_CALL` and pid."""
FREE = "free"
"""An effect that an agent with `approval = "auto"` was told to have."""
ALLOWED = "allowed"
"""An effect and an inbox item, just before the operator permits one run."""
REFUSED = "refused"
"""The same, once the host has turned that answer down."""
WAIVED = "waived"
"""An effect whose unknown outcome the operator settles without a rerun."""
CAP = "cap"
"""A job and the model calls that it may make, just before the operator says so."""
ASKED = "asked"
"""A job whose request has reached the model."""


class Line(NamedTuple):
    word: str
    subject: str
    details: tuple[str, ...] = ()


class Ledger:
    def __init__(self, path: Path) -> None:
        self._path = path
        path.touch()

    def note(self, word: str, subject: str, *details: object) -> None:
        with self._path.open("a") as file:
            file.write(" ".join([word, subject, *map(str, details)]) + "\n")

    def script(self, effect: str) -> str:
        """Shell code that has the effect."""
        return f'echo "{RAN} {effect} $AGCON_CALL $$" >> {shlex.quote(str(self._path))}'

    def lines(self) -> list[Line]:
        *whole, _ = self._path.read_text().split("\n")
        return [Line(word, subject, tuple(rest)) for word, subject, *rest in map(str.split, whole)]
