"""Which inbox item the next key would answer.

A key must never land on an item that the operator has not seen. So when the item is swapped
under them, the first key only says so, and a key that is held down answers a single item.
"""

import contextlib
import math
import time
from collections.abc import Callable, Iterator, Sequence

from agcon.model.errors import ConflictError
from agcon.model.inbox import Item

SWAP_SECONDS = 3.0
"""An item that appears this soon after another went away counts as taking its place."""
NOTICE_SECONDS = 8.0
"""By this time on show, the operator has seen that it did."""
REPEAT_SECONDS = 0.7
"""Longer than a keyboard waits before it repeats a held key."""


class Aim:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self.item: Item | None = None
        self.key_repeats = False
        """Whether the latest key came too soon to be meant: typed ahead, or held down."""
        self._clock = clock
        self._own_changes = 0
        self._came_at = self._lost_at = self._swapped_at = -math.inf
        self._last_key = ("", -math.inf)

    def pressed(self, key: str, *, ahead_at: float = math.inf) -> None:
        """Every key, wherever it goes: one that is held in a dialog runs on behind it.

        `ahead_at` is when it was typed, if that was before the last action had ended.
        """
        (before, then), now = self._last_key, self._clock()
        is_held = key == before and now - then < REPEAT_SECONDS
        self.key_repeats = is_held or ahead_at < self._came_at
        self._last_key = (key, now)

    def point_at(self, item: Item | None) -> None:
        """The operator's own choice."""
        self.item, self._came_at = item, self._clock()
        self._lost_at = self._swapped_at = -math.inf

    def follow(self, items: Sequence[Item]) -> None:
        """Stay on the item while it is open. After that, take the first of those that are."""
        if self.item and (same := next((one for one in items if one.id == self.item.id), None)):
            self.item = same
            return
        now = self._clock()
        if self.item and not self._own_changes:
            self._lost_at = now
        self.item, self._came_at = items[0] if items else None, now
        self._swapped_at = now if now - self._lost_at < SWAP_SECONDS else -math.inf

    @contextlib.contextmanager
    def changing(self) -> Iterator[None]:
        """The operator expects what their own command does, unless it turns out to be refused."""
        before = self.item
        self._own_changes += 1
        try:
            yield
        except BaseException:
            if before and self.item != before:
                self._lost_at = self._swapped_at = self._clock()
            raise
        finally:
            self._own_changes -= 1

    def uncovered(self) -> None:
        """A dialog has closed. Time behind it was not time on show."""
        if self._swapped_at > -math.inf:
            self._swapped_at = self._clock()

    def take(self) -> Item | None:
        """The item, for the key that was just pressed. Raises if it may not be the one meant."""
        swapped_at, self._swapped_at = self._swapped_at, -math.inf
        if self.item and self._clock() - swapped_at < NOTICE_SECONDS:
            raise ConflictError(
                "The item that was here is gone, and another has its place. Read it, then press "
                "the key again."
            )
        if self.key_repeats:
            raise ConflictError("That key came too soon after the last. Press it again.")
        return self.item
