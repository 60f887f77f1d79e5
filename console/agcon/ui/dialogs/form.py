"""Asking for a few short values."""

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from typing import TypeVar

from textual.containers import Horizontal
from textual.widget import Widget

from agcon.ui.dialogs.dialog import Dialog
from agcon.ui.paint.pieces import Piece, line
from agcon.ui.widgets.canvas import Label
from agcon.ui.widgets.editor import Field
from agcon.ui.widgets.keys import bind

T = TypeVar("T")


class Form(Dialog[T]):
    BINDINGS = [bind("tab,down", "app.focus_next"), bind("shift+tab,up", "app.focus_previous")]

    def __init__(
        self,
        title: str,
        about: Sequence[Piece],
        fields: Mapping[str, str],
        verb: str,
        act: Callable[[dict[str, str]], Awaitable[T]],
        first: str | None = None,
    ) -> None:
        """`fields` holds each label with its first value, and `first` is the one to begin in."""
        super().__init__(title, [("enter", verb), ("tab", "next"), ("esc", "cancel")])
        self._about, self._act = about, act
        self._inputs = {label: Field(value) for label, value in fields.items()}
        self._first = self._inputs[first or next(iter(fields))]

    def content(self) -> Iterable[Widget]:
        yield Label(*self._about)
        for label, field in self._inputs.items():
            yield Horizontal(Label(line((label, "bold"))), field, classes="field")

    def on_mount(self) -> None:
        self.set_focus(self._first)

    def on_input_submitted(self) -> None:
        if not self.is_waiting:
            self.attempt(self._act({label: one.value for label, one in self._inputs.items()}))
