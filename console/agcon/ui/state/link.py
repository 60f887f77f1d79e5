"""The console's connection to its host, made again whenever it breaks."""

import asyncio
import contextlib
import time
import uuid
from collections.abc import Awaitable, Callable
from typing import TypeVar

from agcon.home import Home
from agcon.model.base import Frozen
from agcon.model.errors import HostUnreachableError
from agcon.model.summary import Summary
from agcon.protocol.client import Client, ConnectionLostError, HostNotRunningError, OnPush
from agcon.protocol.commands import Returns

R = TypeVar("R", bound=Frozen)

RETRY_SECONDS = (0.2, 0.5, 1.0, 2.0, 5.0)
STOPPED_POLL_SECONDS = 1.0
PATIENCE_SECONDS = 20


class Link:
    def __init__(
        self,
        home: Home,
        on_push: OnPush,
        catch_up: Callable[[], Awaitable[None]],
        on_change: Callable[[], None],
    ) -> None:
        self.problem: str | None = None
        """Why what is on screen is stale."""
        self.stale_since = 0.0
        self.stopped = False
        """The host was stopped on purpose, so only something that the operator does starts it."""
        self._home, self._on_push = home, on_push
        self._catch_up, self._on_change = catch_up, on_change
        self._client: Client | None = None
        self._connected, self._needed = asyncio.Event(), asyncio.Event()

    @property
    def is_live(self) -> bool:
        return self._connected.is_set()

    async def keep(self) -> None:
        """Stay connected. Only a first attempt that fails is raised."""
        failures = 0
        while True:
            try:
                await self._serve()
            except HostUnreachableError as error:
                if not (self.is_live or self.problem):
                    raise
                failures = 0 if self.is_live else min(failures + 1, len(RETRY_SECONDS) - 1)
                self._went_down(error)
            self._needed.clear()
            with contextlib.suppress(TimeoutError):
                pause = STOPPED_POLL_SECONDS if self.stopped else RETRY_SECONDS[failures]
                await asyncio.wait_for(self._needed.wait(), pause)

    async def call(self, query: Returns[R]) -> R:
        if self._client is None:
            raise HostUnreachableError(self.problem or "The host has not answered yet.")
        return await self._client.call(query)

    async def change(self, command: Returns[Summary]) -> Summary:
        """Carry out a change exactly once, even if the link breaks on the way."""
        request, deadline = uuid.uuid4().hex, time.monotonic() + PATIENCE_SECONDS
        while True:
            client = await self._live_client(deadline)
            try:
                return await client.call(command, request_id=request)
            except ConnectionLostError as error:
                if error.on_purpose or time.monotonic() > deadline:
                    raise
                await asyncio.sleep(RETRY_SECONDS[0])

    async def _live_client(self, deadline: float) -> Client:
        if not self.is_live:
            self.stopped = False
            self._needed.set()
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._connected.wait(), deadline - time.monotonic())
        if self._client is None:
            raise HostUnreachableError(self.problem or "The host does not answer.")
        return self._client

    async def _serve(self) -> None:
        client = await Client.connect(self._home, start=not self.stopped, on_push=self._on_push)
        async with client:
            self._client = client
            try:
                await self._catch_up()
                self.problem, self.stopped = None, False
                self._connected.set()
                self._on_change()
                raise await client.lost()
            finally:
                self._client = None

    def _went_down(self, error: HostUnreachableError) -> None:
        if self.is_live:
            self.stale_since = time.time()
            self.stopped = isinstance(error, ConnectionLostError) and error.on_purpose
        if not isinstance(error, HostNotRunningError):
            self.problem = str(error)
        self._connected.clear()
        self._on_change()
