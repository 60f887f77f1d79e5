"""Search, on a thread of its own. Neither a commit nor the host's start ever waits for it."""

import asyncio
import contextlib
import logging
import sqlite3
from collections.abc import Callable, Sequence
from sqlite3 import Connection
from typing import Concatenate, ParamSpec, TypeVar

from agcon.home import Home
from agcon.host.recording.journal import Journal
from agcon.model import events as ev
from agcon.model.base import ConversationId
from agcon.model.errors import StoreError
from agcon.protocol.keeping import Hit, Hits, Role, Search
from agcon.store.database import Database
from agcon.store.search import finding, index
from agcon.store.trouble import MendableError, failure, is_damage

P = ParamSpec("P")
R = TypeVar("R")

REST_FACTOR = 4
"""Unasked, it rests this many times as long as it works."""

log = logging.getLogger(__name__)


class Searcher:
    def __init__(self, home: Home, journal: Journal) -> None:
        self._journal, self._path = journal, home.data_dir / "search.sqlite"
        self._log = Database(home.database)
        self._index: Connection | None = None
        """Used on the thread of `_log` only."""
        self._reached = 0
        self._works = True
        self._may_discard = True
        """Once. If the damage comes back, it is the log's."""

    async def search(self, command: Search, head: int) -> Hits:
        """Everything up to `head` is on disk, and will be searched."""
        question = finding.Question(
            command.text, command.conversation, command.position, command.forward, command.limit + 1
        )
        clock, patience = asyncio.get_running_loop().time, command.patience_s
        began = clock()
        while True:
            try:
                while (reached := await self._advance()) < head:
                    if patience is not None and clock() - began >= patience:
                        return Hits(hits=(), more=True, indexed=reached / head)
                found = await self._run(finding.find, question)
            except _DiscardedError:
                continue
            hits = tuple(map(_hit, found[: command.limit]))
            return Hits(hits=hits, more=len(found) > command.limit)

    async def forget(self, conversations: Sequence[ConversationId]) -> None:
        def work(db: Connection, _: Connection) -> None:
            index.forget(db, conversations)

        if await self._log.run(lambda _: self._path.exists()):
            with contextlib.suppress(_DiscardedError):
                await self._run(work)

    async def catch_up_gently(self) -> None:
        """So that a search seldom has much to wait for."""
        clock, head = asyncio.get_running_loop().time, self._journal.head
        try:
            await self._journal.flushed()
            while self._works and self._reached < head:
                began = clock()
                with contextlib.suppress(_DiscardedError):
                    await self._advance()
                await asyncio.sleep((clock() - began) * REST_FACTOR)
        except MendableError:
            pass  # The next round tries again, and a search says what is wrong.
        except StoreError as error:
            self._works = False
            log.warning("From now on only a search updates the search index. %s", error)

    async def close(self) -> None:
        if self._index:
            await self._log.run(lambda _: self._close_index())
        await self._log.close()

    async def _advance(self) -> int:
        self._reached = await self._run(index.advance)
        return self._reached

    async def _run(
        self,
        work: Callable[Concatenate[Connection, Connection, P], R],
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> R:
        def on_thread(events: Connection) -> R:
            try:
                return work(self._opened(events), events, *args, **kwargs)
            except (sqlite3.DatabaseError, OSError) as error:
                if not (is_damage(error) and self._may_discard):
                    raise failure("search with", self._path, error) from error
            self._may_discard = False
            self._discard()
            raise _DiscardedError

        return await self._log.run(on_thread)

    def _opened(self, events: Connection) -> Connection:
        if self._index is None or not self._path.exists():
            was_open = self._index is not None
            self._close_index()
            self._index = index.connect(self._path)
            if not index.is_of(self._index, events):
                self._discard()
                self._index = index.connect(self._path)
            if was_open:
                raise _DiscardedError
        return self._index

    def _discard(self) -> None:
        self._close_index()
        index.discard(self._path)

    def _close_index(self) -> None:
        if self._index:
            self._index.close()
        self._index, self._reached = None, 0


class _DiscardedError(Exception):
    """The index was damaged or removed, and is empty now."""


def _hit(found: finding.Found) -> Hit:
    record = found.opening
    return Hit(
        conversation=record.conversation,
        title=found.title,
        entry=found.entry,
        position=record.seq,
        at=record.at,
        role=_role(record.event),
        agent=record.agent,
        **found.line._asdict(),
    )


def _role(opening: ev.Event) -> Role:
    match opening:
        case ev.MessageDelivered():
            return opening.origin
        case ev.TextStarted():
            return "agent" if opening.channel == "text" else "reasoning"
        case ev.ToolProposed():
            return "tool"
        case ev.Noted():
            return "note"
    return "title"
