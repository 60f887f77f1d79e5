"""Keeping a board true to its host."""

import math
from collections.abc import Callable, Sequence

from agcon.model.base import ConversationId
from agcon.model.errors import NotFoundError
from agcon.model.notices import Noticer
from agcon.model.summary import Summary
from agcon.protocol import commands as c
from agcon.protocol import frames, results
from agcon.ui.state.board import Board
from agcon.ui.state.fresh import Fresh
from agcon.ui.state.link import Link
from agcon.ui.state.seat import Seat

FIRST_CONVERSATIONS = 200


class Listing:
    def __init__(self, link: Link, seat: Seat, on_update: Callable[[], None]) -> None:
        self.board, self.noticer = Board(), Noticer(link.host)
        self.more = Fresh(self._list, seat.on_change)
        self._link, self._seat, self._on_update = link, seat, on_update
        self._recent, self._archived = FIRST_CONVERSATIONS, False
        self._has_listed = False
        self._missed_from = math.inf
        """While it catches up: by the host's clock, when the newest that it knew began."""

    def lengthen(self) -> None:
        if len(self.board.roots) >= self._recent:
            self._recent *= 2
            self.more.hurry()

    def include_archived(self) -> None:
        self._archived = True
        self.more.hurry()

    def put(self, summaries: Sequence[Summary], *, news: bool = True) -> None:
        notices = [
            notice
            for root in self.board.put(summaries)
            for notice in self.noticer.see(root, began_unseen=root.created_at > self._missed_from)
        ]
        if news and self._has_listed:
            self._seat.notices += notices
        self._on_update()

    def receive(self, frame: frames.Changed) -> None:
        self._note_today(frame)
        self.board.remove(frame.deleted)
        self._seat.deleted += ((self._link.host, gone) for gone in frame.deleted)
        self.put(frame.conversations)

    async def fetch(self, conversation: ConversationId) -> None:
        """One that is too old to be listed, with its family."""
        summary = await self._link.call(c.Show(conversation=conversation))
        while summary.parent:
            summary = await self._link.call(c.Show(conversation=summary.parent))
        self.put([summary], news=False)

    async def catch_up(self, shown: ConversationId | None) -> None:
        """What is no longer listed was deleted, or may have changed unseen."""
        board = self.board
        before = {root.id: root for root in board.roots}
        self._missed_from = board.roots[0].created_at if board.roots else 0
        await self._link.call(c.Watch())
        listed = await self._list()
        self._missed_from = math.inf
        gone = [key for key, root in before.items() if key not in listed and board.get(key) is root]
        kept = [key for key in gone if any(one.id == shown for one in before[key].family())]
        board.remove(key for key in gone if key not in kept)
        try:
            for key in kept:
                await self.fetch(key)
        except NotFoundError:
            board.remove(kept)
        self._has_listed = True
        self._on_update()

    async def _list(self) -> set[ConversationId]:
        query = c.ListConversations(recent=self._recent, archived=self._archived)
        listing = await self._link.call(query)
        self._note_today(listing)
        self.put(listing.conversations)
        return {root.id for root in listing.conversations}

    def _note_today(self, news: frames.Changed | results.Listing) -> None:
        self.board.today_usd, self.board.today_cap_usd = news.today_usd, news.today_cap_usd
        notices = self.noticer.see_day(news.today_usd, news.today_cap_usd)
        if self._has_listed:
            self._seat.notices += notices
