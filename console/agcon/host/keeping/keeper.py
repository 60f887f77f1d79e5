"""Searching, summing up, deleting and taking in stored conversations, and the upkeep behind it."""

import asyncio

from agcon.home import Home
from agcon.host.agents.roster import Roster
from agcon.host.keeping import digests
from agcon.host.keeping.arrivals.storing import Arrivals
from agcon.host.keeping.deleting import Deleter
from agcon.host.keeping.searching import Searcher
from agcon.host.recording.feed import Feed
from agcon.host.recording.journal import Caller, Journal
from agcon.host.work.runs import Runs
from agcon.host.workspace.workspaces import Workspaces
from agcon.model.base import Frozen
from agcon.protocol.commands import KeepingCommand
from agcon.protocol.keeping import Delete, Hits, Prune, ReadDigest, Removal, Search, Upload
from agcon.protocol.results import Done

UPKEEP_SECONDS = 10


class Keeper:
    def __init__(
        self,
        home: Home,
        journal: Journal,
        roster: Roster,
        runs: Runs,
        workspaces: Workspaces,
        feed: Feed,
    ) -> None:
        self._journal, self._runs, self._indexes = journal, runs, workspaces.indexes
        self._searcher = Searcher(home, journal)
        self._deleter = Deleter(home, journal, feed, self._searcher, self._indexes)
        self.arrivals = Arrivals(home, journal, roster, workspaces, self._deleter)
        self._upkeep: asyncio.Task[None] | None = None
        self._removals: set[asyncio.Task[Removal]] = set()

    def begin(self) -> None:
        self._upkeep = asyncio.create_task(self._keep_up())

    async def close(self) -> None:
        await asyncio.gather(*self._removals, return_exceptions=True)
        if self._upkeep:
            self._upkeep.cancel()
            await asyncio.wait([self._upkeep])
        self.arrivals.uploads.drop(0)
        await self._searcher.close()

    async def answer(self, command: KeepingCommand, caller: Caller) -> Frozen:
        match command:
            case Search():
                return await self._search(command)
            case ReadDigest():
                return await digests.read(self._journal, self._indexes, command)
            case Upload():
                await self.arrivals.uploads.add(command)
                return Done()
        return await self._remove(command)

    async def _search(self, command: Search) -> Hits:
        if command.conversation is not None:
            await self._journal.load(command.conversation)
        for live in self._runs.all():
            if command.conversation in (None, live.id) and (turn := self._runs.turn(live.id)):
                turn.text.save()
        head = self._journal.head
        await self._journal.flushed()
        return await self._searcher.search(command, head)

    async def _remove(self, command: Delete | Prune) -> Removal:
        """Once begun, it is finished even if its client goes away."""
        deleter = self._deleter
        work = deleter.delete(command) if isinstance(command, Delete) else deleter.prune(command)
        self._removals.add(task := asyncio.create_task(work))
        task.add_done_callback(self._removals.discard)
        return await asyncio.shield(task)

    async def _keep_up(self) -> None:
        await self._deleter.sweep_unasked()
        while True:
            await asyncio.sleep(UPKEEP_SECONDS)
            self.arrivals.uploads.drop()
            await self._searcher.catch_up_gently()
