"""Finding and ending all that a command started, also after agcon itself has restarted."""

import asyncio
import contextlib
import os
import signal
import time
from collections.abc import Collection, Sequence
from pathlib import Path

import psutil

from agcon.model.values import Process

MARKER_VARIABLE = "AGCON_CALL"
GRACE_SECONDS = 2.0
# A start time is worked out from the boot time, which is in whole seconds.
CLOCK_SLACK_SECONDS = 2.0
PID_REUSE_SECONDS = 60.0
"""A pid is taken not to come round again within this time."""
_CLOCK_STEP_SECONDS = 0.1


def identify(pid: int, marker: str) -> Process:
    started_at = psutil.Process(pid).create_time()
    return Process(pid=pid, started_at=started_at, marker=marker, boot=boot())


def boot() -> tuple[str, float] | None:
    """For `Process.boot`. Linux works out each start time from the present time of its boot."""
    with contextlib.suppress(OSError):
        return Path("/proc/sys/kernel/random/boot_id").read_text().strip(), psutil.boot_time()
    return None


class Boot:
    """`boot`, for whoever asks often. It is read again only once the clock has been set."""

    def __init__(self) -> None:
        self._offset, self._known = time.time() - time.monotonic(), boot()

    def now(self) -> tuple[str, float] | None:
        if abs((offset := time.time() - time.monotonic()) - self._offset) > _CLOCK_STEP_SECONDS:
            self._offset, self._known = offset, boot()
        return self._known


def survivors(commands: Sequence[Process]) -> list[psutil.Process]:
    """The live processes of these commands: by inherited marker, by session, and by descent."""
    if not commands:
        return []
    commands = [_by_the_present_clock(command) for command in commands]
    oldest = min(command.started_at for command in commands) - CLOCK_SLACK_SECONDS
    found: set[psutil.Process] = set()
    sessions: dict[int, list[psutil.Process]] = {}
    children: dict[int, list[psutil.Process]] = {}
    for pid in psutil.pids():
        with contextlib.suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            if process.create_time() >= oldest and pid != os.getpid():
                sessions.setdefault(os.getsid(pid), []).append(process)
                children.setdefault(process.ppid(), []).append(process)
                if _is_marked(process.environ(), commands):
                    found.add(process)
    for command in commands:
        members = sessions.get(command.pid, [])
        if any(member in found or _began_with(member, command) for member in members):
            found.update(members)
    unvisited = list(found)
    while unvisited:
        unvisited += (young := children.pop(unvisited.pop().pid, []))
        found.update(young)
    return sorted(filter(_lives, found), key=lambda process: process.pid)


async def end_all(commands: Sequence[Process]) -> None:
    """Ask every survivor to end, then kill those that stay, and whatever they start meanwhile."""
    doomed = set(await asyncio.to_thread(survivors, commands))
    for blow in (signal.SIGTERM, signal.SIGKILL, signal.SIGKILL):
        if not doomed:
            return
        # Parents first: a script that saw its child die would go on to its next line.
        for process in sorted(doomed, key=lambda one: (one.create_time(), one.pid)):
            with contextlib.suppress(psutil.Error):
                process.send_signal(blow)
        await _until_gone(doomed)
        doomed = {*filter(_lives, doomed), *await asyncio.to_thread(survivors, commands)}


def _by_the_present_clock(command: Process) -> Process:
    then, now = command.boot, boot()
    if not (then and now and then[0] == now[0]):
        return command
    return command.model_copy(update={"started_at": command.started_at + now[1] - then[1]})


async def _until_gone(doomed: Collection[psutil.Process]) -> None:
    deadline = time.monotonic() + GRACE_SECONDS
    while any(map(_lives, doomed)) and time.monotonic() < deadline:
        await asyncio.sleep(0.02)


def _is_marked(variables: dict[str, str], commands: Sequence[Process]) -> bool:
    marker = variables.get(MARKER_VARIABLE)
    return any(
        command.marker == marker and (command.also is None or command.also in variables.items())
        for command in commands
    )


def _began_with(member: psutil.Process, command: Process) -> bool:
    """Whether a session with the command's number is its own, and not a later one's."""
    allowed = CLOCK_SLACK_SECONDS if member.pid == command.pid else PID_REUSE_SECONDS
    return -CLOCK_SLACK_SECONDS < member.create_time() - command.started_at < allowed


def _lives(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
