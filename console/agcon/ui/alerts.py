"""Getting the operator's attention: the bell, the terminal's title, the desktop."""

import os
import time
from collections.abc import Callable

from agcon.model.notices import Folder, Notice
from agcon.ui import terminal
from agcon.ui.state.fleet import Fleet


class Alerts:
    def __init__(self, fleet: Fleet, write: Callable[[str], None]) -> None:
        self._fleet, self._write = fleet, write
        self._folder = Folder()
        self._title: str | None = None

    def tick(self, *, attended: bool) -> None:
        """`attended` says that the operator has the open conversation before their eyes."""
        fleet, keys = self._fleet, self._fleet.preferences.notify
        opened = fleet.desk.opened
        seen = (fleet.desk.host, opened.id) if attended and opened else None
        self._folder.add(
            notice
            for notice in fleet.seat.take_notices()
            if notice.kind in keys.on and (notice.host, notice.conversation) != seen
        )
        bulletins = self._folder.due(time.monotonic(), keys.fold_s, self._holds)
        for one in bulletins:
            where = {notice.host for notice in one.notices}
            on = f" on {where.pop()}" if len(where) == 1 < len(fleet.desks) else ""
            self._write(
                terminal.notification(one.headline + on, one.text, keys.desktop, os.environ)
            )
        if bulletins and keys.bell:
            self._write("\a")
        self._entitle(self._news() if keys.title else None)

    def close(self) -> None:
        self._entitle(None)

    def _holds(self, notice: Notice) -> bool:
        desk = self._fleet.desks.get(notice.host)
        return desk is not None and desk.listing.noticer.still_holds(notice)

    def _news(self) -> str:
        fleet = self._fleet
        stale = sum(desk.link.problem is not None for desk in fleet.desks.values())
        counts = ((len(fleet.inbox), "for you"), (fleet.running, "running"), (stale, "stale"))
        return " · ".join([*(f"{count} {what}" for count, what in counts if count), "agcon"])

    def _entitle(self, title: str | None) -> None:
        if title != self._title:
            keep = terminal.KEEP_TITLE if self._title is None else ""
            self._write(terminal.RESTORE_TITLE if title is None else keep + terminal.title(title))
            self._title = title
