"""Running one action at a time, so that keys typed ahead of a dialog answer nothing behind it."""

import time
from collections.abc import Awaitable, Callable

from textual.worker import Worker

from agcon.model.errors import AgconError
from agcon.model.inbox import Item
from agcon.ui.actions.context import Context
from agcon.ui.dialogs.dialog import Dialog

Action = Callable[[], Awaitable[object]]

SLOW_SECONDS = 0.5


class Performer:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._worker: Worker[None] | None = None
        self._subject: Item | None = None
        self._waiting_since = 0.0

    @property
    def is_busy(self) -> bool:
        return self._worker is not None and not self._worker.is_finished

    @property
    def is_slow(self) -> bool:
        """Whether the operator has been left looking at the main screen, waiting for the host."""
        return self.is_busy and time.monotonic() - self._waiting_since > SLOW_SECONDS

    def start(self, action: Action, subject: Item | None = None) -> None:
        if self.is_slow:
            self._context.say("The last action still waits for the host. Esc gives it up.")
        elif not self.is_busy:
            self._subject, self._waiting_since = subject, time.monotonic()
            self._worker = self._context.app.run_worker(self._perform(action))

    def give_up(self) -> None:
        if self._worker:
            self._worker.cancel()
            self._context.say("No longer waiting. The host may still carry it out.")

    def watch(self) -> None:
        """Tell a dialog at once that the item it is about has gone."""
        dialog, desk = self._context.app.screen, self._context.desk
        if not isinstance(dialog, Dialog):
            return
        self._waiting_since = time.monotonic()
        item = self._subject if self.is_busy and not dialog.is_waiting else None
        if item and all(one.id != item.id for one in desk.board.inbox):
            dialog.complain("This item has been settled elsewhere, or has expired.")

    async def _perform(self, action: Action) -> None:
        try:
            await self._context.desk.link.wake()
            await action()
        except AgconError as error:
            self._context.app.notify(str(error), severity="error", timeout=8)
