"""When to draw. However fast things change, keys go first."""

import asyncio
import math
from collections.abc import Callable

FRAME_SECONDS = 1 / 20
TYPING_FRAME_SECONDS = 1 / 5
"""A letter that comes during a frame waits for it, and whoever types is not reading."""
TYPING_SECONDS = 0.6
ECHO_SECONDS = 0.015
"""After a letter: it has shown by then, and the next is least likely to come."""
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
            loop = asyncio.get_running_loop()
            self._next = loop.call_at(self._due(loop.time()), self._fire)

    def pressed(self, *, is_typing: bool) -> None:
        """What any other key does has to show at once, so it ends the slower pace."""
        was_typing = self._typed_at > -math.inf
        self._typed_at = asyncio.get_running_loop().time() if is_typing else -math.inf
        if self._next and (is_typing or was_typing):
            self._next.cancel()
            self._next = None
            self.ask()

    def _due(self, now: float) -> float:
        due = self._drawn_at + FRAME_SECONDS
        if now - self._typed_at < TYPING_SECONDS:
            echoed = self._typed_at + ECHO_SECONDS
            due = echoed if echoed >= due else self._drawn_at + TYPING_FRAME_SECONDS
        return max(due, now + GATHERING_SECONDS)

    def _fire(self) -> None:
        self._next, self._drawn_at = None, asyncio.get_running_loop().time()
        self._draw()
