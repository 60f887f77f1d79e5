"""The `shell` tool. A command is on record before it runs, and its output outlives a crash."""

import asyncio
import contextlib
import os
import signal
import time
from asyncio.subprocess import PIPE, STDOUT
from pathlib import Path

from agcon.model import events as ev
from agcon.model.base import EntryId, Environment, new_entry_id
from agcon.model.text import as_a_terminal_leaves_it
from agcon.model.values import ToolResult
from agcon.model.world import Place
from agcon.runtimes import processes
from agcon.runtimes.builtin.tools.catalog import Shell
from agcon.runtimes.interface import Turn

RESULT_BYTES = 16_000
TAIL_BYTES = 2_000
POLL_SECONDS = 0.2

# The process exists, so its pid can be recorded, but it waits for a line before it runs anything.
# If we die first, it reads the end of the pipe and exits.
_GATE = 'read -r _ && exec "$0" -c "$1" </dev/null'


async def run_shell(
    turn: Turn, call: EntryId, tool: Shell, place: Place, environment: Environment
) -> ToolResult:
    marker = new_entry_id()
    output = Path(turn.assignment.output_dir, f"{call}-{marker}.out")
    output.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with output.open("wb") as file:
        child = await asyncio.create_subprocess_exec(
            *("/bin/sh", "-c", _GATE, place.shell, tool.command),
            stdin=PIPE,
            stdout=file,
            stderr=STDOUT,
            cwd=place.directory,
            env=environment | {processes.MARKER_VARIABLE: marker, "PWD": place.directory},
            start_new_session=True,
        )
    assert child.stdin
    process = processes.identify(child.pid, marker)
    with contextlib.closing(child.stdin):
        await turn.record(ev.ToolStarted(id=call, process=process, output_file=str(output)))
        child.stdin.write(b"\n")
    # If this task is cancelled, the command is left alone: the host has its pid, and decides.
    if await _follow(turn, call, child, output, tool.timeout_s):
        return _result(output, _ending(child.returncode or 0))
    await processes.end_all([process])
    await child.wait()
    return _result(output, f"ended after its time limit of {tool.timeout_s:g} s")


async def _follow(
    turn: Turn, call: EntryId, child: asyncio.subprocess.Process, output: Path, limit: float | None
) -> bool:
    """Report the output as it grows. False if the time limit comes first."""
    began, reported = time.monotonic(), 0
    while limit is None or time.monotonic() - began < limit:
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(child.wait(), POLL_SECONDS)
            return True
        if (size := output.stat().st_size) != reported:
            reported = size
            turn.report(
                ev.ToolProgressed(id=call, tail=_read(output, size - TAIL_BYTES, TAIL_BYTES))
            )
    return child.returncode is not None


def _ending(status: int) -> str | None:
    if status < 0:
        return f"ended by a signal: {signal.strsignal(-status)}"
    return f"exit status {status}" if status else None


def _result(output: Path, failure: str | None) -> ToolResult:
    size, half = output.stat().st_size, RESULT_BYTES // 2
    if size <= RESULT_BYTES:
        text = _read(output, 0, size)
        output.unlink()
    else:
        gap = f"[… {size - 2 * half:,} bytes left out. All of it is in {output} …]"
        text = f"{_read(output, 0, half)}\n{gap}\n{_read(output, size - half, half)}"
    return ToolResult(
        outcome="error" if failure else "ok",
        output=f"{text.rstrip()}\n[{failure}]".lstrip("\n") if failure else text,
        output_file=str(output) if size > RESULT_BYTES else None,
    )


def _read(path: Path, start: int, length: int) -> str:
    with path.open("rb") as file:
        data = os.pread(file.fileno(), length, max(start, 0))
    return as_a_terminal_leaves_it(data.decode(errors="replace"))
