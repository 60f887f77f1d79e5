"""Every host that the console shows, as one list and one inbox."""

import asyncio
import time
from collections.abc import Callable
from typing import NamedTuple

from agcon.home import Home
from agcon.model.errors import HostUnreachableError
from agcon.model.hosts import LOCAL, Remote
from agcon.model.inbox import Item
from agcon.model.summary import Summary
from agcon.ui.state.desk import Desk
from agcon.ui.state.marks import Marks
from agcon.ui.state.opened import Opened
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
        self.desk = self.first = Desk(
            self.seat, only if isinstance(only, Remote) else None, workspace
        )
        """The one in front, whose conversation the panes show."""
        self.desks = {self.desk.host: self.desk}
        self.stirred_at = time.time()
        self._shows_all = only is None
        self._is_reading = True
        self._left: Opened | None = None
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

    def desk_of(self, host: str) -> Desk:
        if host not in self.desks:
            raise HostUnreachableError(f"{host} is no longer in the settings.")
        return self.desks[host]

    def is_live(self, host: str) -> bool:
        return host in self.desks and self.desks[host].link.is_live

    def is_unread(self, summary: Summary) -> bool:
        read_to = self.seat.marks.read_to(summary.host, summary.id)
        is_in_view = self._is_reading and summary is self.desk.summary
        return read_to is not None and summary.cursor > read_to and not is_in_view

    def list_more(self) -> None:
        for desk in self.desks.values():
            desk.listing.lengthen()

    def how_to_begin(self) -> str:
        """For an empty list."""
        key = "" if self.seat.read_only else self.seat.keymap.shown("new")
        return f" {key} begins one." * bool(key)

    def turn_to(self, host: str) -> None:
        if (desk := self.desks[host]) is not self.desk:
            self.desk.close()
            self.desk = desk

    def enlist(self) -> None:
        """Follow the settings: a host that was added is dialled, and one removed is let go."""
        wanted = {one.name: one for one in self.preferences.hosts} if self._shows_all else {}
        desks = {self.first.host: self.first}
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
        for desk in self.desks.values():
            if desk not in desks.values():
                desk.link.let_go()
        self.desks = desks
        self._enlisted.set()

    def look(self, *, is_reading: bool) -> None:
        """`is_reading` says that the open conversation is in view. Otherwise it goes on unread."""
        if is_reading != self._is_reading:
            if is_reading and self.desk.opened is self._left:
                self.desk.find_unread()
            self._is_reading, self._left = is_reading, None if is_reading else self.desk.opened

    def stir(self) -> None:
        """The operator has pressed a key."""
        now = time.time()
        was_away, self.stirred_at = now - self.stirred_at > AWAY_SECONDS, now
        for desk in self.desks.values():
            if was_away:
                desk.absence.end()
                desk.find_unread()
            desk.absence.put_off(desk.board.cursor)
        if self._is_reading:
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
                    kept[desk] = tasks.create_task(desk.keep(is_vital=desk is self.first))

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
