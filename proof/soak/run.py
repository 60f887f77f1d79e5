"""One soak: rounds in which every conversation takes a turn, each followed by a sample at rest."""

import asyncio
import contextlib
import itertools
import json
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from time import monotonic

from agcon.sdk import AgentId, Client, Home, commands
from agcon_conformance.server import ModelServer
from agcon_conformance.waiting import until
from benchmark.terminal import Terminal, UnfinishedError
from proof.soak import agent, gauges, model
from proof.soak.seats import PLAYS, Seat

AGCON = [sys.executable, "-P", "-m", "agcon"]
PATIENCE_SECONDS = 180
LASTING = 4
"""One seat in so many keeps its conversation to the end. The others take turns to begin anew."""
VIEWS = ("1", "2", "3", "4", "3zz", "\x14")
"""Keys for the console, one entry a round: each pane, a zoom, and the view of all conversations."""

_SETTINGS = """\
[agents.builtin]
runtime = "builtin"
model = "openai-compatible:m"
base_url = "{url}"

[agents.acp]
runtime = "acp"
command = {command}

[prices.m]
input = 2.0
output = 8.0
"""


@dataclass(frozen=True)
class Plan:
    minutes: float
    conversations: int
    cores: float


@dataclass
class Record:
    samples: list[gauges.Sample] = field(default_factory=list)
    seconds: float = 0
    cpu_seconds: float = 0
    faults: list[str] = field(default_factory=list)


def soak(folder: Path, plan: Plan, on_sample: Callable[[gauges.Sample], None]) -> Record:
    """It replaces this process's environment, which clients pass on to the host."""
    home, record = Home.under(folder / "home"), Record()
    home.prepare()
    kept = {
        name: value for name, value in os.environ.items() if name.startswith(("PATH", "PYTHON"))
    }
    os.environ.clear()
    os.environ.update(kept, HOME=str(folder), AGCON_HOME=str(home.data_dir))
    os.environ.update(LANG="C.UTF-8", TERM="xterm-256color")
    with contextlib.closing(ModelServer()) as server:
        server.aside = partial(model.answer, folder / "work")
        command = json.dumps([sys.executable, "-I", "-S", agent.__file__])
        home.settings.write_text(_SETTINGS.format(url=server.url, command=command))
        console = Terminal([*AGCON, "--agent", "builtin"], os.environ, folder)
        _show(console, "", "Message builtin")
        _show(console, "\x1b", "i write")
        seats = [_seat(home, folder / "work", number) for number in range(plan.conversations)]
        asyncio.run(_work(home, seats, console, plan, record, on_sample))
        record.faults += _leftovers(home)
        console.close()
    return record


def _seat(home: Home, workspaces: Path, number: int) -> Seat:
    (workspace := workspaces / str(number)).mkdir(parents=True)
    return Seat(home, number, AgentId("acp" if number % 3 == 1 else "builtin"), workspace)


async def _work(
    home: Home,
    seats: list[Seat],
    console: Terminal,
    plan: Plan,
    record: Record,
    on_sample: Callable[[gauges.Sample], None],
) -> None:
    began, cpu_before = monotonic(), gauges.cpu_seconds()
    passing = itertools.cycle(seat for seat in seats if seat.number % LASTING != LASTING - 1)
    async with await Client.connect(home, start=False) as client:
        for number in itertools.count():
            await _round(number, seats, next(passing), console)
            record.cpu_seconds = gauges.cpu_seconds() - cpu_before
            await asyncio.sleep(began + record.cpu_seconds / plan.cores - monotonic())
            record.samples.append(gauges.sample(client.welcome.pid, console.process.pid))
            on_sample(record.samples[-1])
            record.seconds = monotonic() - began
            if record.seconds >= plan.minutes * 60 and number + 1 >= len(PLAYS):
                break
        console.send("\x11")
        if status := await asyncio.to_thread(console.process.wait, PATIENCE_SECONDS):
            record.faults.append(f"The console exited with {status}.")
        await client.call(commands.Shutdown(mode="idle"))


async def _round(number: int, seats: list[Seat], newcomer: Seat, console: Terminal) -> None:
    await newcomer.leave(delete=number % 2 == 1)
    view = VIEWS[number % len(VIEWS)]
    console.send("0g" + "j" * (number % 4) + view)
    doings = [*(seat.play(number) for seat in seats), _visit(seats[number % len(seats)])]
    try:
        await asyncio.wait_for(asyncio.gather(*doings), PATIENCE_SECONDS)
    except TimeoutError:
        raise UnfinishedError(f"Round {number} did not end in {PATIENCE_SECONDS} s.") from None
    keys = ("" if view.isprintable() else view) + "0g"
    await asyncio.to_thread(_show, console, keys, f"round {number} s")  # A title may be cut.


async def _visit(seat: Seat) -> None:
    """A client that follows a conversation and is killed, so that it never says goodbye."""
    if not seat.conversation:
        return
    tail = await asyncio.create_subprocess_exec(
        *AGCON, "tail", seat.conversation, "--follow", stdout=asyncio.subprocess.PIPE
    )
    assert tail.stdout
    if not await tail.stdout.read(1):
        raise UnfinishedError("`agcon tail` printed nothing.")
    with contextlib.suppress(ProcessLookupError):
        tail.kill()
    await tail.communicate()


def _show(console: Terminal, keys: str, text: str) -> None:
    console.wait(text, console.send(keys) + PATIENCE_SECONDS)


def _leftovers(home: Home) -> list[str]:
    with contextlib.suppress(AssertionError):
        until(lambda: not any(gauges.ours()), "everything to exit", seconds=30)
    faults = [f"Left running: {process}" for process in gauges.ours()]
    faults += [f"Left behind: {home.socket}"] * home.socket.exists()
    log = home.host_log.read_text(errors="replace")
    return faults + [f"The host logged an exception:\n{log}"] * ("Traceback" in log)
