"""Dialogs that show a text: to be read, or to be agreed to."""

from collections.abc import Iterable, Sequence

from textual.strip import Strip
from textual.widget import Widget

from agcon.ui.dialogs.dialog import Dialog
from agcon.ui.paint.pieces import Piece
from agcon.ui.widgets.canvas import caption
from agcon.ui.widgets.keys import bind
from agcon.ui.widgets.scroller import Document

FRAME_ROWS = 7
"""The border, the keys, and a margin."""


class FittedDocument(Document):
    """As high as its text, up to what the screen has room for."""

    def __init__(self, pieces: Sequence[Piece], *, reserved: int = FRAME_ROWS) -> None:
        super().__init__(pieces)
        self._reserved = reserved
        self.styles.height = min(len(pieces), 1)

    def strips(self, width: int, height: int) -> list[Strip]:
        strips = super().strips(width, height)
        if isinstance(frame := self.parent, Widget):
            caption(frame, subtitle="" if self.shows_the_end else "↓ more")
        return strips

    def on_resize(self) -> None:
        room = max(self.app.size.height - self._reserved, 1)
        self.styles.height = self.height_at(self.size.width, room)


class Reader(Dialog[None]):
    BINDINGS = [bind("q,enter,question_mark", "cancel")]

    def __init__(self, title: str, pieces: Sequence[Piece]) -> None:
        super().__init__(title, [("j k", "scroll"), ("esc", "close")], classes="-wide")
        self._text = FittedDocument(pieces)

    def content(self) -> Iterable[Widget]:
        yield self._text


class Confirmation(Dialog[bool]):
    BINDINGS = [bind("y,enter", "confirm"), bind("n", "cancel")]

    def __init__(
        self, title: str, pieces: Sequence[Piece], verb: str, *, must_be_read: bool = False
    ) -> None:
        """With `must_be_read`, the key turns the page until the end has been in view."""
        label = f"next page, then {verb}" if must_be_read else verb
        super().__init__(title, [("y", label), ("esc", "cancel")])
        self._text, self._must_be_read = FittedDocument(pieces), must_be_read

    def content(self) -> Iterable[Widget]:
        yield self._text

    def action_confirm(self) -> None:
        if not (self._text.is_mounted and self._text.in_view):
            return
        if self._must_be_read and not self._text.shows_the_end:
            self._text.action_page(1)
        else:
            self.finish(True)
