"""The frame that every dialog has."""

from collections.abc import Awaitable, Iterable, Sequence
from typing import TypeVar

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.screen import ModalScreen
from textual.widget import Widget

from agcon.model.errors import AgconError
from agcon.ui.paint.pieces import Hint, words
from agcon.ui.widgets.canvas import Label, caption
from agcon.ui.widgets.hints import Hints
from agcon.ui.widgets.keys import bind

T = TypeVar("T")


class Dialog(ModalScreen[T | None]):
    """Esc closes it with None."""

    BINDINGS = [bind("escape", "cancel")]

    def __init__(self, title: str, keys: Sequence[Hint], *, classes: str | None = None) -> None:
        super().__init__(classes=classes)
        self.frame, self.hints = Vertical(id="frame"), Hints(keys)
        self._problem = Label()
        self._busy = False
        caption(self.frame, title=title)

    def content(self) -> Iterable[Widget]:
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        with self.frame:
            yield from self.content()
            yield self._problem
            yield self.hints

    def complain(self, problem: str | None) -> None:
        self._problem.show(*([words((problem, "error"))] if problem else []))

    def finish(self, result: T | None) -> None:
        """A second key that arrives before the dialog has closed does nothing."""
        if self.is_active and not self._busy:
            self.dismiss(result)

    def attempt(self, work: Awaitable[T]) -> None:
        """Close with the work's result. If the host refuses, stay, with all that was typed."""
        self._busy = True
        self.run_worker(self._attempt(work))

    @property
    def is_waiting(self) -> bool:
        return self._busy or not self.is_active

    def action_cancel(self) -> None:
        self.finish(None)

    async def _attempt(self, work: Awaitable[T]) -> None:
        try:
            result = await work
        except AgconError as error:
            self.complain(str(error))
            return
        finally:
            self._busy = False
        self.finish(result)
