"""Deleting conversations, and sweeping away all that held their text."""

import asyncio
import logging
import time
from collections.abc import Container, Sequence
from pathlib import Path

from agcon.home import Home
from agcon.host.acting import filing
from agcon.host.keeping import leftovers
from agcon.host.keeping.searching import Searcher
from agcon.host.recording.feed import Feed
from agcon.host.recording.journal import Journal, Live
from agcon.host.workspace.indexes import Indexes
from agcon.model.base import ConversationId
from agcon.model.errors import ConflictError, NotFoundError, StoreError
from agcon.protocol.keeping import Delete, Doomed, Prune, Removal
from agcon.store import graves, pages, snapshots
from agcon.store.database import Database

BURIED_AT_ONCE = 200
READER_WAIT_SECONDS = 30
CUT_MILLISECONDS, CUT_PAUSE_SECONDS = 100, 0.4

log = logging.getLogger(__name__)


class Deleter:
    def __init__(
        self, home: Home, journal: Journal, feed: Feed, searcher: Searcher, indexes: Indexes
    ) -> None:
        self._home, self._journal, self._feed = home, journal, feed
        self._searcher, self._indexes = searcher, indexes
        self._sweeping = asyncio.Lock()

    async def delete(self, command: Delete) -> Removal:
        live = await self._journal.load(command.conversation)
        async with live.household.lock:
            live.require_present()
            filing.require_ended_root(live, "delete")
            if (followed := live.state.followed) and followed.standing == "live":
                raise ConflictError(f"Conversation {live.id} is being followed while it runs.")
            if not command.dry_run:
                await self._bury([live])
        if not command.dry_run:
            await self.sweep(live.household.members)
        return Removal(conversations=(_doomed(live),), dry_run=command.dry_run)

    async def prune(self, command: Prune) -> Removal:
        before = time.time() - command.older_than_s
        await self._journal.flushed()
        old = await self._journal.reader.run(
            snapshots.untouched, before, archived_only=command.archived_only
        )
        if command.only is not None:
            confirmed = set(command.only)
            old = [one for one in old if one[0] in confirmed]
        doomed = [Doomed(id=name, title=title, updated_at=at) for name, title, at in old]
        if command.dry_run:
            return Removal(conversations=tuple(doomed), dry_run=True)
        gone: list[Doomed] = []
        buried: set[ConversationId] = set()
        for start in range(0, len(doomed), BURIED_AT_ONCE):
            loaded = [await self._if_there(one.id) for one in doomed[start:][:BURIED_AT_ONCE]]
            still = [live for live in loaded if live and _is_prunable(live, before, command)]
            await self._bury(still)
            gone += map(_doomed, still)
            buried.update(member for live in still for member in live.household.members)
        await self.sweep(buried)
        return Removal(conversations=tuple(gone), dry_run=False)

    async def sweep(self, asked: Container[ConversationId] = ()) -> None:
        """Every step can be repeated, so after a crash the next host just sweeps again.

        A file that will not go holds up nothing else, and is an error only to whoever `asked`.
        """
        async with self._sweeping:
            if not (due := sorted(self._journal.departing)):
                return
            try:
                stuck = await self._sweep(due)
            except (StoreError, OSError) as error:
                raise _unfinished(str(error)) from error
            self._journal.departing.difference_update(one for one in due if one not in stuck)
        for conversation, failure in stuck.items():
            words = f"Cannot remove {failure.filename}: {failure.strerror}."
            if conversation in asked:
                raise _unfinished(words)
            log.warning(
                "Conversation %s is deleted, but not all its files. %s", conversation, words
            )

    async def sweep_unasked(self) -> None:
        try:
            await self.sweep()
        except StoreError as error:
            log.warning("Could not finish with a deleted conversation. %s", error)

    async def _bury(self, roots: Sequence[Live]) -> None:
        await self._journal.bury([root.household for root in roots])
        self._feed.deleted([member.state for root in roots for member in root.descendants()])

    async def _sweep(self, due: list[ConversationId]) -> dict[ConversationId, OSError]:
        journal = self._journal
        await journal.flushed()  # A fork that was made just in time has to be seen.
        unfinished = await journal.reader.run(graves.unfinished)
        # An import that is under way has a grave too, and an old id may have been taken again.
        alive = await journal.reader.run(graves.exist, [one.conversation for one in unfinished])
        wanted = set(due)
        ours = [
            one
            for one in unfinished
            if one.conversation in wanted
            or (one.state == "heirlooms" and one.conversation not in alive)
        ]
        while await journal.writer.run(graves.purge, due):
            pass
        await self._searcher.forget(due)
        in_use = await self._paths_in_use()
        left = await asyncio.to_thread(
            leftovers.remove, self._home, [one.conversation for one in ours], in_use
        )
        executions = [execution for one in ours for execution in one.executions]
        await self._indexes.forget(
            await journal.reader.run(graves.unshared, executions),
            [Path(one.workspace) for one in ours if one.workspace],
            left.removed,
        )
        await journal.writer.run(graves.scrub, due)
        await self._cut_wal()
        done = [one.conversation for one in ours if one.conversation not in left.stuck]
        await journal.writer.run(graves.close, done, left.heirlooms)
        return left.stuck

    async def _paths_in_use(self) -> list[str]:
        """It reads every conversation, which lists and answers are not to wait behind."""
        reader = Database(self._home.database)
        try:
            return await reader.run(graves.paths_in_use, str(self._home.data_dir.resolve()))
        finally:
            await reader.close()

    async def _cut_wal(self) -> None:
        """In short tries, so that commits go on while a backup or the like reads the log."""
        deadline = time.monotonic() + READER_WAIT_SECONDS
        while not await self._journal.writer.run(pages.cut_wal, CUT_MILLISECONDS):
            if time.monotonic() > deadline:
                raise StoreError(f"Another program is reading {self._home.database}.")
            await asyncio.sleep(CUT_PAUSE_SECONDS)

    async def _if_there(self, conversation: ConversationId) -> Live | None:
        try:
            return await self._journal.load(conversation)
        except NotFoundError:
            return None


def _unfinished(reason: str) -> StoreError:
    return StoreError(
        f"It is deleted, but some of its text is still on disk. {reason} "
        "The next deletion, or the host's next start, tries again."
    )


def _is_prunable(live: Live, before: float, command: Prune) -> bool:
    """Checked in memory, with no `await` between this and the deletion."""
    household = live.household
    if household.deleted or household.lock.locked():
        return False
    members = household.members.values()
    if any(one.in_progress or one.items or one.updated_at > before for one in members):
        return False
    return live.state.archived or not command.archived_only


def _doomed(live: Live) -> Doomed:
    return Doomed(id=live.id, title=live.state.title, updated_at=live.summary().updated_at)
