"""Starting the local host on demand."""

import asyncio
import contextlib
import os
import sys
import threading
import time
from asyncio.subprocess import DEVNULL, PIPE
from collections.abc import Awaitable, Callable
from typing import TypeVar

from agcon.home import Home, pid_in
from agcon.model.errors import HostNotRunningError, HostUnreachableError

T = TypeVar("T")

START_SECONDS = 30
RELAUNCH_SECONDS = 1.5
READY = "ready"
BUSY = "busy"
"""What a detaching host prints once it listens, or if another holds the home. Else: an error."""


async def reach(home: Home, connect: Callable[[str], Awaitable[T]], *, start: bool) -> T:
    """Call `connect` with the path of the host's socket until it works, starting the host."""
    from websockets.exceptions import WebSocketException  # `launch_ahead` is not to wait for it.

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


def host_command(home: Home) -> list[str]:
    module = [sys.executable, "-P", "-m", "agcon.host.main"]
    return [*module, os.fspath(home.config_dir), os.fspath(home.data_dir)]


def launch_ahead(home: Home) -> None:
    """Let the host start while the caller loads. Any fault is left for `reach` to meet and name."""

    def launch() -> None:
        with contextlib.suppress(OSError, HostUnreachableError):
            asyncio.run(launch_host(home))

    if not os.path.lexists(home.socket):
        threading.Thread(target=launch, daemon=True).start()


async def launch_host(home: Home) -> None:
    """Return once a detached host listens, or has found another one in its place."""
    home.prepare()
    launcher = await asyncio.create_subprocess_exec(
        *host_command(home),
        "--detach",
        stdin=DEVNULL,
        stdout=PIPE,
        stderr=DEVNULL,
        cwd="/",
        start_new_session=True,
    )
    output, _ = await launcher.communicate()
    verdict = output.decode(errors="replace").strip()
    if verdict not in (READY, BUSY):
        raise HostUnreachableError(verdict or f"The host did not start. See {home.host_log}.")
