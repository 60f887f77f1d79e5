"""Boxes for typing. Enter submits and ctrl+j adds a line, wherever the console takes text."""

from dataclasses import dataclass

from textual import events
from textual.geometry import Offset
from textual.message import Message
from textual.strip import Strip
from textual.widgets import Input, TextArea

from agcon.model.text import inert, well_formed
from agcon.ui.widgets.keys import run_own_binding

_NEW_LINE_KEYS = ("ctrl+j", "shift+enter")


class Editor(TextArea):
    @dataclass
    class Submitted(Message):
        text: str

    def __init__(self, text: str = "", *, placeholder: str = "", id: str | None = None) -> None:
        super().__init__(
            inert(text), id=id, placeholder=placeholder, highlight_cursor_line=False, compact=True
        )
        self.cursor_blink = False
        self.move_cursor(self.document.end)

    def submit(self) -> None:
        self.post_message(self.Submitted(self.text))

    def scroll_cursor_visible(self, center: bool = False, animate: bool = False) -> Offset:
        """An undo that takes the scroll bar away calls this while the cursor is past the end."""
        if self.cursor_location[0] >= self.document.line_count:
            return Offset()
        return super().scroll_cursor_visible(center, animate)

    def render_line(self, y: int) -> Strip:
        """Textual fails on a placeholder with no room, as in the first frame after a resize."""
        return super().render_line(y) if self.content_size.width else Strip.blank(0)

    async def on_key(self, event: events.Key) -> None:
        if event.key == "enter":
            self.submit()
        elif event.key in _NEW_LINE_KEYS:
            self.replace("\n", *self.selection, maintain_selection_offset=False)
        else:
            if not event.is_printable:
                await run_own_binding(self, event)
            return
        event.stop()
        event.prevent_default()

    def on_paste(self, event: events.Paste) -> None:
        event.text = pasted(event.text)
        event.stop()


def pasted(text: str) -> str:
    """Terminals paste line ends as carriage returns, and pass other controls along."""
    return inert(well_formed(text).replace("\r\n", "\n").replace("\r", "\n"))


class Field(Input):
    """For a single line."""

    def __init__(self, value: str = "", *, placeholder: str = "") -> None:
        super().__init__(inert(value), placeholder, compact=True)
        self.cursor_blink = False

    async def on_key(self, event: events.Key) -> None:
        if not event.is_printable:
            await run_own_binding(self, event)

    def on_paste(self, event: events.Paste) -> None:
        event.text = inert(event.text.replace("\r", "\n"))
