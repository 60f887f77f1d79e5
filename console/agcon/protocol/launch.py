"""Starting the local host on demand."""

import asyncio
import os
import sys
from asyncio.subprocess import DEVNULL, PIPE

from agcon.home import Home
from agcon.model.errors import HostUnreachableError

READY = "ready"
BUSY = "busy"
"""What a detaching host prints once it listens, or if another holds the home. Else: an error."""


def host_command(home: Home) -> list[str]:
    module = [sys.executable, "-P", "-m", "agcon.host.main"]
    return [*module, os.fspath(home.config_dir), os.fspath(home.data_dir)]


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
