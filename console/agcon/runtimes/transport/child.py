"""A child program that speaks JSON-RPC on its standard streams."""

import asyncio
import contextlib
import os
import re
import signal
from asyncio.subprocess import PIPE, Process
from collections.abc import Sequence
from typing import Self

from agcon.model.base import Environment
from agcon.model.text import inert
from agcon.runtimes.transport.jsonrpc import OnNotification, OnRequest, Peer
from agcon.runtimes.transport.obituary import LastWords, how_it_ended
from agcon.runtimes.transport.tether import Tether

EXIT_SECONDS = 2.0
_EXIT_POLL_SECONDS = 0.5
_COMPLAINT = re.compile(r"(?i)(error|exception|fatal|panic\w*)\b")
_STACK_FRAME = re.compile(r"\s+(at|File) ")


class Child:
    def __init__(
        self,
        process: Process,
        on_request: OnRequest,
        on_note: OnNotification,
        tether: Tether | None = None,
        dialect: type[Peer] = Peer,
    ) -> None:
        assert process.stdin
        assert process.stdout
        self.pid = process.pid
        self.peer = dialect(process.stdout, process.stdin, on_request, on_note)
        self._process, self._tether = process, tether
        self._stderr = LastWords(_is_complaint)
        self._serving = asyncio.create_task(self.peer.serve())
        self._draining = asyncio.create_task(self._drain_stderr())
        self._watching = asyncio.create_task(self._watch())

    @classmethod
    async def spawn(
        cls,
        command: Sequence[str],
        *,
        cwd: str,
        environment: Environment,
        on_request: OnRequest,
        on_notification: OnNotification,
        tethered: bool = False,
        dialect: type[Peer] = Peer,
    ) -> Self:
        """Start it in a session of its own. Raises OSError if it cannot be started.

        A `tethered` child's whole process group ends with it, and with this process.
        """
        process = await asyncio.create_subprocess_exec(
            *command,
            stdin=PIPE,
            stdout=PIPE,
            stderr=PIPE,
            cwd=cwd,
            env=environment,
            start_new_session=True,
        )
        try:
            tether = Tether(process.pid) if tethered else None
        except OSError:
            process.kill()
            raise
        return cls(process, on_request, on_notification, tether, dialect)

    @property
    def alive(self) -> bool:
        return self._process.returncode is None and not self._serving.done()

    def last_words(self) -> str:
        """The line of its standard error that says most, or "" if it has written none."""
        return self._stderr.line(among=20)

    def forget_words(self) -> None:
        """What it has written so far explains nothing that happens from here on."""
        self._stderr.forget()

    async def close(self, patience: float = EXIT_SECONDS) -> None:
        """Close its input, and insist if it does not take the hint within `patience` seconds."""
        assert self._process.stdin
        self._process.stdin.close()
        for seconds, escalation in ((patience, signal.SIGTERM), (EXIT_SECONDS, signal.SIGKILL)):
            if await self._exits_within(seconds):
                break
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self.pid, escalation)
        await self._exits_within(EXIT_SECONDS)
        if self._tether:
            await self._tether.pull()
        discarding = asyncio.create_task(self._discard_output())
        await asyncio.wait([self._draining, discarding], timeout=0.2)
        tasks = (self._serving, self._draining, discarding, self._watching)
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)

    async def obituary(self) -> str:
        """Close it, and say how it ended: "was killed by SIGKILL", with its last words."""
        await self.close()
        if self.peer.excess:
            return f"was ended because it {self.peer.excess}"
        ending = how_it_ended(self._process.returncode or 0)
        return f"{ending}: {words}" if (words := self.last_words()) else ending

    async def _exits_within(self, seconds: float) -> bool:
        # Not `wait()`, which also waits for every grandchild that inherited a pipe.
        for _ in range(int(seconds / 0.02)):
            if self._process.returncode is not None:
                return True
            await asyncio.sleep(0.02)
        return self._process.returncode is not None

    async def _watch(self) -> None:
        """Notice a death that a grandchild hides by holding the output open."""
        while not self._serving.done():
            exited = self._process.returncode is not None
            await asyncio.wait([self._serving], timeout=_EXIT_POLL_SECONDS)
            if exited:
                self._serving.cancel()
        if self._tether and await self._exits_within(EXIT_SECONDS):
            await self._tether.pull()  # Now, while the group's number cannot be someone else's.

    async def _discard_output(self) -> None:
        """A pipe closes once it is read to its end, which a peer that was cut off has not been."""
        assert self._process.stdout
        while self.peer.excess and await self._process.stdout.read(65536):
            pass

    async def _drain_stderr(self) -> None:
        assert self._process.stderr
        while chunk := await self._process.stderr.read(65536):
            self._stderr.add(chunk)


def _is_complaint(line: str) -> bool:
    """Node and Rust end a crash with a stack, a version or a hint, after the cause."""
    return bool(_COMPLAINT.search(inert(line))) and not _STACK_FRAME.match(line)
