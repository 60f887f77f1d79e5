"""The host's side of a nursery: the process that has imported an SDK, and forks its workers."""

import asyncio
import contextlib
import os
import re
import signal
import socket
import subprocess
from pathlib import Path

from agcon.model.base import Environment
from agcon.runtimes.guest.inside import nursery as script
from agcon.runtimes.guest.settings import Sdk
from agcon.runtimes.transport.obituary import LastWords, how_it_ended

STATUSES_KEPT = 256
_STARTS_PYTHON = re.compile(r"PATH|PYENV_VERSION|(LD_|DYLD_|PYTHON).*")
_AMBIENT = re.compile(r"HOME|LANG|TMPDIR|LC_.*")
_COMPLAINT = re.compile(r"\S*(Error|Exception|Exit|Interrupt)\b|Fatal ")


def deciding(environment: Environment) -> Environment:
    """The variables that take effect as Python starts. Callers that differ in them cannot share."""
    return {name: value for name, value in environment.items() if _STARTS_PYTHON.fullmatch(name)}


class Prints:
    """A pipe for a process's output, of which the end is kept to explain its death."""

    def __init__(self) -> None:
        self._pipe, self.inlet = os.pipe()
        self._words = LastWords(_COMPLAINT.match)
        self._open = True
        os.set_blocking(self._pipe, False)
        asyncio.get_running_loop().add_reader(self._pipe, self._read)

    def last_words(self, *, complaints_only: bool = False) -> str:
        self._read()
        return self._words.line(complaints_only=complaints_only)

    def forget(self) -> None:
        self._words.forget()

    def _read(self) -> None:
        """To its end, and not only the process's: a command that outlives it may print too."""
        with contextlib.suppress(BlockingIOError):
            if self._open and (chunk := os.read(self._pipe, 65536)):
                self._words.add(chunk)
            elif self._open:
                self._open = False
                asyncio.get_running_loop().remove_reader(self._pipe)
                os.close(self._pipe)


class Nursery:
    def __init__(self, python: str, sdk: Sdk, caller: Environment) -> None:
        """Raises OSError if the interpreter cannot be started."""
        self.python, self._sdk = python, sdk
        self.environment = deciding(caller) | {
            name: value for name, value in caller.items() if _AMBIENT.fullmatch(name)
        }
        self.statuses: dict[int, int] = {}
        """Of the workers that have ended."""
        self.workers: set[object] = set()
        """Those that have not been closed. They would end with it."""
        self._prints, self._heard = Prints(), b""
        self._control, theirs = socket.socketpair()
        try:
            self._process = subprocess.Popen(
                [python, str(Path(script.__file__)), sdk.engine, sdk.distribution, sdk.oldest],
                stdin=theirs.fileno(),
                stdout=self._prints.inlet,
                stderr=self._prints.inlet,
                cwd="/",
                env=self.environment,
                start_new_session=True,
            )
        except OSError:
            self._control.close()
            raise
        finally:
            theirs.close()
            os.close(self._prints.inlet)
        self._control.setblocking(False)
        asyncio.get_running_loop().add_reader(self._control, self._listen)

    @property
    def alive(self) -> bool:
        return self._process.poll() is None and self._control.fileno() >= 0

    def fork(self, wire: socket.socket, prints: Prints) -> None:
        """Give both ends away. If no worker comes of it, the wire closes."""
        with wire, contextlib.suppress(OSError):
            socket.send_fds(self._control, [b"w"], [wire.fileno(), prints.inlet])
        os.close(prints.inlet)

    async def why_not(self) -> str:
        """After a worker has failed to appear."""
        await self.close(patience=1)
        words = self._prints.last_words()
        if self._process.returncode == script.UNSUITABLE:
            return f"{self.python} {words}. Run: {self._sdk.install_command(self.python)}"
        ending = how_it_ended(self._process.returncode)
        return f"{self.python} {ending} as it started" + (f": {words}" if words else ".")

    async def close(self, patience: float = 0.2) -> None:
        """Its workers end with it."""
        self._hang_up()
        for _ in range(int(patience / 0.01)):
            if self._process.poll() is not None:
                return
            await asyncio.sleep(0.01)
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        await asyncio.to_thread(self._process.wait)

    def _listen(self) -> None:
        try:
            chunk = self._control.recv(4096)
        except ConnectionError:
            chunk = b""
        if not chunk:
            self._hang_up()
        *lines, self._heard = (self._heard + chunk).split(b"\n")
        for line in lines:
            with contextlib.suppress(ValueError):  # It may be any program that was named.
                pid, status = map(int, line.split())
                self.statuses[pid] = status
        for pid in list(self.statuses)[:-STATUSES_KEPT]:
            del self.statuses[pid]

    def _hang_up(self) -> None:
        if self._control.fileno() >= 0:
            asyncio.get_running_loop().remove_reader(self._control)
            self._control.close()
