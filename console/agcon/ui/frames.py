"""When to draw. However fast things change, keys go first."""

import asyncio
import math
import time
from collections.abc import Callable

FRAME_SECONDS = 1 / 20
TYPING_FRAME_SECONDS = 1 / 5
"""A letter that comes during a frame waits for it, and whoever types is not reading."""
TYPING_SECONDS = 0.6
GATHERING_SECONDS = 0.004
"""After a quiet spell, for changes that come together to be drawn together."""


class Frames:
    """It does without Textual's timers, which drop a call that is late as they start."""

    def __init__(self, draw: Callable[[], object]) -> None:
        self._draw = draw
        self._next: asyncio.TimerHandle | None = None
        self._drawn_at = self._typed_at = -math.inf

    def ask(self) -> None:
        if self._next is None:
            now = time.monotonic()
            is_typing = now - self._typed_at < TYPING_SECONDS
            due = self._drawn_at + (TYPING_FRAME_SECONDS if is_typing else FRAME_SECONDS)
            delay = max(due - now, GATHERING_SECONDS)
            self._next = asyncio.get_running_loop().call_later(delay, self._fire)

    def pressed(self, *, is_typing: bool) -> None:
        """What any other key does has to show at once, so it ends the slower pace."""
        was_typing = time.monotonic() - self._typed_at < TYPING_SECONDS
        self._typed_at = time.monotonic() if is_typing else -math.inf
        if self._next and is_typing != was_typing:
            self._next.cancel()
            self._next = None
            self.ask()

    def _fire(self) -> None:
        self._next, self._drawn_at = None, time.monotonic()
        self._draw()
