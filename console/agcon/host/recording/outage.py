"""Sitting out a full disk, a lock or a read-only file system.

Nothing acts on a commit before it is on disk, so while a write is tried again all work waits where
it stands. Ending the host instead would lose the results of the tools that were running.
"""

import asyncio
import contextlib
import logging
import math
import time
from collections.abc import AsyncIterator, Awaitable, Callable

from agcon.model.deadlines import within
from agcon.model.errors import AgconError
from agcon.store.trouble import MendableError

RETRY_SECONDS = 1.0
PATIENCE_SECONDS = 5.0
"""How long a client waits for its reply while the log cannot be written."""

HELD = "Until then all work waits, and then it goes on by itself."

log = logging.getLogger(__name__)


class Outage:
    def __init__(self) -> None:
        self.problem: str | None = None
        """Why the log cannot be written just now."""
        self.began_at = self.ended_at = -math.inf
        """Of the latest one, on the monotonic clock."""
        self.before_end: Callable[[], None] = lambda: None
        """Called once the log takes writes again, before any work goes on."""
        self._tell: Callable[[str], None] | None = None
        self._given_up = asyncio.Event()
        self._waiting: set[asyncio.Timeout] = set()

    def allow(self, tell: Callable[[str], None]) -> None:
        """Before this a failed write ends the host: nobody could ask it what is wrong."""
        self._tell = tell

    def give_up(self) -> None:
        """The host is stopping, so a write gets one more try."""
        self._given_up.set()

    async def outlast(self, write: Callable[[], Awaitable[None]]) -> None:
        tried_at = time.monotonic()
        while True:
            try:
                await write()
                break
            except MendableError as error:
                if self._tell is None or self._given_up.is_set():
                    raise
                was_well, self.problem = self.problem is None, f"{error} {HELD}"
                if was_well:
                    self.began_at = tried_at
                    log.error("%s", self.problem)
                    self._tell(self.problem)
                    self._set_limits()
            with contextlib.suppress(TimeoutError):
                await within(self._given_up.wait(), RETRY_SECONDS)
        if self.problem:
            self.before_end()
            self.problem, self.ended_at = None, time.monotonic()
            log.info("The log can be written again.")
            self._set_limits()

    @contextlib.asynccontextmanager
    async def answering(self, error: Callable[[str], AgconError]) -> AsyncIterator[None]:
        """Around a request, which gets the problem as its answer if it has to wait for the log."""
        try:
            async with asyncio.timeout_at(self._deadline()) as limit:
                self._waiting.add(limit)
                try:
                    yield
                finally:
                    self._waiting.remove(limit)
        except TimeoutError:
            if not limit.expired():
                raise
            raise error(self.problem or "The log could not be written just now.") from None

    def _deadline(self) -> float | None:
        return asyncio.get_running_loop().time() + PATIENCE_SECONDS if self.problem else None

    def _set_limits(self) -> None:
        for limit in self._waiting:
            if not limit.expired():
                limit.reschedule(self._deadline())
