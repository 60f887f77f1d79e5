"""The part of a conversation's timeline that the operator is near, kept live."""

import asyncio
from collections.abc import Callable

from agcon.model import events as ev
from agcon.model.base import ConversationId
from agcon.model.errors import HostUnreachableError
from agcon.model.timeline import Timeline
from agcon.protocol import commands as c
from agcon.protocol.frames import Appended
from agcon.protocol.keeping import Hit, Search
from agcon.protocol.results import Page
from agcon.ui.state.fresh import Fresh
from agcon.ui.state.link import PATIENCE_SECONDS, Link

PAGE_ENTRIES = 200
MOST_ENTRIES = 5 * PAGE_ENTRIES

_COUNTED = (ev.MessageDelivered, ev.TextStarted, ev.ToolProposed)


class Reading:
    def __init__(
        self, link: Link, conversation: ConversationId, on_change: Callable[[], None]
    ) -> None:
        self.timeline = Timeline()
        self.more_before = self.more_after = False
        self.arrived = 0
        """A running count of new entries and lines, for telling what was not seen."""
        self.pages = Fresh(self._fetch, on_change)
        self._link, self._id = link, conversation
        self._start: Timeline | None = None
        """The first page of a long conversation, so that a jump to it waits for nothing."""
        self._focus: int | None = None
        self._goals: list[int | None] = []
        self.followed = asyncio.Event()
        self._settled = asyncio.Event()
        self._meanwhile: list[ev.Record] | None = None

    @property
    def is_settled(self) -> bool:
        """Whether the timeline holds the part that was last asked for."""
        return self._settled.is_set()

    def restart(self) -> None:
        """Begin again where the operator is. Text that was only sent live may be gone."""
        self.followed.clear()
        self._start = None
        self.go_to(self._goals[-1] if self._goals else self._focus)

    def go_to(self, position: int | None) -> None:
        """Fetch the entries around a position, or the newest."""
        if position == 0 and self._start and self.is_settled and self._meanwhile is None:
            self.timeline, self._focus = Timeline(self._start.entries), 0
            self.more_before, self.more_after = False, True
            return
        self._goals = [position]
        self._settled.clear()
        self.pages.hurry()

    async def reach(self, position: int) -> None:
        """As `go_to`, and return once they are here."""
        self.go_to(position)
        try:
            async with asyncio.timeout(PATIENCE_SECONDS):
                await self._settled.wait()
        except TimeoutError:
            raise HostUnreachableError(self.pages.problem or "The host does not answer.") from None

    async def find(self, text: str, beyond: int | None, *, forward: bool) -> Hit | None:
        """The nearest stored entry that holds a text, from a position or else from the edge."""
        query = Search(text=text, conversation=self._id, position=beyond, forward=forward, limit=1)
        return next(iter((await self._link.call(query)).hits), None)

    def looking_at(self, position: int | None) -> None:
        self._focus = position
        if self._lacks_older() or self._lacks_newer():
            self.pages.hurry()

    def receive(self, frame: Appended) -> None:
        for record in frame.records:
            event = record.event
            if isinstance(event, ev.TextAppended) and not frame.stored:
                self.arrived += event.text.count("\n")
            elif isinstance(event, _COUNTED) and frame.stored:
                self.arrived += 1
            self._apply(record)
        if self._meanwhile is not None:
            self._meanwhile += frame.records
        elif len(self.timeline.entries) > MOST_ENTRIES:
            self._trim()

    async def _fetch(self) -> None:
        """What arrives during a fetch may be newer than the page, so it is applied again."""
        self._meanwhile = []
        try:
            if not self.followed.is_set():
                await self._link.call(c.Follow(conversation=self._id))
                self.followed.set()
            if goals := self._goals:
                await self._load(goals[0])
                goals.clear()
            elif self._lacks_older():
                page = await self._page(self.timeline.entries[0].position, forward=False)
                self.timeline.add(page.entries)
                self.more_before = page.more
            elif self._lacks_newer():
                page = await self._page(self.timeline.entries[-1].position, forward=True)
                self.timeline.add(page.entries)
                self.more_after = page.more
            elif self._lacks_start():
                page = await self._page(None, forward=True)
                self._start = Timeline(page.entries) if self.followed.is_set() else None
            for record in self._meanwhile:
                self._apply(record)
        finally:
            self._meanwhile = None
        if not self._goals:
            self._settled.set()
        if self._lacks_start():
            self.pages.touch()
        if len(self.timeline.entries) > MOST_ENTRIES:
            self._trim()

    async def _load(self, position: int | None) -> None:
        before = after = Page(entries=(), more=False)
        if position != 0:
            before = await self._page(position, forward=False)
        if position is not None:
            after = await self._page(position - 1, forward=True)
        self.timeline, self._focus = Timeline([*before.entries, *after.entries]), position
        self.more_before, self.more_after = before.more, after.more

    async def _page(self, position: int | None, *, forward: bool) -> Page:
        return await self._link.call(
            c.ReadPage(
                conversation=self._id, position=position, forward=forward, limit=PAGE_ENTRIES
            )
        )

    def _apply(self, record: ev.Record) -> None:
        opens = isinstance(record.event, ev.Opening)
        if not (opens and self.more_after):
            self.timeline.apply(record)
        if self._start and not opens:
            self._start.apply(record)

    def _index(self) -> int:
        entries = self.timeline.entries
        return len(entries) if self._focus is None else self.timeline.index_of(self._focus)

    def _lacks_older(self) -> bool:
        return self.more_before and self._index() < PAGE_ENTRIES // 2

    def _lacks_newer(self) -> bool:
        return self.more_after and len(self.timeline.entries) - self._index() < PAGE_ENTRIES

    def _lacks_start(self) -> bool:
        return self.more_before and self._start is None

    def _trim(self) -> None:
        start, stop = max(self._index() - 2 * PAGE_ENTRIES, 0), self._index() + 2 * PAGE_ENTRIES
        if start > 0 and not self.more_before:
            self._start = Timeline(self.timeline.entries[:PAGE_ENTRIES])
        self.more_before |= start > 0
        self.more_after |= stop < len(self.timeline.entries)
        self.timeline.keep(slice(start, stop))
