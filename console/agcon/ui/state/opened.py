"""All that the panes show of one conversation."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from agcon.model.base import ConversationId, EntryId
from agcon.model.spending import Grouping
from agcon.protocol import files as f
from agcon.protocol.spending import ReadSpending, ReportUsage, Spending, UsageReport
from agcon.protocol.traces import ReadTrace
from agcon.ui.state.browsing import Browsing
from agcon.ui.state.fresh import Fresh
from agcon.ui.state.link import Link
from agcon.ui.state.outline import Outline
from agcon.ui.state.reading import Reading

REPORT_ROWS = 200
NEWEST_SPANS = 300


@dataclass(frozen=True, eq=False)
class Selection:
    """A call and files that belong together. Choosing one in any pane selects it in the others."""

    chosen_in: str
    entry: EntryId | None = None
    paths: tuple[str, ...] = ()


class Opened:
    def __init__(
        self, link: Link, conversation: ConversationId, on_change: Callable[[], None]
    ) -> None:
        self.id = conversation
        self.unread_after: int | None = None
        """The last record that was seen before this visit, if later ones have come."""
        self.reading = Reading(link, conversation, on_change)
        self.browsing = Browsing(link, conversation, self.reading.followed, on_change)
        self.outline = Outline()
        self.grouping: Grouping = "agent"
        self.whole_host = False
        """Whether the usage report covers every conversation."""
        self.trace = Fresh(self._read_trace, on_change)
        self.spending = Fresh(self._read_spending, on_change)
        self.report = Fresh(self._report_usage, on_change)
        self.selection = Fresh(self._complete_selection, on_change)
        self._link = link
        self._chosen = Selection("")
        self._cursor = self._trace_cursor = 0
        self._wants_whole_trace = False

    async def keep(self) -> None:
        self.restart()
        feeds: list[Fresh[Any]] = [self.reading.pages, self.selection, *self._figures()]
        async with asyncio.TaskGroup() as tasks:
            for feed in feeds:
                tasks.create_task(feed.keep())

    def restart(self) -> None:
        self.reading.restart()
        for feed in self._figures():
            feed.hurry()

    def reached(self, cursor: int) -> None:
        """The conversation, or a child of it, has records up to here."""
        if cursor != self._cursor:
            self._cursor = cursor
            for feed in (self.trace, self.spending, self.report):
                feed.touch()

    def want_whole_trace(self) -> None:
        if not self._wants_whole_trace:
            self._wants_whole_trace = True
            self.trace.hurry()

    def select(self, chosen: Selection) -> None:
        self._chosen = chosen
        self.selection.hurry()

    def _figures(self) -> list[Fresh[Any]]:
        return [self.browsing.listing, self.trace, self.spending, self.report]

    async def _read_trace(self) -> Outline:
        """Only its end shows until the operator turns to it, so only that is held."""
        outline, whole = self.outline, self._wants_whole_trace
        cursor, newest, more = self._trace_cursor, None if whole else NEWEST_SPANS, True
        if whole and not outline.is_whole:
            outline, cursor = Outline(), 0
        while more:
            page = await self._link.call(
                ReadTrace(conversation=self.id, after=cursor, newest=newest)
            )
            outline.put(page.spans)
            outline.is_whole &= not page.earlier
            if newest and len(outline.spans) > 2 * newest:
                outline = outline.newest(newest)
            cursor, more = page.cursor, page.more
        if outline.is_whole and outline is not self.outline:
            self.selection.hurry()
        self.outline, self._trace_cursor = outline, cursor
        return outline

    async def _read_spending(self) -> Spending:
        return await self._link.call(ReadSpending(conversation=self.id))

    async def _report_usage(self) -> UsageReport:
        subject = None if self.whole_host else self.id
        return await self._link.call(
            ReportUsage(conversation=subject, by=self.grouping, limit=REPORT_ROWS)
        )

    async def _complete_selection(self) -> Selection:
        chosen = self._chosen
        if chosen.paths:
            query = f.ListFileCalls(
                conversation=self.id, path=chosen.paths[0], turn=self.browsing.turn
            )
            calls = (await self._link.call(query)).calls
            return Selection(chosen.chosen_in, calls[-1].call if calls else None, chosen.paths)
        span = self.outline.spans.get(chosen.entry) if chosen.entry else None
        if span is None or span.kind != "tool" or span.inherited:
            return chosen
        found = await self._link.call(f.ListCallFiles(conversation=span.conversation, call=span.id))
        return Selection(chosen.chosen_in, chosen.entry, found.paths)
