"""The frame that every dialog has."""

from collections.abc import Awaitable, Iterable, Sequence
from typing import TypeVar

from textual import events
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.screen import ModalScreen
from textual.widget import Widget
from textual.worker import Worker

from agcon.model.errors import AgconError
from agcon.ui.paint.pieces import Hint, words
from agcon.ui.widgets.canvas import Label, caption
from agcon.ui.widgets.hints import Hints
from agcon.ui.widgets.keys import bind

T = TypeVar("T")

GAVE_UP = "No longer waiting. The host may still carry it out."


class Dialog(ModalScreen[T | None]):
    """Esc closes it with None."""

    BINDINGS = [bind("escape", "cancel")]

    def __init__(self, title: str, keys: Sequence[Hint], *, classes: str | None = None) -> None:
        super().__init__(classes=classes)
        self.frame, self.hints = Vertical(id="frame"), Hints(keys)
        self._problem = Label()
        self._attempt: Worker[None] | None = None
        caption(self.frame, title=title)

    def content(self) -> Iterable[Widget]:
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        with self.frame:
            yield from self.content()
            yield self._problem
            yield self.hints

    def ignores(self, typed: events.Event) -> bool:
        return False

    def complain(self, problem: str | None) -> None:
        self._problem.show(*([words((problem, "error"))] if problem else []))

    def finish(self, result: T | None) -> None:
        """A second key that arrives before the dialog has closed does nothing."""
        if not self.is_waiting:
            self.dismiss(result)

    def attempt(self, work: Awaitable[T]) -> None:
        """Close with the work's result. If the host refuses, stay, with all that was typed."""
        self._attempt = self.run_worker(self._close_with(work))

    @property
    def is_waiting(self) -> bool:
        return self._attempt is not None or not self.is_active

    def action_cancel(self) -> None:
        if self._attempt:
            self._attempt.cancel()
            self._attempt = None
            self.complain(GAVE_UP)
        else:
            self.finish(None)

    async def _close_with(self, work: Awaitable[T]) -> None:
        try:
            result = await work
        except AgconError as error:
            self._attempt = None
            self.complain(str(error))
        else:
            self._attempt = None
            self.finish(result)
