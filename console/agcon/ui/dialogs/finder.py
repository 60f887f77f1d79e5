"""Typing to find one of many things."""

from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from typing import Generic, NamedTuple, TypeVar

from textual.widget import Widget

from agcon.ui.dialogs.dialog import Dialog
from agcon.ui.dialogs.picker import Choice, Choices
from agcon.ui.dialogs.reader import FRAME_ROWS
from agcon.ui.widgets.editor import Field
from agcon.ui.widgets.keys import bind

T = TypeVar("T")

MOST_ROWS = 18
OTHER_ROWS = 6
"""The border, the field and the keys."""


class Found(NamedTuple, Generic[T]):
    choices: Sequence[Choice[T]]
    note: str = ""
    """Stands in for the choices if there are none, and else under them."""
    problem: str | None = None


class Finder(Dialog[T]):
    """`find` yields all that it has so far, as often as that grows."""

    AUTO_FOCUS = "Field"
    BINDINGS = [
        bind("down,tab,ctrl+n", "move(1)"),
        bind("up,shift+tab,ctrl+p", "move(-1)"),
        bind("pagedown", f"move({MOST_ROWS})"),
        bind("pageup", f"move({-MOST_ROWS})"),
        bind("enter", "choose"),
    ]

    def __init__(
        self, title: str, verb: str, find: Callable[[str], AsyncIterator[Found[T]]], text: str = ""
    ) -> None:
        keys = [("enter", verb), ("↑ ↓", "choose"), ("esc", "cancel")]
        super().__init__(title, keys, classes="-wide")
        self._find, self._field = find, Field(text)
        self._list: Choices[T] = Choices(lambda: None, self._take)
        self._list.can_focus = False
        self._sought: str | None = None
        self._shown_for: str | None = None
        self._is_wanted = False

    def content(self) -> Iterable[Widget]:
        yield from (self._field, self._list)

    def on_mount(self) -> None:
        self.set_focus(self._field)
        self.on_input_changed()

    def on_resize(self) -> None:
        """The list gives way to a problem, which would otherwise push the keys out."""
        rows = max(min(self.size.height - FRAME_ROWS, MOST_ROWS), 2)
        self.frame.styles.height, self._list.styles.height = rows + OTHER_ROWS, "1fr"

    def on_input_changed(self) -> None:
        if self._field.value != self._sought:
            self._sought, self._is_wanted = self._field.value, False
            self.run_worker(self._look(), exclusive=True)

    def action_move(self, step: int) -> None:
        self._list.action_move(step)

    def action_choose(self) -> None:
        """Typed ahead of the results, it takes the first that comes."""
        self.on_input_changed()
        self._is_wanted = True
        if self._shown_for == self._sought:
            self._take()

    async def _look(self) -> None:
        text = self._field.value
        async for found in self._find(text):
            self._list.empty = found.note
            self._list.footnote = found.note if found.choices else ""
            self._list.show(found.choices)
            if self._shown_for != text:
                self._list.move_to(0)
            self._shown_for = text
            self.complain(found.problem)
            if self._is_wanted:
                self._take()

    def _take(self) -> None:
        if choice := self._list.current:
            self.finish(choice.value)
