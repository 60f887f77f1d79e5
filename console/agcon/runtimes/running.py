"""A tool's command is on record before it runs, and its output outlives a crash."""

import asyncio
import contextlib
import os
import selectors
import signal
import time
from asyncio.subprocess import PIPE, Process
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from agcon.model import events as ev
from agcon.model.base import EntryId, Environment, new_entry_id
from agcon.model.deadlines import within
from agcon.model.values import ToolResult
from agcon.runtimes import output, processes
from agcon.runtimes.interface import Turn
from agcon.runtimes.secrets.scribe import start_scribe

MOST_OUTPUT_BYTES = 2 * 2**30
"""The event log is on the same disk."""
POLL_SECONDS = 0.2
DRAIN_POLLS = 10

# The process exists, so its pid can be recorded, but it waits for a line before it runs anything.
# If we die first, it reads the end of the pipe and exits.
_GATE = 'read -r _ && exec "$@"'


@dataclass(frozen=True)
class Command:
    words: Sequence[str]
    directory: str
    environment: Environment
    timeout_s: float | None = None
    input: bytes | None = None
    stdout: Path | None = None
    """A file for its standard output alone. The result then holds only its standard error."""


class Ran(NamedTuple):
    result: ToolResult
    file: Path


class _Stream(NamedTuple):
    file: int
    reading: int
    writing: int
    scribe: Process


async def run(turn: Turn, call: EntryId, command: Command) -> Ran:
    """Records the start. If cancelled, it leaves the command to the host. `conclude` follows."""
    marker = new_entry_id()
    path = Path(turn.assignment.output_dir, f"{call}-{marker}.out")
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    own = {processes.MARKER_VARIABLE: marker, "PWD": command.directory}
    gate = f"{_GATE} </dev/null" if command.input is None else _GATE
    with contextlib.ExitStack() as stack:
        with contextlib.ExitStack() as ends:
            streams = [await _stream(one, stack, ends) for one in (path, command.stdout) if one]
            child = await asyncio.create_subprocess_exec(
                *("/bin/sh", "-c", gate, "sh", *command.words),
                stdin=PIPE,
                stdout=streams[-1].writing,
                stderr=streams[0].writing,
                cwd=command.directory,
                env=command.environment | own,
                start_new_session=True,
            )
        assert child.stdin
        with contextlib.closing(child.stdin):
            process = processes.identify(child.pid, marker)
            await turn.record(ev.ToolStarted(id=call, process=process, output_file=str(path)))
            child.stdin.write(b"\n" + (command.input or b""))
        if overrun := await _follow(turn, call, child, streams, command.timeout_s):
            await processes.end_all([process])
        for stream in streams:
            await _drain(stream.scribe, stream.reading)
        text, is_all = await asyncio.to_thread(output.summary, streams[0].file, str(path))
    if not overrun and any(stream.scribe.returncode for stream in streams):
        text = f"{text}\n[Its output could not be saved. Is the disk full?]".lstrip("\n")
    failure = overrun or _ending(child.returncode or 0)
    result = ToolResult(
        outcome="error" if failure else "ok",
        output=f"{text.rstrip()}\n[{failure}]".lstrip("\n") if failure else text,
        output_file=None if is_all else str(path),
    )
    return Ran(result, path)


async def conclude(turn: Turn, call: EntryId, ran: Ran) -> ToolResult:
    await turn.record(ev.ToolEnded(id=call, result=ran.result))
    if ran.result.output_file is None:
        with contextlib.suppress(OSError):
            ran.file.unlink()
    return ran.result


async def _stream(path: Path, stack: contextlib.ExitStack, ends: contextlib.ExitStack) -> _Stream:
    """`ends` closes our copy of the end that the command writes to."""
    file = stack.enter_context(path.open("a+b")).fileno()
    reading, writing = os.pipe()
    stack.callback(os.close, reading)
    ends.callback(os.close, writing)
    return _Stream(file, reading, writing, await start_scribe(reading, file))


async def _follow(
    turn: Turn, call: EntryId, child: Process, streams: Sequence[_Stream], limit: float | None
) -> str | None:
    """Report the output as it grows. If the command has to be ended, say why."""
    began, reported = time.monotonic(), dict.fromkeys(streams, 0)
    while not await _exits_soon(child):
        for stream in streams:
            if (size := os.fstat(stream.file).st_size) != reported[stream]:
                reported[stream] = size
                turn.report(ev.ToolProgressed(id=call, tail=output.tail(stream.file)))
        if limit is not None and time.monotonic() - began >= limit:
            return f"ended after its time limit of {limit:g} s"
        if sum(reported.values()) > MOST_OUTPUT_BYTES:
            return f"ended after printing over {MOST_OUTPUT_BYTES:,} bytes. Redirect its output"
        if any(stream.scribe.returncode for stream in streams):
            return "ended because its output could not be saved. Is the disk full?"
    return None


async def _drain(scribe: Process, pipe: int) -> None:
    """Wait until the output is saved. A job left in the background keeps the pipe open."""
    with selectors.DefaultSelector() as waiting:  # Some builds for macOS have no `select.poll`.
        waiting.register(pipe, selectors.EVENT_READ)
        for _ in range(DRAIN_POLLS):
            was_empty = not waiting.select(0)
            if await _exits_soon(scribe) or was_empty:
                return


async def _exits_soon(process: Process) -> bool:
    with contextlib.suppress(TimeoutError):
        await within(process.wait(), POLL_SECONDS)
    return process.returncode is not None


def _ending(status: int) -> str | None:
    if status < 0:
        return f"ended by a signal: {signal.strsignal(-status)}"
    return f"exit status {status}" if status else None
