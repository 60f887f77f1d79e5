"""Calling the chosen host from a command, across a restart of the host or a cut link."""

import asyncio
import contextlib
import random
import time
from argparse import Namespace
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import TypeVar

from agcon.cli.leaving import DetachedError, PastTimeoutError
from agcon.cli.progress import progress, warn
from agcon.cli.target import target
from agcon.home import Home
from agcon.model.base import Frozen
from agcon.model.errors import (
    ConnectionLostError,
    HostRefusedError,
    HostUnreachableError,
    UsageError,
)
from agcon.model.hosts import EVERY_HOST, LOCAL, Remote
from agcon.protocol.client import Client, OnPush
from agcon.protocol.commands import Returns, Wait
from agcon.protocol.greeting import version_skew
from agcon.protocol.hosts import find_host
from agcon.protocol.rights import may_resend

R = TypeVar("R", bound=Frozen)
T = TypeVar("T")

RECONNECTS = 2
FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 0.2, 10
OUTAGE_SECONDS, OUTAGE_SECONDS_IF_PATIENT = 30, 3_600


def chosen_host() -> Remote | None:
    """None is the local host."""
    if (name := target.get().host) == EVERY_HOST:
        raise UsageError(f"--host {EVERY_HOST} is for the commands that list. Name one host.")
    return find_host(Home.locate(), name)


def require_local(args: Namespace, command: str) -> None:
    if args.host != LOCAL:
        raise UsageError(f"`{command}` acts on this machine, so it takes no --host. Run it there.")


async def connect(*, start: bool = True, on_push: OnPush | None = None) -> Client:
    """The one way in which a command connects, so that none can miss `--host`."""
    with progress("Reaching the host"):
        client = await Client.connect(host=chosen_host(), start=start, on_push=on_push)
    target.get().reached = True
    return client


async def call(command: Returns[R], request_id: str | None = None) -> R:
    """A change needs a `request_id`, to be sent again if the link breaks before the reply."""
    is_in_doubt = False

    async def once(client: Client) -> R:
        nonlocal is_in_doubt
        try:
            return await client.call(command, request_id=request_id)
        except ConnectionLostError as error:
            is_in_doubt = not may_resend(command, None)
            if may_resend(command, request_id):
                raise
            raise HostUnreachableError(str(error)) from None

    try:
        with progress("Waiting for the host"):
            return await reconnecting(once, patient=isinstance(command, Wait))
    except HostUnreachableError as error:
        if not is_in_doubt:
            raise
        raise HostUnreachableError(
            f"{error} This may or may not have been done. Look before you try again."
        ) from None


async def reconnecting(
    work: Callable[[Client], Awaitable[T]], *, on_push: OnPush | None = None, patient: bool = True
) -> T:
    """Do `work`, and again on a new connection whenever the link breaks under it."""
    outage = _Outage(patient=patient)
    while True:
        try:
            client = await connect(start=not outage.of_a_service, on_push=on_push)
        except HostUnreachableError as error:
            local, refused = target.get().host == LOCAL, isinstance(error, HostRefusedError)
            if (local and not outage.of_a_service) or refused or not target.get().reached:
                raise
            await outage.sit_out(error)
            continue
        outage.end()
        try:
            async with client:
                result = await work(client)
            skew = None if client.remote else version_skew(client.welcome)
            target.get().warn_once(client.welcome.settings_problem or skew)
            return result
        except ConnectionLostError as error:
            if error.on_purpose and not error.may_return:
                raise
            outage.of_a_service |= error.may_return
            await outage.sit_out(error)


class _Outage:
    """Paces the attempts to connect again, and says when to give up."""

    def __init__(self, *, patient: bool) -> None:
        self._patient, self._remote = patient, target.get().host != LOCAL
        self._limit = OUTAGE_SECONDS_IF_PATIENT if patient and self._remote else OUTAGE_SECONDS
        self.of_a_service = False
        """A host that we started would take the service's place, with our environment."""
        self._began: float | None = None
        self._ended = time.monotonic()
        self._breaks = 0
        self._pause = FIRST_PAUSE_SECONDS

    async def sit_out(self, error: HostUnreachableError) -> None:
        """Return when it is time for another attempt, or raise the error."""
        now = time.monotonic()
        if self._began is None:
            if now - self._ended > LONGEST_PAUSE_SECONDS:  # Else it flaps, and the pause grows on.
                self._breaks, self._pause = 0, FIRST_PAUSE_SECONDS
            self._began, self._breaks = now, self._breaks + 1
            # A command that ends the host would otherwise do so for ever.
            if self._breaks > RECONNECTS and not (self._patient and self._remote):
                raise error
            self._tell(f"{error} Trying again.")
        if now - self._began > self._limit:
            raise error
        await asyncio.sleep(self._pause * random.uniform(0.5, 1))
        self._pause = min(self._pause * 2, LONGEST_PAUSE_SECONDS)

    def end(self) -> None:
        if self._began is not None:
            self._tell("Connected again.")
        self._began, self._ended = None, time.monotonic()

    def _tell(self, news: str) -> None:
        if self._remote or self.of_a_service:
            warn(news)


@contextlib.asynccontextmanager
async def time_limit(seconds: float | None, conversation: str | None = None) -> AsyncIterator[None]:
    """Around a wait. If it is cut short, the error says how to find the work again."""
    try:
        async with asyncio.timeout(seconds):
            yield
    except TimeoutError:
        raise PastTimeoutError(f"Stopped waiting after {seconds:g} s.", conversation) from None
    except asyncio.CancelledError:
        raise DetachedError("Detached.", conversation) from None
