"""The files that a runtime serves, for a conversation that has no directory on the host."""

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Sequence
from typing import NamedTuple


class ServedFile(NamedTuple):
    path: str
    """With `/` between folders. It is the server's word, so the host does not trust it."""
    version: str
    """Differs whenever the content does."""
    size: int | None = None


class Shelf(ABC):
    """Either method may raise an `AgconError` for the operator to read."""

    @abstractmethod
    async def listing(self) -> Sequence[ServedFile]:
        """Every file, at any depth."""

    @abstractmethod
    def read(self, file: ServedFile) -> AsyncIterator[bytes]:
        """Its content, in pieces."""
