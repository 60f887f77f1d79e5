"""Every host that the console shows, as one list and one inbox."""

import asyncio
import time
from collections.abc import Callable
from typing import NamedTuple

from agcon.home import Home
from agcon.model.hosts import LOCAL, Remote
from agcon.model.inbox import Item
from agcon.model.summary import Summary
from agcon.ui.state.desk import Desk
from agcon.ui.state.marks import Marks
from agcon.ui.state.preferences import Preferences
from agcon.ui.state.seat import Seat

AWAY_SECONDS = 300


class Need(NamedTuple):
    host: str
    item: Item


class Fleet:
    def __init__(
        self,
        home: Home,
        preferences: Preferences,
        on_change: Callable[[], None],
        *,
        only: Remote | str | None,
        workspace: str | None,
        read_only: bool,
    ) -> None:
        """`only` is the one host to show, or `LOCAL`. The workspace is on the first host."""
        self.preferences = preferences
        marks = Marks(home.data_dir / "read.json")
        self.seat = Seat(home, preferences.keymap, marks, read_only, on_change, self.turn_to)
        self.desk = self._first = Desk(
            self.seat, only if isinstance(only, Remote) else None, workspace
        )
        """The one in front, whose conversation the panes show."""
        self.desks = {self.desk.host: self.desk}
        self.stirred_at = time.time()
        self._shows_all = only is None
        self._enlisted = asyncio.Event()
        self._editions: list[tuple[Desk, int]] = []
        self._roots: list[Summary] = []
        self._inbox: list[Need] = []
        self.enlist()

    @property
    def roots(self) -> list[Summary]:
        """The newest first, with those that are archived."""
        self._merge()
        return self._roots

    @property
    def inbox(self) -> list[Need]:
        """The oldest first."""
        self._merge()
        return self._inbox

    @property
    def running(self) -> int:
        """On the hosts that can say."""
        return sum(root.state == "running" and self.is_live(root.host) for root in self.roots)

    def is_live(self, host: str) -> bool:
        return host in self.desks and self.desks[host].link.is_live

    def is_unread(self, summary: Summary) -> bool:
        read_to = self.seat.marks.read_to(summary.host, summary.id)
        return read_to is not None and summary.cursor > read_to and summary is not self.desk.summary

    def list_more(self) -> None:
        for desk in self.desks.values():
            desk.listing.lengthen()

    def turn_to(self, host: str) -> None:
        if (desk := self.desks.get(host, self.desk)) is not self.desk:
            self.desk.close()
            self.desk = desk

    def enlist(self) -> None:
        """Follow the settings: a host that was added is dialled, and one removed is let go."""
        wanted = {one.name: one for one in self.preferences.hosts} if self._shows_all else {}
        desks = {self._first.host: self._first}
        for name, remote in wanted.items():
            known = self.desks.get(name)
            if known and known.link.remote and _is_reached_alike(known.link.remote, remote):
                known.link.remote = remote
                known.link.retry()
                desks[name] = known
            else:
                desks[name] = Desk(self.seat, remote, None)
        if self.desk not in desks.values():
            self.turn_to(LOCAL)
        self.desks = desks
        self._enlisted.set()

    def stir(self, *, is_reading: bool) -> None:
        """The operator has pressed a key. `is_reading` says that the transcript is in view."""
        now = time.time()
        was_away, self.stirred_at = now - self.stirred_at > AWAY_SECONDS, now
        for desk in self.desks.values():
            if was_away:
                desk.absence.end()
                desk.find_unread()
            desk.absence.put_off(desk.board.cursor)
        if is_reading:
            self.desk.mark_read()

    async def keep(self) -> None:
        """Each host has tasks of its own, so that none waits for another."""
        kept: dict[Desk, asyncio.Task[None]] = {}
        async with asyncio.TaskGroup() as tasks:
            while await self._enlisted.wait():
                self._enlisted.clear()
                for desk in kept.keys() - self.desks.values():
                    kept.pop(desk).cancel()
                for desk in (desk for desk in self.desks.values() if desk not in kept):
                    kept[desk] = tasks.create_task(desk.keep(is_vital=desk is self._first))

    def _merge(self) -> None:
        editions = [(desk, desk.board.edition) for desk in self.desks.values()]
        if editions != self._editions:
            self._editions = editions
            roots = (root for desk, _ in editions for root in desk.board.roots)
            self._roots = sorted(roots, key=lambda root: root.created_at, reverse=True)
            needs = (Need(desk.host, item) for desk, _ in editions for item in desk.board.inbox)
            self._inbox = sorted(needs, key=lambda need: need.item.opened_at)


def _is_reached_alike(one: Remote, other: Remote) -> bool:
    return one.model_copy(update={"theme": other.theme}) == other
