"""Running one action at a time. Keys typed ahead wait for it, and so reach where it leads."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import Any

from textual.app import App
from textual.worker import Worker

from agcon.model.errors import AgconError
from agcon.model.inbox import Item
from agcon.ui.dialogs.dialog import GAVE_UP, Dialog
from agcon.ui.state.desk import Desk
from agcon.ui.widgets.keys import caught_up

Action = Callable[[], Awaitable[object]]

SLOW_SECONDS = 0.5
LOOK_SECONDS = 0.005


class Performer:
    def __init__(self, app: App[Any]) -> None:
        self.ended_at = 0.0
        """Of the latest action. Whoever typed a key before then had not seen its result."""
        self._app = app
        self._worker: Worker[None] | None = None
        self._desk: Desk | None = None
        self._subject: Item | None = None
        self._waiting_since = 0.0

    @property
    def is_busy(self) -> bool:
        return self._worker is not None and not self._worker.is_finished

    @property
    def is_slow(self) -> bool:
        """Whether the operator has been left with nothing to do but wait for a host."""
        return self._is_working and time.monotonic() - self._waiting_since > SLOW_SECONDS

    @property
    def _is_working(self) -> bool:
        screen = self._app.screen
        return self.is_busy and (not isinstance(screen, Dialog) or screen.is_waiting)

    async def make_way(self) -> None:
        """For a key: until the action has ended, asks something, or turns out to be slow."""
        if not self.is_busy:
            return
        while self._app.is_running and self._is_working and not self.is_slow:
            await asyncio.sleep(LOOK_SECONDS)
        if self._app.is_running:
            await caught_up(self._app.screen)  # A new one has yet to take the focus.
            self.watch()

    def start(self, action: Action, desk: Desk | None, subject: Item | None = None) -> None:
        """`desk` is that of the host which the action needs, if it needs one."""
        if self.is_busy:
            self._app.notify("The last action still waits for the host. Esc gives it up.")
        else:
            self._desk, self._subject, self._waiting_since = desk, subject, time.monotonic()
            self._worker = self._app.run_worker(self._perform(action, desk))

    def give_up(self) -> None:
        if self._worker:
            self._worker.cancel()
            self._app.notify(GAVE_UP)

    def watch(self) -> None:
        """Tell a dialog at once that the item it is about has gone, or that the host is slow."""
        dialog = self._app.screen
        if not isinstance(dialog, Dialog):
            return
        if dialog.is_waiting:
            if self.is_slow:
                dialog.complain("Still waiting. Esc gives it up.")
            return
        self._waiting_since = time.monotonic()
        item = self._subject if self.is_busy else None
        if item and self._desk and all(one.id != item.id for one in self._desk.board.inbox):
            dialog.complain("This item has been settled elsewhere, or has expired.")

    async def _perform(self, action: Action, desk: Desk | None) -> None:
        try:
            if desk:
                await desk.link.wake()
            await action()
        except AgconError as error:
            self._app.notify(str(error), severity="error", timeout=8)
        finally:
            self.ended_at = time.monotonic()
