"""Which inbox item the next key would answer.

A key must never land on an item that the operator has not seen. So when the item is swapped
under them, the first key only says so, and a key that is held down answers a single item.
"""

import time
from collections.abc import Callable, Sequence

from agcon.model.base import EntryId
from agcon.model.errors import ConflictError
from agcon.model.inbox import Item

SWAP_SECONDS = 3.0
"""An item that appears this soon after another went away counts as taking its place."""
REPEAT_SECONDS = 0.3
"""Longer than the pause between the repeats of a held key."""


class Aim:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self.item: Item | None = None
        self._clock = clock
        self._answering: EntryId | None = None
        self._lost_at = self._pressed_at = float("-inf")
        self._swapped = False

    def point_at(self, item: Item | None) -> None:
        """The operator's own choice."""
        self.item, self._swapped, self._answering = item, False, None
        self._lost_at = self._pressed_at = float("-inf")

    def follow(self, items: Sequence[Item]) -> None:
        """Stay on the item while it is open. After that, take the first of those that are."""
        if self.item and (same := next((one for one in items if one.id == self.item.id), None)):
            self.item = same
            return
        if self.item and self.item.id != self._answering:
            self._lost_at = self._clock()
        self.item = items[0] if items else None
        self._swapped = self.item is not None and self._clock() - self._lost_at < SWAP_SECONDS

    def take(self) -> Item | None:
        """The item, for a key that was pressed just now. Raises if it may not be the one meant."""
        now, before = self._clock(), self._pressed_at
        self._pressed_at = now
        if self.item is None:
            return None
        if self._swapped:
            self._swapped = False
            raise ConflictError(
                "The item that was here is gone, and another has its place. Read it, then press "
                "the key again."
            )
        if now - before < REPEAT_SECONDS:
            raise ConflictError("That key came too soon after the last. Press it again.")
        self._answering = self.item.id
        return self.item
