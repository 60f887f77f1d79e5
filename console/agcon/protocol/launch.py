"""Starting the local host on demand."""

import asyncio
import os
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from websockets.exceptions import WebSocketException

from agcon.home import Home, pid_in
from agcon.model.errors import HostNotRunningError, HostUnreachableError
from agcon.protocol.spawning import BUSY, READY, spawn

T = TypeVar("T")

START_SECONDS = 30
RELAUNCH_SECONDS = 1.5


async def reach(home: Home, connect: Callable[[str], Awaitable[T]], *, start: bool) -> T:
    """Call `connect` with the path of the host's socket until it works, starting the host."""
    deadline, launched_at = time.monotonic() + START_SECONDS, None
    while True:
        try:
            if home.socket.parent.stat().st_uid != os.getuid():
                raise HostUnreachableError(f"{home.socket.parent} belongs to another user.")
            async with asyncio.timeout(START_SECONDS):
                return await connect(os.fspath(home.socket))
        except (OSError, WebSocketException, EOFError) as error:
            if not start and not isinstance(error, TimeoutError):
                raise HostNotRunningError("The host is not running.") from error
            if not start or time.monotonic() > deadline:
                raise HostUnreachableError(
                    f"The host does not answer on {home.socket}. See {home.host_log}. If it hangs, "
                    f"end process {pid_in(home.lock)}: running work can be resumed."
                ) from error
        if launched_at is None or time.monotonic() - launched_at > RELAUNCH_SECONDS:
            await launch_host(home)
            launched_at = time.monotonic()
        else:
            await asyncio.sleep(0.03)


async def launch_host(home: Home) -> None:
    """Return once a detached host listens, or has found another one in its place."""
    verdict = await asyncio.wrap_future(spawn(home))
    if verdict not in (READY, BUSY):
        raise HostUnreachableError(verdict or f"The host did not start. See {home.host_log}.")
