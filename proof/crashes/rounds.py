"""One round: a fresh home, work under a series of kills, the work finished, and its evidence."""

import asyncio
import contextlib
import os
import random
import time
from collections import Counter, deque
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar
from unittest import mock

import psutil

from agcon.home import Home
from agcon.model.errors import AgconError
from agcon.model.events import Record
from agcon.model.summary import Summary
from agcon.protocol import commands as c
from agcon.protocol.spending import ReportUsage
from agcon_conformance.waiting import is_alive
from benchmark.terminal import Terminal, UnfinishedError
from proof.crashes import jobs
from proof.crashes.aims import OPENING, RECOVERY, Aim
from proof.crashes.audit import Evidence, Fault, Promise, audit
from proof.crashes.killer import InFlight, Kill, Killer
from proof.crashes.ledger import RAN, Ledger
from proof.crashes.model import Model
from proof.crashes.nursery import Nursery
from proof.crashes.operator import POLL_SECONDS, Operator, Said

R = TypeVar("R")

MOMENT_SECONDS = 0.6
"""A random moment lies within this time."""
MOST_COMMITS = 10_000
"""During one wait. Past that, the work goes round in circles."""


@dataclass(frozen=True)
class Terms:
    seed: str
    conversations: int = 4
    journal: bool = True
    patience_s: float = 120
    """How long the host may commit nothing while something is awaited."""


@dataclass(frozen=True)
class Outcome:
    kills: list[Kill]
    committed: Counter[str]
    faults: list[Fault]
    evidence: Evidence | None
    """None if the round could not be finished."""


class _BrokenError(Exception):
    """The round cannot go on."""

    def __init__(self, fault: Fault) -> None:
        self.fault = fault


class Round:
    def __init__(self, nursery: Nursery, folder: Path, terms: Terms) -> None:
        self._terms, self._chance = terms, random.Random(terms.seed)
        self._home, self._workspace = Home.under(folder / "home"), folder / "work"
        self._home.prepare()
        self._workspace.mkdir()
        self._ledger = Ledger(folder / "ledger")
        self._model = Model(terms.seed, self._ledger)
        self._home.settings.write_text(jobs.settings(self._model.server.url, self._ledger))
        self._killer = Killer(nursery, self._home, self._in_flight, journal=terms.journal)
        self._operator = Operator(terms.seed, self._home, self._ledger)
        self._work: list[asyncio.Task[None]] = []
        self._unattended: dict[str, str] = {}
        """The jobs that were typed into consoles, by prompt."""

    async def play(self, aims: Sequence[Aim]) -> Outcome:
        evidence, server = None, await self._killer.listen()
        try:
            # A client passes its keys and proxies on to the host.
            with mock.patch.dict(os.environ, self._killer.environment, clear=True):
                evidence = await self._play(deque(aims))
            faults = audit(evidence)
        except _BrokenError as broken:
            faults = [broken.fault]
        finally:
            for task in self._work:
                task.cancel()
            await asyncio.gather(*self._work, return_exceptions=True)
            server.close()
            await self._killer.close()
            await self._operator.close()
            self._model.server.close()
        return Outcome(self._killer.kills, self._killer.committed, faults, evidence)

    async def _play(self, aims: deque[Aim]) -> Evidence:
        operator = self._operator
        await self._await(operator.ask(c.Status()), "a host")
        for _ in range(self._terms.conversations):
            self._work.append(asyncio.create_task(operator.work()))
        while aims:
            if (aim := aims.popleft()).victim == "console":
                await self._kill_console(aim)
            else:
                follows = aims and aims[0].event == RECOVERY
                await self._kill(aim, *([aims.popleft()] if follows else []))
                await self._require_owners(aim)
        operator.begins_jobs = False
        await self._finish_work()
        await self._adopt()  # A console's message may have been on its way at the last look.
        await self._finish_work()
        return await self._await(self._evidence(), "the log")

    async def _finish_work(self) -> None:
        await self._until(lambda: all(task.done() for task in self._work), "the work to finish")

    async def _kill(self, aim: Aim, *then: Aim) -> None:
        killer = self._killer
        if aim.side:
            killer.armed += [aim, *then]
            await self._until(lambda: not killer.armed, f"the moment to kill the {aim}")
        else:
            await self._until(lambda: aim.victim in killer.programs, f"a {aim.victim}")
            await asyncio.sleep(self._chance.uniform(0, MOMENT_SECONDS))
            await killer.strike(aim)

    async def _require_owners(self, aim: Aim) -> None:
        """Left alone, every job soon ends or asks for something. One with no owner never does.

        This cannot wait for the end of the round, since the next host would put it right.
        """
        if aim.victim == "worker":  # Let some commands meet a run whose loss is being recorded.
            await asyncio.sleep(self._chance.choice([0, 0.1]))

        async def come_to_rest() -> None:
            while True:
                is_quiet = not self._operator.changing
                summaries = await self._summaries(recent=0)
                members = [member for summary in summaries for member in summary.family()]
                if is_quiet and not any(m.state == "running" or m.pausing for m in members):
                    return
                await asyncio.sleep(3 * POLL_SECONDS)

        with self._operator.hands_off():
            await self._await(come_to_rest(), f"work to rest after killing the {aim}", "owners")

    async def _kill_console(self, aim: Aim) -> None:
        """It begins a job and shows it. The job is then the operator's to finish."""
        text = jobs.prompt(job := self._operator.new_job())
        async with self._killer.console(self._workspace, jobs.LEAD, text) as terminal:
            await self._see(terminal, f"Message {jobs.LEAD}")
            terminal.send(text)
            await self._see(terminal, text)
            terminal.send("\r")
            if aim.side and aim.event != OPENING:
                await self._see(terminal, f"Working on {job}.")
            await self._kill(aim)
        if aim.side:  # Its message had reached the host. At a random moment, it need not have.
            self._operator.said.append(Said(job, acknowledged=True, text=text))
        self._unattended[text] = job
        await self._adopt()

    async def _adopt(self) -> None:
        for summary in await self._await(self._summaries(recent=0), "a listing"):
            if job := self._unattended.pop(summary.title, None):
                self._work.append(asyncio.create_task(self._operator.attend(job, summary.id)))

    async def _see(self, terminal: Terminal, text: str) -> None:
        try:
            await asyncio.to_thread(terminal.wait, text, time.monotonic() + self._terms.patience_s)
        except UnfinishedError as error:
            screen = "\n".join(error.__notes__).strip()
            raise _BrokenError(Fault("progress", f"The console {error}. {screen}")) from None

    async def _summaries(self, recent: int | None = None) -> tuple[Summary, ...]:
        return (await self._operator.ask(c.ListConversations(recent=recent))).conversations

    async def _evidence(self) -> Evidence:
        ask, summaries = self._operator.ask, await self._summaries()
        records: list[Record] = []
        for member in (member for summary in summaries for member in summary.family()):
            records += (await ask(c.ReadRecords(conversation=member.id, limit=5_000))).records
        return Evidence(
            ledger=self._ledger.lines(),
            requests=self._model.requests,
            said=self._operator.said,
            given_up=self._operator.given_up,
            owners_killed=sum(kill.aim.victim != "console" for kill in self._killer.kills),
            summaries=list(summaries),
            records=sorted(records, key=lambda record: record.seq),
            total=(await ask(ReportUsage())).total,
            host_log=self._home.host_log.with_suffix(".out").read_text(),
        )

    async def _await(self, work: Awaitable[R], what: str, promise: Promise = "progress") -> R:
        task = asyncio.ensure_future(work)
        try:
            await self._until(task.done, what, promise)
            return task.result()
        finally:
            task.cancel()

    async def _until(
        self, condition: Callable[[], bool], what: str, promise: Promise = "progress"
    ) -> None:
        """Meanwhile keep a host running. Slow is not stuck, so only silence counts as time."""
        killer = self._killer
        first = seen = killer.committed.total()
        heard_at = time.monotonic()
        while True:
            self._require_sound()
            if not killer.has_host:
                killer.start_host()
            if condition():
                return
            if killer.committed.total() > seen:
                seen, heard_at = killer.committed.total(), time.monotonic()
            if time.monotonic() - heard_at > self._terms.patience_s or seen - first > MOST_COMMITS:
                raise _BrokenError(Fault(promise, f"It waited in vain for {what}."))
            await asyncio.sleep(POLL_SECONDS)

    def _require_sound(self) -> None:
        if dead := self._killer.died_unasked:
            raise _BrokenError(Fault("progress", f"The {dead[0]} died, and was not killed."))
        for task in self._work:
            if task.done() and (error := task.exception()):
                if not isinstance(error, AgconError):
                    raise error
                raise _BrokenError(Fault("progress", str(error)))

    def _in_flight(self) -> InFlight:
        """As seen from outside agcon: a command that has had its effect, and an open stream."""
        pids = [int(line.details[1]) for line in self._ledger.lines() if line.word == RAN]
        return InFlight(any(map(_lives, pids[-20:])), bool(self._model.streaming))


def _lives(pid: int) -> bool:
    with contextlib.suppress(psutil.NoSuchProcess):
        return is_alive(psutil.Process(pid))
    return False
