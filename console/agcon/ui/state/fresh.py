"""A value that is fetched again when it may have changed, but never in a rush of requests."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from typing import Generic, TypeVar

from agcon.model.deadlines import within
from agcon.model.errors import AgconError, HostUnreachableError

T = TypeVar("T")

PAUSE_SECONDS = 0.3


class Fresh(Generic[T]):
    def __init__(self, fetch: Callable[[], Awaitable[T]], on_change: Callable[[], None]) -> None:
        self.value: T | None = None
        self.problem: str | None = None
        self._fetch, self._on_change = fetch, on_change
        self._due, self._urgent = asyncio.Event(), asyncio.Event()

    def touch(self) -> None:
        """Something has changed on the host."""
        self._due.set()

    def hurry(self) -> None:
        """The operator is waiting."""
        self._due.set()
        self._urgent.set()

    async def keep(self) -> None:
        while await self._due.wait():
            self._due.clear()
            self._urgent.clear()
            try:
                self.value, self.problem = await self._fetch(), None
            except HostUnreachableError:
                continue  # The whole screen says so, and everything is touched on reconnecting.
            except AgconError as error:
                self.problem = str(error)
            self._on_change()
            with contextlib.suppress(TimeoutError):
                await within(self._urgent.wait(), PAUSE_SECONDS)
