"""A long form that scrolls, and explains the key under the cursor."""

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from typing import TypeVar

from textual.containers import Horizontal, VerticalScroll
from textual.suggester import SuggestFromList
from textual.widget import Widget

from agcon.model.errors import AgconError
from agcon.protocol.forms import EXAMPLES
from agcon.protocol.setup import Entry
from agcon.ui.dialogs.dialog import Dialog
from agcon.ui.dialogs.form import Form
from agcon.ui.paint.pieces import Piece, line, words
from agcon.ui.widgets.canvas import Label, caption
from agcon.ui.widgets.editor import Field

T = TypeVar("T")

LONGEST_KEY = 30
RESERVED_ROWS = 12
"""For the border, the explanation, a complaint and the keys."""


class Sheet(Dialog[T]):
    BINDINGS = Form.BINDINGS
    DEFAULT_CSS = """
    Sheet VerticalScroll { height: auto; scrollbar-size-vertical: 1; }
    Sheet #about { min-height: 3; margin-top: 1; }
    """

    def __init__(
        self,
        title: str,
        entries: Sequence[Entry],
        values: Mapping[str, str],
        save: Callable[[dict[str, str]], Awaitable[T]],
    ) -> None:
        """`save` gets only what was changed, so the rest stays as it is written in the file."""
        keys = [("enter", "save"), ("tab", "next"), ("→", "complete"), ("esc", "cancel")]
        super().__init__(title, keys, classes="-wide")
        self._save, self._about = save, Label(id="about")
        self._fields = {_field(entry, values.get(entry.key, "")): entry for entry in entries}
        self._before = {field: field.value for field in self._fields}
        width = max(len(entry.key) for entry in entries) + 3
        rows = (
            Horizontal(_name(entry, width), field, classes="field")
            for field, entry in self._fields.items()
        )
        self._rows = VerticalScroll(*rows, can_focus=False)

    def content(self) -> Iterable[Widget]:
        yield from (self._rows, self._about)

    def on_mount(self) -> None:
        self.set_focus(next(iter(self._fields)))

    def on_resize(self) -> None:
        self._rows.styles.max_height = max(self.size.height - RESERVED_ROWS, 3)

    def on_descendant_focus(self) -> None:
        for place, (field, entry) in enumerate(self._fields.items(), 1):
            if field is self.focused:
                self._about.show(*_explained(entry))
                caption(self.frame, subtitle=f"{place} of {len(self._fields)}")

    def on_input_submitted(self) -> None:
        if not self.is_waiting:
            changed = (one for one in self._fields if one.value != self._before[one])
            self.attempt(self._try({self._fields[one].key: one.value for one in changed}))

    async def _try(self, typed: dict[str, str]) -> T:
        """A refusal moves the cursor to the key that it names."""
        try:
            return await self._save(typed)
        except AgconError as error:
            for field, entry in self._fields.items():
                if any(f".{entry.key}{end}" in str(error) for end in (": ", ".")):
                    self.set_focus(field)
                    break
            raise


def _field(entry: Entry, value: str) -> Field:
    field = Field(value, placeholder=entry.default or " | ".join(entry.choices))
    field.suggester = SuggestFromList(entry.choices) if entry.choices else None
    return field


def _name(entry: Entry, width: int) -> Label:
    label = Label(line((entry.key, "bold"), (" *" * entry.required, "accent")))
    label.styles.width = min(width, LONGEST_KEY)
    return label


def _explained(entry: Entry) -> list[Piece]:
    takes = " | ".join(entry.choices) or (EXAMPLES[entry.kind] if entry.kind != "text" else "")
    blank = f"Default: {entry.default}." if entry.default else "Optional."
    facts = ("Required." if entry.required else blank) + f" Takes {takes}" * bool(takes)
    return [words((f"{entry.about} " * bool(entry.about), ""), (facts, "muted"))]
