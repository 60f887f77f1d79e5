"""The keys that are in force."""

from collections.abc import Sequence

from textual import events
from textual.strip import Strip

from agcon.ui.paint.pieces import Hint, hint_rows
from agcon.ui.widgets.canvas import Canvas


class Hints(Canvas):
    """Takes as many rows as its keys need."""

    def __init__(self, keys: Sequence[Hint] = ()) -> None:
        super().__init__()
        self._keys = keys
        self.styles.height = 1

    def show(self, keys: Sequence[Hint]) -> None:
        self._keys = keys
        self.redraw()

    def on_click(self, event: events.Click) -> None:
        self.press_hint(event)

    def strips(self, width: int, height: int) -> list[Strip]:
        rows = hint_rows(self._keys, width)
        self.styles.height = max(len(rows), 1)
        return [self.painter.paint(row, width)[0] for row in rows]
