"""Sending that goes on in the background, and gets a last moment when the host stops."""

import asyncio
import contextlib
from collections.abc import Callable, Coroutine
from typing import Any

from agcon.model.deadlines import within


class Errand:
    """One task at a time, which ends when it has nothing left to do."""

    def __init__(self, work: Callable[[], Coroutine[Any, Any, None]]) -> None:
        self._work = work
        self._task: asyncio.Task[None] | None = None
        self._closing = asyncio.Event()

    @property
    def is_running(self) -> bool:
        return self._task is not None and not self._task.done()

    @property
    def is_closing(self) -> bool:
        return self._closing.is_set()

    def set_going(self) -> None:
        if not self.is_running:
            self._task = asyncio.create_task(self._work())

    async def pause(self, seconds: float) -> None:
        """Closing cuts it short."""
        with contextlib.suppress(TimeoutError):
            await within(self._closing.wait(), seconds)

    async def close(self, parting_seconds: float) -> None:
        self._closing.set()
        if self._task:
            await asyncio.wait([self._task], timeout=parting_seconds)
            self._task.cancel()
            await asyncio.wait([self._task])
