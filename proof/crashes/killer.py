"""The processes of one home: starting them, hearing of each commit, and sending `kill -9`."""

import asyncio
import contextlib
import json
import os
import shutil
import subprocess
from collections import Counter, deque
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import psutil

from agcon.home import Home
from benchmark.terminal import Terminal
from proof.crashes.aims import OPENING, Aim, Side, Victim
from proof.crashes.nursery import Nursery

HOLD_SECONDS = 0.03
"""Before a kill at a boundary. Whatever would act too early gets the time to do it."""


class InFlight(NamedTuple):
    tool: bool
    model: bool


class Kill(NamedTuple):
    aim: Aim
    in_flight: InFlight


@dataclass
class Program:
    process: psutil.Process
    ended: asyncio.Event


class Killer:
    def __init__(
        self, nursery: Nursery, home: Home, look: Callable[[], InFlight], *, journal: bool
    ) -> None:
        self.kills: list[Kill] = []
        self.armed: deque[Aim] = deque()
        """Each waits for its boundary, once those before it have struck."""
        self.committed: Counter[str] = Counter()
        self.died_unasked: list[Victim] = []
        self.programs: dict[Victim, Program] = {}
        self._nursery, self._home, self._look, self._journal = nursery, home, look, journal
        self._socket = nursery.socket.with_name("killer")
        self._hosts, self._console_prompt = 0, ""
        self._host_stand_in: subprocess.Popen[bytes] | None = None
        self._attending: list[asyncio.Task[None]] = []
        self.environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(home.config_dir.parent),
            "AGCON_HOME": str(home.data_dir),
            "LANG": "C.UTF-8",
            "TERM": "xterm-256color",
        } | {name: value for name, value in os.environ.items() if name.startswith("LD_")}

    async def listen(self) -> asyncio.Server:
        return await asyncio.start_unix_server(
            lambda *ends: self._attending.append(asyncio.create_task(self._attend(*ends))),
            self._socket,
        )

    @property
    def has_host(self) -> bool:
        """Whether one is starting or alive."""
        return self._host_stand_in is not None

    def start_host(self) -> None:
        self._hosts += 1
        command = self._command("host", "on" if self._journal else "off")
        with self._home.host_log.with_suffix(".out").open("ab") as output:
            self._host_stand_in = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env=self.environment,
                cwd="/",
            )

    @contextlib.asynccontextmanager
    async def console(self, workspace: Path, agent: str, prompt: str) -> AsyncIterator[Terminal]:
        """The prompt that will be typed tells the console's own opening from the others."""
        self._console_prompt = prompt
        shutil.rmtree(self._home.data_dir / "composer", ignore_errors=True)  # The last one's draft.
        terminal = Terminal(self._command("console", "--agent", agent), self.environment, workspace)
        try:
            yield terminal
        finally:
            if survivor := self.programs.pop("console", None):
                survivor.process.kill()
            await asyncio.to_thread(terminal.close)
            await asyncio.to_thread(terminal.process.wait)

    async def strike(self, aim: Aim) -> bool:
        """Return once the victim is dead, or false if it is not alive."""
        if (program := self.programs.pop(aim.victim, None)) is None:
            return False
        kill = Kill(aim, self._look())
        if aim.victim == "host":  # Its worker is expected to follow it.
            self.programs.pop("worker", None)
            self._hosts += 1
        program.process.kill()
        await program.ended.wait()
        while program.process.is_running():  # Until it is reaped, it may still hold its lock.
            await asyncio.sleep(0.005)
        if aim.victim == "host":
            self._bury_host()
        self.kills.append(kill)
        return True

    async def close(self) -> None:
        self.programs.clear()
        self._hosts += 1
        await asyncio.to_thread(self._nursery.clear)
        self._bury_host()
        await asyncio.gather(*self._attending)

    def _bury_host(self) -> None:
        if self._host_stand_in:
            self._host_stand_in.kill()
            self._host_stand_in.wait()
            self._host_stand_in = None

    def _command(self, role: Victim, *arguments: str) -> list[str]:
        return self._nursery.command(role, self._socket, self._hosts, *arguments)

    async def _attend(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """A program says who it is and, if it is the host, what it commits."""
        with contextlib.closing(writer):
            if not (text := await reader.readline()):
                return
            hello = json.loads(text)
            if hello["host"] != self._hosts:
                return
            role, program = hello["role"], Program(psutil.Process(hello["pid"]), asyncio.Event())
            self.programs[role] = program
            hearing = asyncio.create_task(self._hear(commits := asyncio.Queue[bytes](), writer))
            with contextlib.suppress(ConnectionError):
                async for text in reader:
                    commits.put_nowait(text)
            program.ended.set()
            if self.programs.get(role) is program:
                self.died_unasked.append(role)
                del self.programs[role]
            commits.put_nowait(b"")
            await hearing

    async def _hear(self, commits: asyncio.Queue[bytes], writer: asyncio.StreamWriter) -> None:
        writer.write(b"\n")
        while text := await commits.get():
            commit = json.loads(text)
            if commit["side"] == "after":
                self.committed.update({event for event, _ in commit["events"]})
            if self._is_due(commit["side"], commit["events"]):
                await asyncio.sleep(HOLD_SECONDS)
                if await self.strike(self.armed[0]):
                    self.armed.popleft()
            if not writer.is_closing():
                writer.write(b"\n")

    def _is_due(self, side: Side, events: list[tuple[str, str | None]]) -> bool:
        if not self.armed or (aim := self.armed[0]).side != side:
            return False
        own = aim.victim == "console" and aim.event == OPENING
        return aim.victim in self.programs and any(
            event == aim.event and (title == self._console_prompt or not own)
            for event, title in events
        )
