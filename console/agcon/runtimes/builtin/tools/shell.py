"""The `shell` tool. A command is on record before it runs, and its output outlives a crash."""

import asyncio
import contextlib
import os
import select
import signal
import time
from asyncio.subprocess import PIPE, Process
from pathlib import Path

from agcon.model import events as ev
from agcon.model.base import EntryId, Environment, new_entry_id
from agcon.model.values import ToolResult
from agcon.model.world import Place
from agcon.runtimes import processes
from agcon.runtimes.builtin.tools import output
from agcon.runtimes.builtin.tools.catalog import Shell
from agcon.runtimes.interface import Turn
from agcon.runtimes.sandbox.bubblewrap import Sandbox
from agcon.runtimes.secrets.scribe import start_scribe

MOST_OUTPUT_BYTES = 2 * 2**30
"""The event log is on the same disk."""
POLL_SECONDS = 0.2
DRAIN_POLLS = 10

# The process exists, so its pid can be recorded, but it waits for a line before it runs anything.
# If we die first, it reads the end of the pipe and exits.
_GATE = 'read -r _ && exec "$@" </dev/null'


async def run_shell(
    turn: Turn,
    call: EntryId,
    tool: Shell,
    place: Place,
    environment: Environment,
    sandbox: Sandbox | None = None,
) -> ToolResult:
    """Records the start and the result. If cancelled, it leaves the command to the host."""
    marker, command = new_entry_id(), [place.shell, "-c", tool.command]
    if sandbox:
        command = sandbox.around(command, place.directory)
    path = Path(turn.assignment.output_dir, f"{call}-{marker}.out")
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with contextlib.ExitStack() as stack:
        file = stack.enter_context(path.open("a+b")).fileno()
        reading, writing = os.pipe()
        stack.callback(os.close, reading)
        try:
            scribe = await start_scribe(reading, file)
            child = await asyncio.create_subprocess_exec(
                *("/bin/sh", "-c", _GATE, "sh", *command),
                stdin=PIPE,
                stdout=writing,
                stderr=writing,
                cwd=place.directory,
                env=environment | {processes.MARKER_VARIABLE: marker, "PWD": place.directory},
                start_new_session=True,
            )
        finally:
            os.close(writing)
        assert child.stdin
        with contextlib.closing(child.stdin):
            process = processes.identify(child.pid, marker)
            await turn.record(ev.ToolStarted(id=call, process=process, output_file=str(path)))
            child.stdin.write(b"\n")
        if overrun := await _follow(turn, call, child, scribe, file, tool.timeout_s):
            await processes.end_all([process])
        await _drain(scribe, reading)
        text, is_all = await asyncio.to_thread(output.summary, file, str(path))
    failure = overrun or _ending(child.returncode or 0)
    result = ToolResult(
        outcome="error" if failure else "ok",
        output=f"{text.rstrip()}\n[{failure}]".lstrip("\n") if failure else text,
        output_file=None if is_all else str(path),
    )
    await turn.record(ev.ToolEnded(id=call, result=result))
    if is_all:
        with contextlib.suppress(OSError):
            path.unlink()
    return result


async def _follow(
    turn: Turn, call: EntryId, child: Process, scribe: Process, file: int, limit: float | None
) -> str | None:
    """Report the output as it grows. If the command has to be ended, say why."""
    began, reported = time.monotonic(), 0
    while not await _exits_soon(child):
        if (size := os.fstat(file).st_size) != reported:
            reported = size
            turn.report(ev.ToolProgressed(id=call, tail=output.tail(file)))
        if limit is not None and time.monotonic() - began >= limit:
            return f"ended after its time limit of {limit:g} s"
        if size > MOST_OUTPUT_BYTES:
            return f"ended after printing over {MOST_OUTPUT_BYTES:,} bytes. Redirect its output"
        if scribe.returncode:
            return "ended because its output could not be saved. Is the disk full?"
    return None


async def _drain(scribe: Process, pipe: int) -> None:
    """Wait until the output is saved. A job left in the background keeps the pipe open."""
    waiting = select.poll()
    waiting.register(pipe, select.POLLIN)
    for _ in range(DRAIN_POLLS):
        was_empty = not waiting.poll(0)
        if await _exits_soon(scribe) or was_empty:
            return


async def _exits_soon(process: Process) -> bool:
    with contextlib.suppress(TimeoutError):
        await asyncio.wait_for(process.wait(), POLL_SECONDS)
    return process.returncode is not None


def _ending(status: int) -> str | None:
    if status < 0:
        return f"ended by a signal: {signal.strsignal(-status)}"
    return f"exit status {status}" if status else None
