"""Telling clients what happens. Nothing here ever waits for a client."""

import asyncio
import contextlib
import datetime as dt
import time
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from typing import Protocol

from agcon.host.recording.abridging import abridged
from agcon.host.recording.today import Day, Today
from agcon.model.base import ConversationId, Frozen
from agcon.model.conversation import Conversation
from agcon.model.errors import NotFoundError
from agcon.model.events import ConversationDeleted, Record, TextAppended
from agcon.model.summary import Summary
from agcon.protocol.frames import Appended, Changed

SUMMARY_SECONDS = 0.05
FRAME_CHARACTERS = 2**18
"""Of streamed text. A client holds a frame several times over as it reads it."""


_DayNews = tuple[dt.date, Decimal, Decimal | None]


def _news(day: Day) -> _DayNews:
    return day.date, day.cost, day.caps.usd


def _framed(records: list[Record]) -> Iterator[tuple[Record, ...]]:
    start = characters = 0
    for stop, record in enumerate(records, 1):
        if type(event := record.event) is TextAppended:
            characters += len(event.text)
        if characters >= FRAME_CHARACTERS or stop == len(records):
            yield tuple(records[start:stop])
            start, characters = stop, 0


class Listener(Protocol):
    def push(self, frame: Frozen) -> None: ...

    async def acknowledge(self) -> bool:
        """Whether it may operate, and has taken all that was pushed to it."""


class Feed:
    def __init__(self, today: Today, settings_edition: Callable[[], int]) -> None:
        self._today, self._settings_edition = today, settings_edition
        self._edition_told = settings_edition()
        self._told: _DayNews | None = None
        self.watchers: set[Listener] = set()
        self.followers: dict[ConversationId, set[Callable[[Appended], None]]] = {}
        self._waiters: list[tuple[ConversationId, asyncio.Future[Summary]]] = []
        self._unsent: dict[ConversationId, Summary] = {}

    def stored(self, records: Sequence[Record], summaries: Sequence[Summary]) -> None:
        followed: dict[ConversationId, list[Record]] = {}
        for record in records:
            if record.conversation in self.followers:
                followed.setdefault(record.conversation, []).append(record)
        for conversation, its_records in followed.items():
            self._append(conversation, its_records, stored=True)
        for summary in summaries:
            self.changed(summary)
            self._wake_waiters(summary)

    def live(self, *records: Record) -> None:
        """Send something of one conversation ahead of the disk."""
        self._append(records[0].conversation, list(records), stored=False)

    def changed(self, summary: Summary) -> None:
        if not self.watchers:
            return
        if not self._unsent:
            asyncio.get_running_loop().call_later(SUMMARY_SECONDS, self._send_unsent)
        self._unsent[summary.id] = abridged(summary)

    def deleted(self, conversations: Sequence[Conversation]) -> None:
        event, now = ConversationDeleted(), time.time()
        for one in conversations:
            self._unsent.pop(one.id, None)
            self.live(Record(seq=0, conversation=one.id, at=now, agent=one.agent, event=event))
            self.followers.pop(one.id, None)
        gone = tuple(one.id for one in conversations)
        for conversation, future in self._waiters:
            if conversation in gone and not future.done():
                future.set_exception(NotFoundError(f"Conversation {conversation} was deleted."))
                future.exception()  # Its waiter may have its answer already, and never look.
        if gone:
            self._send_summaries(gone)

    def is_heeded(self, conversation: ConversationId) -> bool:
        """Whether any client follows it or waits for it."""
        return conversation in self.followers or any(conversation == w for w, _ in self._waiters)

    def tick(self) -> None:
        """Tell watchers if the day has turned or the settings were edited, which no record does."""
        before, self._edition_told = self._edition_told, self._settings_edition()
        if self._edition_told != before:
            self._send_summaries(settings_changed=True)
        elif self._told != _news(self._today.now()) and not self._unsent:
            self._send_summaries()

    async def reaches_an_operator(self) -> bool:
        """Whether a watcher who could act has all the news. One whose link has died has not."""
        self._send_unsent()
        return any(await asyncio.gather(*(one.acknowledge() for one in self.watchers)))

    def watch(self, watcher: Listener) -> None:
        self.tick()  # So that what watchers were last told is also what this one starts from.
        self.watchers.add(watcher)

    @contextlib.contextmanager
    def next_rest(self, conversation: ConversationId) -> Iterator[asyncio.Future[Summary]]:
        """A future for the next stored summary in which the conversation is at rest."""
        waiter = (conversation, asyncio.get_running_loop().create_future())
        self._waiters.append(waiter)
        try:
            yield waiter[1]
        finally:
            self._waiters.remove(waiter)

    def _wake_waiters(self, root: Summary) -> None:
        resting = {member.id: member for member in root.family() if member.at_rest}
        for conversation, future in self._waiters:
            if conversation in resting and not future.done():
                future.set_result(resting[conversation])

    def _append(self, conversation: ConversationId, records: list[Record], *, stored: bool) -> None:
        if followers := self.followers.get(conversation):
            for part in _framed(records):
                frame = Appended(conversation=conversation, records=part, stored=stored)
                for deliver in followers:
                    deliver(frame)

    def _send_unsent(self) -> None:
        if self._unsent:
            self._send_summaries()

    def _send_summaries(
        self, deleted: tuple[ConversationId, ...] = (), *, settings_changed: bool = False
    ) -> None:
        day = self._today.now()
        self._told = _news(day)
        summaries = tuple(self._unsent.values())
        frame = Changed(
            conversations=summaries,
            today_usd=day.cost,
            today_cap_usd=day.caps.usd,
            deleted=deleted,
            settings_changed=settings_changed,
        )
        self._unsent.clear()
        for watcher in self.watchers:
            watcher.push(frame)
