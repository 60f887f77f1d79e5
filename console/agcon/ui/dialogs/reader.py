"""Dialogs that show a text: to be read, or to be agreed to."""

import time
from collections.abc import Callable, Iterable, Sequence

from textual import events
from textual.strip import Strip
from textual.widget import Widget

from agcon.ui.dialogs.dialog import Dialog
from agcon.ui.paint.pieces import Piece
from agcon.ui.widgets.canvas import caption
from agcon.ui.widgets.keys import bind
from agcon.ui.widgets.scroller import Document

FRAME_ROWS = 7
"""The border, the keys, and a margin."""


class FramedDocument(Document):
    """Says on the dialog's border when there is more to read."""

    MORE = "↓ more"

    def strips(self, width: int, height: int) -> list[Strip]:
        strips = super().strips(width, height)
        if isinstance(frame := self.parent, Widget):
            caption(frame, subtitle="" if self.shows_the_end else self.MORE)
        return strips


class FittedDocument(FramedDocument):
    """As high as its text, up to what the screen has room for."""

    def __init__(self, pieces: Sequence[Piece], *, reserved: int = FRAME_ROWS) -> None:
        super().__init__(pieces)
        self._reserved = reserved
        self.styles.height = min(len(pieces), 1)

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
        self,
        title: str,
        pieces: Sequence[Piece],
        verb: str,
        key_repeats: Callable[[], bool] | None = None,
    ) -> None:
        """With `key_repeats`, the key turns each page, and agrees only when pressed afresh."""
        keys = [("y", f"next page, then {verb}"), ("G", "end")] if key_repeats else [("y", verb)]
        super().__init__(title, [*keys, ("esc", "cancel")])
        self._text, self._key_repeats = FittedDocument(pieces), key_repeats
        self._asked_at = time.monotonic()

    def content(self) -> Iterable[Widget]:
        yield self._text

    def ignores(self, typed: events.Event) -> bool:
        """What was typed before the question cannot agree to it."""
        is_escape = isinstance(typed, events.Key) and typed.key == "escape"
        return typed.time < self._asked_at and not is_escape

    def action_confirm(self) -> None:
        if not (self._text.is_mounted and self._text.in_view):
            return
        if self._key_repeats and not self._text.shows_the_end:
            self._text.action_page(1)
        elif self._key_repeats and self._key_repeats():
            self.complain("That is the end. Pause, then press it once more.")
        else:
            self.finish(True)
