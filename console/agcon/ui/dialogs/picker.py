"""Choosing one of several things, with all about it shown below the list."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Generic, NamedTuple, TypeVar

from textual import events
from textual.widget import Widget

from agcon.ui.dialogs.dialog import Dialog
from agcon.ui.dialogs.reader import FRAME_ROWS, FramedDocument
from agcon.ui.paint.pieces import Hint, Line, Piece
from agcon.ui.widgets.rows import RowList

T = TypeVar("T")

MOST_ROWS = 12
WIDE_CELLS = 110


class Choice(NamedTuple, Generic[T]):
    value: T
    line: Line
    detail: Sequence[Piece] = ()


class Choices(RowList[Choice[T]]):
    def __init__(self, on_move: Callable[[], None], on_choice: Callable[[], None]) -> None:
        super().__init__()
        self._on_move, self._on_choice = on_move, on_choice

    def key_of(self, row: Choice[T]) -> Hashable:
        return id(row)

    def line_of(self, row: Choice[T], width: int) -> Line:
        return row.line

    def moved(self) -> None:
        self._on_move()

    def filtered(self) -> None:
        super().filtered()
        self._on_move()

    def chosen(self, row: Choice[T]) -> None:
        self._on_choice()


class _Detail(FramedDocument):
    MORE = "↓ more: tab, then j"


class Picker(Dialog[tuple[str, T]]):
    """Closes with the key that was pressed, one of `verbs`, and the value under the cursor."""

    def __init__(
        self, title: str, choices: Sequence[Choice[T]], verbs: Sequence[Hint], start: int = 0
    ) -> None:
        super().__init__(title, [*verbs, ("/", "filter"), ("esc", "cancel")], classes="-wide")
        self._verbs = {key for key, _ in verbs}
        self._list: Choices[T] = Choices(self._describe, lambda: self._pick("enter"))
        self._detail = _Detail()
        self._detail.display = any(choice.detail for choice in choices)
        self._choices = choices
        self._list.show(choices)
        self._list.move_to(start)

    def content(self) -> Iterable[Widget]:
        yield self._list
        yield self._detail

    def on_resize(self) -> None:
        """As high as the longest detail needs, so that the list holds still."""
        width = min(self.size.width, WIDE_CELLS) - 4
        rows = min(len(self._choices), MOST_ROWS, max(self.size.height // 3, 1)) + 1
        room = max(self.size.height - rows - FRAME_ROWS, 1)
        needs = (
            sum(row.count("\n") + len(row) // width + 1 for row in (p.text for p in one.detail))
            for one in self._choices
        )
        self._list.styles.height, self._detail.styles.height = rows, min(max(needs) + 1, room)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        """Esc ends a filter before it closes the dialog."""
        return action != "cancel" or not self._list.is_filtering

    def on_key(self, event: events.Key) -> None:
        self._pick(event.key)

    def _pick(self, key: str) -> None:
        if key in self._verbs and (choice := self._list.current):
            self.finish((key, choice.value))

    def _describe(self) -> None:
        self._detail.show(choice.detail if (choice := self._list.current) else ())
