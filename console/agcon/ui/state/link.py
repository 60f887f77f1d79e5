"""The console's connection to one host, made again whenever it breaks."""

import asyncio
import contextlib
import time
import uuid
from collections.abc import Awaitable, Callable
from typing import NoReturn, TypeVar

from agcon.model.base import Frozen
from agcon.model.deadlines import within
from agcon.model.errors import (
    AgconError,
    ConnectionLostError,
    HeldError,
    HostNotRunningError,
    HostRefusedError,
    HostUnreachableError,
)
from agcon.model.hosts import LOCAL, Remote
from agcon.protocol.client import Client, OnPush
from agcon.protocol.commands import Returns, Send, Start, Status
from agcon.protocol.frames import Welcome
from agcon.protocol.rights import may_resend
from agcon.ui.state.seat import Seat

R = TypeVar("R", bound=Frozen)

RETRY_SECONDS = (0.2, 0.5, 1.0, 2.0, 5.0, 5.0, 10.0, 15.0)
REFUSED_SECONDS = 120.0
"""Servers ban those who keep failing to log in."""
STOPPED_POLL_SECONDS = 1.0
PATIENCE_SECONDS = 20
PULSE_SECONDS = 3.0
SILENCE_SECONDS = 4.0


class Link:
    def __init__(
        self,
        seat: Seat,
        remote: Remote | None,
        on_push: OnPush,
        catch_up: Callable[[], Awaitable[None]],
    ) -> None:
        self.remote, self.host = remote, remote.name if remote else LOCAL
        self.welcome: Welcome | None = None
        """The latest. None until the host has been reached."""
        self.problem: str | None = None
        """Why what is on screen is stale."""
        self.stale_since = time.time()
        self.stopped = False
        """The host was stopped on purpose, so only something that the operator does starts it."""
        self._is_let_go = False
        self._seat, self._on_push, self._catch_up = seat, on_push, catch_up
        self._client: Client | None = None
        self._connected, self._needed = asyncio.Event(), asyncio.Event()

    @property
    def is_live(self) -> bool:
        return self._connected.is_set() and self.problem is None

    @property
    def only_watches(self) -> bool:
        return self.welcome is not None and self.welcome.role == "watch"

    async def keep(self, *, is_vital: bool) -> None:
        failures = 0
        while True:
            try:
                await self._serve()
            except AgconError as error:
                if is_vital and self.welcome is None:
                    raise
                failures = 0 if self._connected.is_set() else failures + 1
                self._went_down(error)
                pause = self._pause(error, failures)
            self._needed.clear()
            with contextlib.suppress(TimeoutError):
                await within(self._needed.wait(), pause)

    def retry(self) -> None:
        """Now, and with a start if the host was stopped."""
        if not self._connected.is_set():
            self.stopped = False
            self._needed.set()

    def let_go(self) -> None:
        """For good. A tile or a dialog may still be about this host."""
        self._went_down(HostUnreachableError(f"The settings of {self.host} have changed."))
        self._is_let_go = True

    def require_wanted(self) -> None:
        if self._is_let_go:
            raise HostUnreachableError(self.problem or "")

    async def wake(self) -> None:
        """The operator acts, so the host is wanted at once."""
        await self._live_client(time.monotonic() + PATIENCE_SECONDS)

    async def call(self, query: Returns[R]) -> R:
        if self._client is None:
            raise HostUnreachableError(self.problem or "The host has not answered yet.")
        return await self._client.call(query)

    async def change(self, command: Returns[R]) -> R:
        """Carry out a change once at most, even if the link breaks on the way."""
        request, deadline = uuid.uuid4().hex, time.monotonic() + PATIENCE_SECONDS
        while True:
            client = await self._live_client(deadline)
            try:
                return await client.call(command, request_id=request)
            except HeldError:
                if not isinstance(command, Start | Send):  # Given back, it would be sent twice.
                    raise
                deadline = time.monotonic() + PATIENCE_SECONDS
            except ConnectionLostError as error:
                is_late = time.monotonic() > deadline
                if error.on_purpose or is_late or not may_resend(command, request):
                    words = f"{error} This may or may not have been done."
                    raise ConnectionLostError(words, on_purpose=error.on_purpose) from None
                await asyncio.sleep(RETRY_SECONDS[0])

    async def _live_client(self, deadline: float) -> Client:
        self.require_wanted()
        self.retry()
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(deadline - time.monotonic()):
                await self._connected.wait()
        if self._client is None:
            raise HostUnreachableError(self.problem or "The host does not answer.")
        return self._client

    async def _serve(self) -> NoReturn:
        client = await Client.connect(
            self._seat.home,
            host=self.remote,
            start=not self.stopped,
            on_push=self._on_push,
            watch_only=self._seat.read_only,
        )
        async with client:
            self._client, self.welcome = client, client.welcome
            try:
                await self._catch_up()
                self.problem, self.stopped = None, False
                self._connected.set()
                self._seat.on_change()
                await self._listen_for_a_pulse(client)
            finally:
                self._client = None

    def _pause(self, error: AgconError, failures: int) -> float:
        if isinstance(error, HostRefusedError):
            return REFUSED_SECONDS
        if self.stopped and self.remote is None:
            return STOPPED_POLL_SECONDS
        return RETRY_SECONDS[min(failures, len(RETRY_SECONDS) - 1)]

    async def _listen_for_a_pulse(self, client: Client) -> NoReturn:
        """Until the link breaks. A host that hangs keeps it, so its silence has to be noticed."""
        held_up = None
        while True:
            with contextlib.suppress(TimeoutError):
                raise await within(client.lost(), PULSE_SECONDS)
            asked_at, timer = time.time(), asyncio.get_running_loop().call_later
            alarm = timer(SILENCE_SECONDS, self._fell_silent, asked_at)
            try:
                was_held_up, held_up = held_up, (await client.call(Status())).store_problem
            finally:
                alarm.cancel()
            if was_held_up and not held_up:  # What was asked for meanwhile has been refused.
                await self._catch_up()
            if self.problem != held_up:  # Nothing is pushed until it is on disk.
                self.stale_since = self.stale_since if self.problem else asked_at
                self.problem = held_up
                self._seat.on_change()

    def _fell_silent(self, since: float) -> None:
        self.problem, self.stale_since = "The host does not answer.", since
        self._seat.on_change()

    def _went_down(self, error: AgconError) -> None:
        if self.is_live:
            self.stale_since = time.time()
        if self._connected.is_set():
            self.stopped = isinstance(error, ConnectionLostError) and error.on_purpose
        if self.problem is None or not isinstance(error, HostNotRunningError):
            self.problem = str(error)
        self._connected.clear()
        self._seat.on_change()
