"""Asking for a text."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import TypeVar

from textual.widget import Widget

from agcon.ui.dialogs.dialog import Dialog
from agcon.ui.dialogs.reader import FRAME_ROWS, FittedDocument
from agcon.ui.paint.pieces import Piece
from agcon.ui.widgets.editor import Editor

T = TypeVar("T")

EDITOR_ROWS = 12
EDITOR_CELLS = 70


class Prompt(Dialog[T]):
    AUTO_FOCUS = "Editor"

    def __init__(
        self,
        title: str,
        about: Sequence[Piece],
        verb: str,
        act: Callable[[str], Awaitable[T]],
        text: str = "",
    ) -> None:
        super().__init__(title, [("enter", verb), ("^j", "new line"), ("esc", "cancel")])
        editor_rows = min(text.count("\n") + len(text) // EDITOR_CELLS + 4, EDITOR_ROWS)
        self._about = FittedDocument(about, reserved=FRAME_ROWS + editor_rows)
        self._editor, self._act = Editor(text), act

    def content(self) -> Iterable[Widget]:
        yield self._about
        yield self._editor

    def on_editor_submitted(self, message: Editor.Submitted) -> None:
        if not self.is_waiting:
            self.attempt(self._act(message.text))
