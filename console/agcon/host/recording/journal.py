"""The host's way into the log.

A commit takes effect in memory at once, so whoever checks a state and then commits, with no
`await` between, cannot race. Commits with no `await` between them also reach the disk together.
Nothing acts on a commit, and no client hears of it, before `flushed` says that it is there.
"""

import asyncio
import time
import weakref
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Self

from agcon.host.recording.abridging import LastText
from agcon.host.recording.outage import Outage
from agcon.host.recording.today import Today
from agcon.model.base import ConversationId, Environment, storable
from agcon.model.conversation import Conversation
from agcon.model.day_book import KEPT_SECONDS
from agcon.model.errors import ConflictError, NotFoundError, StoreError
from agcon.model.events import (
    ArchivedSet,
    ConversationCreated,
    Event,
    ExecutionResumed,
    ExecutionStarted,
    Imported,
    ItemOpened,
    Record,
    TextAppended,
)
from agcon.model.secrets import masked
from agcon.model.summary import Summary, descendants, lineage, summarise
from agcon.runtimes.secrets import known
from agcon.store import graves, ledger, log, snapshots, sums
from agcon.store.database import Database

OnStored = Callable[[Sequence[Record], Sequence[Summary]], None]

FLOOD_RECORDS = 64
FLOOD_SECONDS = 0.015
"""After a batch that large, the next gathers this long. Each rewrites many pages of an index."""

_UNARCHIVING = (ExecutionStarted, ExecutionResumed, ItemOpened)


@dataclass(frozen=True)
class Caller:
    """Whoever gave a command."""

    operator: str
    environment: Environment = field(repr=False)
    receipt: log.Receipt | None = None
    """Stored along with whatever the command commits."""


@dataclass(eq=False)
class Household:
    """A root conversation with its descendants, in memory for as long as anything uses one."""

    members: snapshots.Members = field(default_factory=dict)
    environment: Environment | None = field(default=None, repr=False)
    """Of the last caller who started or continued work here. It is never stored."""
    progress: dict[ConversationId, float] = field(default_factory=dict)
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    """Held by every change that has to wait for something before it commits."""
    deleted: bool = False
    last_text: LastText = field(default_factory=LastText)
    """The root's. A child's answer is its parent's result, so it is needed whole."""

    def summary(self) -> Summary:
        root = next(member for member in self.members.values() if member.parent is None)
        return summarise(root, self.members, self.progress)


@dataclass(frozen=True)
class Live:
    """A conversation in memory, as seen by one caller or by the host itself."""

    journal: "Journal"
    household: Household
    id: ConversationId
    caller: Caller | None = None

    @property
    def state(self) -> Conversation:
        return self.household.members[self.id]

    def require_present(self) -> None:
        """For whoever has waited since loading it."""
        if self.household.deleted:
            raise NotFoundError(f"Conversation {self.id} was deleted.")

    def commit(self, *events: Event) -> list[Record]:
        return [self.journal.append(self, event) for event in events]

    def summary(self) -> Summary:
        return summarise(self.state, self.household.members, self.household.progress)

    def relative(self, conversation: ConversationId) -> Self:
        return replace(self, id=conversation)

    def unattended(self) -> Self:
        """For what the host goes on to do by itself."""
        return replace(self, caller=None)

    def lineage(self) -> list[Self]:
        return [self.relative(one.id) for one in lineage(self.state, self.household.members)]

    def descendants(self) -> list[Self]:
        return [self.relative(one.id) for one in descendants(self.state, self.household.members)]

    def working_tree(self) -> list[Self]:
        """Itself, and the children that it waits for, and theirs."""
        children = (self.relative(child) for child in self.state.awaited_children)
        return [self, *(member for child in children for member in child.working_tree())]


class Journal:
    def __init__(self, path: Path, on_stored: OnStored, today: Today) -> None:
        self.today, self.outage = today, Outage()
        self.reader = Database(path)
        self.writer = Database(path)
        """For upkeep. Records go through commits."""
        self.departing: set[ConversationId] = set()
        """Deleted, and not yet swept away."""
        self.before_commit: Callable[[Live], None] = lambda _: None
        """It may commit something itself, which then comes first."""
        self._on_stored = on_stored
        self.head = 0
        """The `seq` of the last commit."""
        self._households: weakref.WeakValueDictionary[ConversationId, Household]
        self._households = weakref.WeakValueDictionary()
        self._batch = log.Batch()
        self._changed: dict[ConversationId, Household] = {}
        self._due = asyncio.Event()
        self._next_write: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._last_write: asyncio.Future[None] | None = None

    async def open(self) -> None:
        self.departing = await self.writer.run(graves.finish_purging)
        await self.writer.run(snapshots.refresh)
        await self.writer.run(ledger.refresh)
        self.head = await self.writer.run(log.head)
        self.today.book = await self.writer.run(sums.day_book, time.time() - KEPT_SECONDS)

    async def close(self) -> None:
        await self.reader.close()
        await self.writer.close()

    async def load(self, conversation: ConversationId, caller: Caller | None = None) -> Live:
        household = self._households.get(conversation)
        if household is None:
            # On the writer's thread, so that no write can slip in between reading and using.
            members = await self.writer.run(snapshots.family_of, conversation)
            if members is None:
                raise NotFoundError(f"There is no conversation '{conversation}'. See `agcon ls`.")
            household = self._households.get(conversation) or Household(members)
            self._households.update(dict.fromkeys(members, household))
        live = Live(self, household, conversation, caller)
        live.require_present()
        return live

    async def bury(self, households: Sequence[Household]) -> None:
        """Delete them. From the moment of the call, nothing can be committed to one."""
        members = [member for household in households for member in household.members.values()]
        for household in households:
            household.deleted = True
        try:
            await self.flushed()
            await self.writer.run(graves.bury, members)
        except StoreError:
            for household in households:
                household.deleted = False
            raise
        for member in members:
            self.departing.add(member.id)
            self._households.pop(member.id, None)

    def environment(self, conversation: ConversationId) -> Environment | None:
        household = self._households.get(conversation)
        return household.environment if household else None

    def create(
        self, live: Live, created: ConversationCreated, inherited: Iterable[Record] = ()
    ) -> None:
        """Begin a conversation, after the history that it inherits, if it is a fork."""
        if live.id in self.departing:
            raise ConflictError(f"Conversation {live.id} is still being deleted. Try again.")
        self.inherit(live, inherited)
        record = self._enqueue(live, created, agent=created.agent)
        live.household.members[live.id] = Conversation.created_by(record)
        self._households[live.id] = live.household

    def inherit(self, live: Live, records: Iterable[Record]) -> None:
        """Add history that changes no state."""
        live.require_present()
        for record in records:
            self._batch.records.append(self._placed(record, conversation=live.id, inherited=True))

    def admit(self, household: Household, record: Record) -> None:
        """Add a record of an export as it stands. It is seen once `Imported` is committed."""
        record = self._placed(record)
        if not record.inherited and (state := household.members.get(record.conversation)):
            clock = state.clock
            state.apply(record)
            self._batch.imported_stretches += state.clock.changes_since(clock)
        elif not record.inherited:
            household.members[record.conversation] = Conversation.created_by(record)
        self._batch.imported.append(record)

    def reveal(self, root: Live, marks: Sequence[Imported], claim: log.Receipt) -> None:
        """End an import, with a mark for each of the root's `descendants`."""
        for member, mark in zip(root.descendants(), marks, strict=True):
            member.commit(mark)
            self._households[member.id] = root.household
        self._batch.receipts.add(claim)

    def append(self, live: Live, event: Event) -> Record:
        self.before_commit(live)
        if isinstance(event, _UNARCHIVING):
            root = live.lineage()[-1]
            if root.state.archived:  # Neither work nor an open item is ever hidden.
                self.append(root, ArchivedSet(archived=False))
        state = live.state
        execution = state.execution.id if state.execution else None
        if isinstance(event, ExecutionStarted):
            execution = event.id
        elif state.parent is None:
            event = live.household.last_text.as_stored(event)
        record = self._enqueue(live, event, agent=state.agent, execution=execution)
        clock = state.clock
        state.apply(record)
        self.today.book.apply(record)
        if stretches := state.clock.changes_since(clock):
            self._batch.stretches += stretches
            self.today.book.work(stretches)
        return record

    @property
    def is_flushed(self) -> bool:
        return self._last_write is None or self._last_write.done()

    async def flushed(self) -> None:
        """Return once every commit so far is on disk. Raises `StoreError` if it never will be."""
        if self._last_write:
            await asyncio.shield(self._last_write)

    async def give_way(self) -> None:
        """Return after the reads and writes asked for so far. For a long fold, between steps."""
        await self.flushed()
        await self.reader.run(lambda _: None)

    async def write_forever(self) -> None:
        """Write batch after batch. If one fails for good, the host ends: memory is ahead."""
        while await self._due.wait():
            self._due.clear()
            batch, changed, written = self._batch, self._changed, self._next_write
            self._batch, self._changed = log.Batch(), {}
            self._next_write = asyncio.get_running_loop().create_future()
            try:
                for conversation, household in changed.items():
                    members = household.members
                    batch.snapshots.append(snapshots.Snapshot.of(members[conversation], members))
                summaries = [household.summary() for household in set(changed.values())]
                await self.outage.outlast(partial(self.writer.run, log.append, batch))
            except Exception as error:
                for write in (written, self._next_write):
                    write.set_exception(error)
                    write.exception()
                raise
            self._on_stored(batch.records, summaries)
            written.set_result(None)
            if len(batch.records) >= FLOOD_RECORDS:
                await asyncio.sleep(FLOOD_SECONDS)

    def _placed(self, record: Record, **changes: object) -> Record:
        self.head += 1
        self._last_write = self._next_write
        self._due.set()
        return record.model_copy(update={"seq": self.head, **changes})

    def _enqueue(self, live: Live, event: Event, **place: str | None) -> Record:
        live.require_present()
        caller = live.caller
        if not isinstance(event, TextAppended):  # Its stream has masked it, and counted on that.
            event = masked(event, known.mask())
        record = Record.model_validate(
            {
                "seq": self.head + 1,
                "conversation": live.id,
                "at": time.time(),
                "by": caller.operator if caller else None,
                "event": storable(event),
                **place,
            }
        )
        self.head += 1
        self._batch.records.append(record)
        if caller and caller.receipt:
            self._batch.receipts.add(caller.receipt)
        self._changed[live.id] = live.household
        self._last_write = self._next_write
        self._due.set()
        return record
