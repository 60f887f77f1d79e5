"""Running one action at a time, so that keys typed ahead of a dialog answer nothing behind it."""

import time
from collections.abc import Awaitable, Callable
from typing import Any

from textual.app import App
from textual.worker import Worker

from agcon.model.errors import AgconError
from agcon.model.inbox import Item
from agcon.ui.dialogs.dialog import Dialog
from agcon.ui.state.desk import Desk

Action = Callable[[], Awaitable[object]]

SLOW_SECONDS = 0.5


class Performer:
    def __init__(self, app: App[Any]) -> None:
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
        """Whether the operator has been left with no dialog, waiting for a host."""
        return self.is_busy and time.monotonic() - self._waiting_since > SLOW_SECONDS

    def start(self, action: Action, desk: Desk | None, subject: Item | None = None) -> None:
        """`desk` is that of the host which the action needs, if it needs one."""
        if self.is_slow:
            self._app.notify("The last action still waits for the host. Esc gives it up.")
        elif not self.is_busy:
            self._desk, self._subject, self._waiting_since = desk, subject, time.monotonic()
            self._worker = self._app.run_worker(self._perform(action, desk))

    def give_up(self) -> None:
        if self._worker:
            self._worker.cancel()
            self._app.notify("No longer waiting. The host may still carry it out.")

    def watch(self) -> None:
        """Tell a dialog at once that the item it is about has gone."""
        dialog = self._app.screen
        if not isinstance(dialog, Dialog):
            return
        self._waiting_since = time.monotonic()
        item = self._subject if self.is_busy and not dialog.is_waiting else None
        if item and self._desk and all(one.id != item.id for one in self._desk.board.inbox):
            dialog.complain("This item has been settled elsewhere, or has expired.")

    async def _perform(self, action: Action, desk: Desk | None) -> None:
        try:
            if desk:
                await desk.link.wake()
            await action()
        except AgconError as error:
            self._app.notify(str(error), severity="error", timeout=8)
