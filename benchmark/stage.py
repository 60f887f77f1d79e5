"""One run of one program in a private home, and what a user can do to it."""

import contextlib
import math
import os
import random
import string
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from time import monotonic

from agcon.home import Home
from benchmark import stores
from benchmark.load_agent import marker
from benchmark.processes import Processes
from benchmark.subjects import AGCON, PEERS, SUBJECTS, Launch
from benchmark.terminal import Terminal, UnfinishedError

Figures = dict[str, float]

PATIENCE_SECONDS = 90
PEER_PATIENCE_SECONDS = 20
SETTLE_SECONDS = 1.0
ASIDE_SECONDS = 3.0
"""How long emulating waits for a turn's last word, so as not to take a core from the program."""
PROBE = "zQj"
"""No name of a temporary folder has a capital, so no path on the screen is taken for it."""


@dataclass(frozen=True)
class Options:
    scale: float
    cache: Path

    def scaled(self, count: int) -> int:
        return max(1, round(count * self.scale))


@contextlib.contextmanager
def staged(subject: str, options: Options) -> Iterator["Stage"]:
    with tempfile.TemporaryDirectory(prefix="agcon-benchmark-") as folder:
        home, workspace = Path(folder, "home"), Path(folder, "work")
        home.mkdir()
        workspace.mkdir()
        with SUBJECTS[subject](home, workspace) as launch:
            patience = PEER_PATIENCE_SECONDS if subject in PEERS else PATIENCE_SECONDS
            stage = Stage(launch, Home.under(home), workspace, options, patience)
            with contextlib.closing(stage):
                yield stage


class Stage:
    def __init__(
        self, launch: Launch, home: Home, workspace: Path, options: Options, patience: float
    ) -> None:
        self.home, self.workspace, self.scaled = home, workspace, options.scaled
        self.figures: Figures = {}
        self._launch, self._cache, self._patience = launch, options.cache, patience
        self._environment = _environment(home, options.cache) | launch.environment
        self._processes = Processes()
        self._terminal: Terminal | None = None

    @property
    def terminal(self) -> Terminal:
        assert self._terminal, "Nothing was launched."
        return self._terminal

    def close(self) -> None:
        self.figures |= {f"{whose}cpu_s": spent for whose, spent in self._spent().items()}
        peaks = self._processes.peaks
        self.figures["peak_mb"] = sum(peaks.values())
        if self._host in peaks:
            self.figures["host_mb"] = peaks[self._host]
        self._processes.close()
        if self._terminal:
            self._terminal.close()

    def serve(self, seed: stores.Seed, count: int) -> None:
        """Start a host on a store."""
        stores.install(self.home, self._cache, seed, count)
        self.command("agents")

    def command(self, *arguments: str) -> float:
        """Run `agcon` with these arguments, and return the seconds that it took."""
        began = monotonic()
        done = subprocess.run([AGCON, *arguments], env=self._environment, capture_output=True)
        if done.returncode:
            raise UnfinishedError(done.stderr.decode(errors="replace"))
        return monotonic() - began

    def launch(self) -> None:
        """Ready is when the sign of it shows, plus the time that keys typed then take to show."""
        terminal = Terminal(self._launch.command, self._environment, self.workspace)
        self._terminal = terminal
        shown = self.until(self._launch.ready, terminal.started_at)
        self.figures["ready_s"] = shown + self.until(PROBE, terminal.send(PROBE))
        self.figures["ready_cpu_s"] = self._processes.sample()
        erased_at = terminal.send("\x7f" * len(PROBE))
        terminal.wait(PROBE[:2], erased_at + self._patience, present=False)
        self.rest(SETTLE_SECONDS)

    def rest(self, seconds: float) -> None:
        time.sleep(self.scaled(round(seconds * 1_000)) / 1_000)

    def until(self, text: str, since: float) -> float:
        """The seconds from a moment until the text showed."""
        return self.terminal.wait(text, max(since, monotonic()) + self._patience) - since

    @contextlib.contextmanager
    def turn(self, prompt: str) -> Iterator[None]:
        """Send a prompt, and after the body, time it from Enter until its last word showed."""
        self.until(prompt, self.terminal.send(prompt))
        time.sleep(0.3)  # Or Enter might be taken for part of a paste.
        last_word = self.terminal.expect(marker(prompt))
        cpu, sent_at = self._processes.sample(), self.terminal.send("\r")
        yield
        last_word.wait(ASIDE_SECONDS)
        self.figures["turn_s"] = self.until(marker(prompt), sent_at)
        self.figures["turn_cpu_s"] = self._processes.sample() - cpu

    def play(self, prompt: str) -> None:
        with self.turn(prompt):
            pass

    def type(self, keys: int, interval: float) -> None:
        """Keys keep to a schedule, so a stall counts against each one that is typed during it."""
        letters = "".join(random.Random(0).choices(string.ascii_lowercase, k=self.scaled(keys)))
        line, began, sent = PROBE + letters, self.terminal.send(PROBE), []
        for number, letter in enumerate(letters, 1):
            time.sleep(max(0.0, began + number * interval - monotonic()))
            sent.append(self.terminal.send(letter))
        echoes = sorted(self.until(line[:end], at) for end, at in enumerate(sent, len(PROBE) + 1))
        for name, share in (("echo_p50_ms", 0.5), ("echo_p95_ms", 0.95), ("echo_max_ms", 1)):
            self.figures[name] = echoes[math.ceil(share * len(echoes)) - 1] * 1_000

    def idle(self, seconds: float) -> None:
        before, began = self._spent(), monotonic()
        self.rest(seconds)
        for whose, spent in self._spent().items():
            share = (spent - before[whose]) / (monotonic() - began)
            self.figures[f"{whose}idle_percent"] = 100 * share

    def _spent(self) -> Figures:
        """CPU seconds so far, by the prefix of a figure: of all, and of a host if there is one."""
        spent = {"": self._processes.sample()}
        if self._host in self._processes.cpu:
            spent["host_"] = self._processes.cpu[self._host]
        return spent

    @property
    def _host(self) -> int:
        return int(self.home.lock.read_text() or 0) if self.home.lock.exists() else 0


def _environment(home: Home, cache: Path) -> dict[str, str]:
    """None of the caller's keys or settings, and bytecode that is cached as after an install."""
    environment = {
        "PATH": os.environ["PATH"],
        "HOME": str(home.config_dir),
        "LANG": "C.UTF-8",
        "TERM": "xterm-256color",
        "COLORTERM": "truecolor",
    }
    if os.environ.get("PYTHONDONTWRITEBYTECODE"):
        environment["PYTHONPYCACHEPREFIX"] = str(cache / "bytecode")
    return environment
