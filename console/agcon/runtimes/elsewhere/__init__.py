"""The optional part of a runtime that finds conversations which agcon did not start.

Nothing here may change them. Any method may raise an `AgconError` for the operator to read.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from agcon.model.base import EntryId, JsonObject
from agcon.model.elsewhere import Sighting
from agcon.model.events import Event, LastTurn

if TYPE_CHECKING:
    from agcon.runtimes.interface import Ask


class Happening(NamedTuple):
    at: float
    execution: EntryId | None
    event: Event
    """One with an `id`, which is the same at every reading. The host stores each once."""


class News(NamedTuple):
    sighting: Sighting
    happenings: Sequence[Happening]
    """Since the last reading. Earlier ones may come again."""
    turn: LastTurn | None
    asks: Sequence["Ask"] = ()
    """What that turn waits for. Adopting posts each, and `run` is called once all are settled."""


class Trail(ABC):
    """One conversation, read from its start and then as it grows."""

    rest_s: float = 3
    """Between two readings. It is longer while they fail."""

    @abstractmethod
    async def read(self) -> News:
        """Called again and again while the operator watches."""

    @abstractmethod
    async def checkpoint(self, output_dir: str) -> JsonObject:
        """What `run` needs in order to go on from the last reading, in the same session."""


class Archive(ABC):
    """The conversations that one agent could go on with."""

    place: str
    """A folder or an address. Agents of one runtime with the same place are asked once."""

    @abstractmethod
    async def recent(self, limit: int | None) -> Sequence[Sighting]:
        """The most recently changed first, without those that agcon began."""

    @abstractmethod
    async def matching(self, start: str) -> Sequence[str]:
        """The keys that begin so."""

    @abstractmethod
    def trail(self, key: str) -> Trail:
        """It reads nothing yet."""
