"""Conversations that started in another program, as far as they can be seen from outside."""

from typing import Literal, Self

from agcon.model.base import Frozen
from agcon.model.errors import ConflictError
from agcon.model.text import counted
from agcon.model.values import Ending

Standing = Literal["finished", "crashed", "live", "waiting", "unknown"]
"""`live` is owned by another process, whether that works or waits for its user.

`waiting` is on a server, for an answer that any client can give.
"""


class Damage(Frozen):
    """A record that could not be read."""

    file: str
    line: int | None
    """Counted from 1. None in a listing that skipped the middle of a long file."""
    offset: int
    problem: str

    def in_words(self) -> str:
        line = f"line {self.line}, " if self.line else ""
        return f"{self.file}, {line}byte {self.offset}: {self.problem}"


class Sighting(Frozen):
    key: str
    """The id by which its own runtime knows it."""
    title: str
    source: str
    """The file or the address that it is read from."""
    directory: str | None
    updated_at: float
    standing: Standing
    reason: str
    """How the standing was told, as a sentence."""
    owner: int | None = None
    """The pid of the process that has it."""
    ending: Ending | None = None
    """Of its last turn. None in mid-turn."""
    damaged: int = 0
    damage: tuple[Damage, ...] = ()
    """The first few of the `damaged` records."""

    @property
    def state(self) -> Ending | Literal["running", "waiting", "pending", "unknown"]:
        """The state of the conversation that follows it."""
        if self.standing == "unknown" or self.standing == "waiting":
            return self.standing
        return self.ending or ("running" if self.standing == "live" else "pending")

    def in_doubt(self, reason: str) -> Self:
        return self.model_copy(update={"standing": "unknown", "reason": reason, "owner": None})

    def damage_in_words(self) -> list[str]:
        rest = self.damaged - len(self.damage)
        more = [f"and {counted(rest, 'more damaged record')}"] if rest else []
        return [*(one.in_words() for one in self.damage), *more]


def read_only(sighting: Sighting) -> ConflictError:
    return ConflictError(
        "This conversation started elsewhere, and is followed read-only. "
        f"To act on it, adopt it first: `agcon adopt {sighting.key}`."
    )
