"""Finding and ending all that a command started, also after agcon itself has restarted."""

import asyncio
import contextlib
import os
import time
from collections.abc import Sequence

import psutil

from agcon.model.values import Process

MARKER_VARIABLE = "AGCON_CALL"
GRACE_SECONDS = 2.0
# A start time is worked out from the boot time, which moves a little when the clock is set.
CLOCK_SLACK_SECONDS = 2.0


def identify(pid: int, marker: str) -> Process:
    return Process(pid=pid, started_at=psutil.Process(pid).create_time(), marker=marker)


def survivors(commands: Sequence[Process]) -> list[psutil.Process]:
    """The live processes of these commands: by inherited marker, by session, and by descent."""
    if not commands:
        return []
    markers = {command.marker for command in commands}
    leaders = {command.pid for command in commands if _leader_lives(command)}
    oldest = min(command.started_at for command in commands) - CLOCK_SLACK_SECONDS
    found: set[psutil.Process] = set()
    for pid in psutil.pids():
        with contextlib.suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            if process.create_time() >= oldest and (
                os.getsid(pid) in leaders or process.environ().get(MARKER_VARIABLE) in markers
            ):
                found |= {process, *process.children(recursive=True)}
    return sorted(filter(_lives, found), key=lambda process: process.pid)


async def end_all(commands: Sequence[Process]) -> None:
    """Ask every survivor to end, then kill those that stay."""
    doomed = await asyncio.to_thread(survivors, commands)
    if not doomed:
        return
    for process in doomed:
        with contextlib.suppress(psutil.Error):
            process.terminate()
    deadline = time.monotonic() + GRACE_SECONDS
    while any(map(_lives, doomed)) and time.monotonic() < deadline:
        await asyncio.sleep(0.02)
    for process in {*doomed, *await asyncio.to_thread(survivors, commands)}:
        with contextlib.suppress(psutil.Error):
            process.kill()


def _leader_lives(command: Process) -> bool:
    try:
        started_at = psutil.Process(command.pid).create_time()
    except psutil.Error:
        return False
    return abs(started_at - command.started_at) < CLOCK_SLACK_SECONDS


def _lives(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
