"""The console's connection to its host, made again whenever it breaks."""

import asyncio
import contextlib
import time
import uuid
from collections.abc import Awaitable, Callable
from typing import NoReturn, TypeVar

from agcon.home import Home
from agcon.model.base import Frozen
from agcon.model.errors import HostUnreachableError
from agcon.model.summary import Summary
from agcon.protocol.client import Client, ConnectionLostError, HostNotRunningError, OnPush
from agcon.protocol.commands import Returns, Status

R = TypeVar("R", bound=Frozen)

RETRY_SECONDS = (0.2, 0.5, 1.0, 2.0, 5.0)
STOPPED_POLL_SECONDS = 1.0
PATIENCE_SECONDS = 20
PULSE_SECONDS = 3.0
SILENCE_SECONDS = 4.0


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
        return self._connected.is_set() and self.problem is None

    async def keep(self) -> None:
        """Stay connected. Only a first attempt that fails is raised."""
        failures = 0
        while True:
            try:
                await self._serve()
            except HostUnreachableError as error:
                was_connected = self._connected.is_set()
                if not (was_connected or self.problem):
                    raise
                failures = 0 if was_connected else min(failures + 1, len(RETRY_SECONDS) - 1)
                self._went_down(error)
            self._needed.clear()
            with contextlib.suppress(TimeoutError):
                pause = STOPPED_POLL_SECONDS if self.stopped else RETRY_SECONDS[failures]
                await asyncio.wait_for(self._needed.wait(), pause)

    async def wake(self) -> None:
        """The operator acts, so a host that was stopped is wanted again."""
        await self._live_client(time.monotonic() + PATIENCE_SECONDS)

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
        if not self._connected.is_set():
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
                await self._listen_for_a_pulse(client)
            finally:
                self._client = None

    async def _listen_for_a_pulse(self, client: Client) -> NoReturn:
        """Until the link breaks. A host that hangs keeps it, so its silence has to be noticed."""
        while True:
            with contextlib.suppress(TimeoutError):
                raise await asyncio.wait_for(client.lost(), PULSE_SECONDS)
            asked_at, timer = time.time(), asyncio.get_running_loop().call_later
            alarm = timer(SILENCE_SECONDS, self._fell_silent, asked_at)
            try:
                await client.call(Status())
            finally:
                alarm.cancel()
            if self.problem:
                self.problem = None
                self._on_change()

    def _fell_silent(self, since: float) -> None:
        self.problem, self.stale_since = "The host does not answer.", since
        self._on_change()

    def _went_down(self, error: HostUnreachableError) -> None:
        if self.is_live:
            self.stale_since = time.time()
        if self._connected.is_set():
            self.stopped = isinstance(error, ConnectionLostError) and error.on_purpose
        if not isinstance(error, HostNotRunningError):
            self.problem = str(error)
        self._connected.clear()
        self._on_change()
