"""The host's parts, put together, and its life from recovery to exit."""

import asyncio
import contextlib
import functools
import os
import time
from collections.abc import Sequence

from agcon import __version__
from agcon.config.schema import HostKeys
from agcon.home import Home
from agcon.host.acting.decisions import Decisions
from agcon.host.acting.operations import Operations
from agcon.host.adopting.elsewhere import Elsewhere
from agcon.host.adopting.imports import Imports
from agcon.host.agents import abilities, secrecy, tasks
from agcon.host.agents.roster import Roster
from agcon.host.commands import prefixes
from agcon.host.commands.changes import Changes
from agcon.host.commands.queries import Queries
from agcon.host.commands.setup import Setup
from agcon.host.commands.spending import Accounts
from agcon.host.keeping.keeper import Keeper
from agcon.host.notifying.notifier import Notifier
from agcon.host.recording.clock_watch import ClockWatch
from agcon.host.recording.feed import Feed
from agcon.host.recording.journal import Journal, Live
from agcon.host.recording.today import Today
from agcon.host.tracing.collector import Collector
from agcon.host.tracing.traces import Traces
from agcon.host.work.executions import Executions
from agcon.host.work.recovery import recover
from agcon.host.workspace.workspaces import Workspaces
from agcon.model.base import Environment, new_entry_id
from agcon.model.errors import AgconError, ConflictError, HeldError, HostUnreachableError
from agcon.model.events import Record
from agcon.model.summary import Summary
from agcon.model.text import counted
from agcon.protocol import commands as c
from agcon.protocol.frames import Welcome
from agcon.protocol.hosting import HostingCommand
from agcon.protocol.keeping import Delete, Prune
from agcon.protocol.results import HostStatus
from agcon.protocol.setup import SetupCommand
from agcon.runtimes.tools.mcp import folders
from agcon.store.schema import FORMAT

IDLE_CHECK_SECONDS = 0.5
TICK_SECONDS = 1.0


class Service:
    def __init__(self, home: Home) -> None:
        self.home = home
        self.welcome = Welcome(version=__version__, pid=os.getpid(), instance=new_entry_id())
        self._roster = Roster(home)
        today = Today(lambda: self._roster.file.keys().host)
        self.feed = Feed(today, self._roster.file.edition)
        self.journal = Journal(home.database, self._stored, today)
        workspaces = Workspaces(home, self._roster)
        self._executions = executions = Executions(home, self._roster, self.feed, workspaces)
        self._clock = ClockWatch(self.journal, executions.runs.all)
        self.journal.before_commit = self._clock.before_commit
        self.journal.outage.before_end = self._clock.before_outage_ends
        operations = Operations(self._roster, executions, workspaces)
        decisions = Decisions(self._roster, executions, operations)
        imports = Imports(home, self._roster, executions, workspaces)
        self.elsewhere = Elsewhere(
            home, self.journal, self._roster, executions, workspaces, self.feed
        )
        self.keeper = Keeper(
            home, self.journal, self._roster, executions.runs, workspaces, self.feed
        )
        self.changes = Changes(
            self.journal,
            self._roster,
            operations,
            decisions,
            imports,
            self.elsewhere,
            self.keeper.arrivals,
        )
        self.queries = Queries(self.journal, self._roster, executions, workspaces, self.feed)
        self.describe = functools.partial(abilities.describe, home, self._roster)
        self.tasks = functools.partial(tasks.answer, self._roster)
        self.traces = Traces(home.database, self._roster)
        self.accounts = Accounts(home.database, self.journal, self._roster)
        self._collector = Collector(self._roster.file, self.journal, self.traces)
        self._notifier = Notifier(self._roster.file, self.journal, self.feed)
        self.setup = Setup(home, self._roster, self._notifier, self.feed)
        self.workspaces = workspaces
        self.clients = 0
        self.draining = False
        self.told_to_stop = asyncio.Event()
        self._started_at, self._used_at = time.time(), time.monotonic()

    def notice(self, environment: Environment) -> None:
        secrecy.notice(self._roster, environment)

    def settings_problem(self) -> str | None:
        return self._roster.file.problem()

    async def recover(self) -> None:
        secrecy.mask_the_log()
        await self._notifier.begin()
        await recover(self.journal, self._roster, self._executions)
        self.journal.outage.allow(self._notifier.log_failed)
        self.keeper.begin()

    def answering(self, command: c.Command) -> contextlib.AbstractAsyncContextManager[None]:
        if isinstance(command, HostingCommand | SetupCommand):  # Checks, which may be slow.
            return contextlib.nullcontext()

        def error(problem: str) -> AgconError:
            removes = isinstance(command, Delete | Prune) and not command.dry_run
            if removes or isinstance(command, c.Change):
                return HeldError(
                    f"{problem} What you asked for is among that work, so do not ask again."
                )
            if running := ", ".join(live.id for live in self._executions.runs.all()):
                problem += f" `agcon stop` still ends the commands of: {running}."
            return HostUnreachableError(problem)

        return self.journal.outage.answering(error)

    async def in_full(self, command: c.Command) -> c.Command:
        return await prefixes.in_full(self.journal, command)

    def status(self) -> HostStatus:
        return HostStatus(
            pid=os.getpid(),
            version=__version__,
            started_at=self._started_at,
            running=len(self._executions.runs),
            clients=self.clients,
            draining=self.draining,
            socket=str(self.home.socket),
            data_dir=str(self.home.data_dir),
            log_format=FORMAT,
            store_problem=self.journal.outage.problem,
            otlp_problem=self._collector.problem,
            notify_problem=self._notifier.problem,
            settings_problem=self.settings_problem(),
        )

    def require_open_for(self, change: c.Change) -> None:
        """A draining host lets running work be steered, answered and stopped, and no more."""
        takes_on_work = isinstance(change, c.Start | c.Resume | c.Handoff) or (
            isinstance(change, c.Send) and not self._executions.runs.turn(change.conversation)
        )
        if self.told_to_stop.is_set() or (self.draining and takes_on_work):
            raise ConflictError("The host is stopping. Try again once it has.")
        # A stop ends commands before it writes, and one of them may be what fills the disk.
        if (problem := self.journal.outage.problem) and not isinstance(change, c.Stop):
            raise HostUnreachableError(f"{problem} Meanwhile the host takes no change but a stop.")

    def shut_down(self, command: c.Shutdown) -> None:
        running = len(self._executions.runs)
        if (problem := self.journal.outage.problem) and command.mode != "force":
            raise ConflictError(f"{problem} Add --force to lose what has not been written.")
        if running and command.mode == "idle":
            raise ConflictError(
                f"The host has {counted(running, 'execution')} in progress. Add --drain to let "
                "work finish first, or --force to leave it pending."
            )
        self.draining = True
        if not running or command.mode == "force":
            self.told_to_stop.set()

    async def until_unneeded(self, *, exits_when_idle: bool) -> None:
        """Return once it has drained, or has been idle and unwatched for long enough."""
        await asyncio.to_thread(folders.sweep)
        while True:
            is_ending = self.draining or not self.clients
            await asyncio.sleep(IDLE_CHECK_SECONDS if is_ending else TICK_SECONDS)
            await self._clock.look()
            self.feed.tick()
            if self.journal.outage.problem:
                self.used()
                continue
            runs = self._executions.runs.all()
            if self.draining and not any(live.state.phase == "running" for live in runs):
                self.told_to_stop.set()
            if self.clients or runs:
                self.used()
            elif self._notifier.is_busy:
                continue
            elif exits_when_idle and time.monotonic() - self._used_at > self._idle_seconds():
                return

    def used(self) -> None:
        self._used_at = time.monotonic()

    async def wind_down(self) -> None:
        """Let go of running work, for the next host to reattach to or to mark pending."""
        self.journal.outage.give_up()
        await self.changes.finish()
        await self.keeper.close()
        await self.elsewhere.mirrors.close()
        while running := self._executions.runs.all():
            await asyncio.gather(*(self._let_go(live) for live in running))
        await asyncio.gather(self._roster.runtimes.close(), self._roster.resolver.close())
        await self.workspaces.close()
        await self.journal.flushed()
        await asyncio.gather(self._collector.close(), self._notifier.close())
        await self.traces.reader.close()
        await self.accounts.reader.close()

    def _stored(self, records: Sequence[Record], roots: Sequence[Summary]) -> None:
        self.feed.stored(records, roots)
        self._collector.stored(records, roots)
        self._notifier.stored(roots)

    async def _let_go(self, live: Live) -> None:
        async with live.household.lock:
            await self._executions.runs.halt(live, stopping=False)

    def _idle_seconds(self) -> float:
        with contextlib.suppress(AgconError):
            return self._roster.file.read({}).host.idle_exit_s
        return HostKeys().idle_exit_s
