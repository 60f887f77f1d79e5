"""The inbox item that a key would answer, with all that it is about and its keys."""

from collections.abc import Sequence

from textual import events
from textual.strip import Strip

from agcon.model.inbox import Item
from agcon.protocol.results import Evidence
from agcon.ui.actions.choices import KIND_NAMES
from agcon.ui.paint import figures
from agcon.ui.paint.items import background, essentials
from agcon.ui.paint.pieces import Hint, Piece, hint_rows, line
from agcon.ui.widgets.canvas import Canvas, caption

SHARE_OF_THE_SCREEN = 0.45


class Card(Canvas):
    def __init__(self) -> None:
        super().__init__()
        self.display = False
        self._item: Item | None = None
        self._painted_whole: Item | None = None
        self._about: tuple[Item, Evidence | None] | None = None
        self._lead: Sequence[Piece] = ()
        self._full: Sequence[Piece] = ()
        self._brief: Sequence[Piece] = ()
        self._keys: Sequence[Hint] = ()
        self.key_to_read = ""

    def shows_all_of(self, item: Item) -> bool:
        """Whether everything that approving it would let run is on the screen now."""
        return self._painted_whole == item and self.size.height >= len(self._strips)

    def show(
        self, item: Item | None, evidence: Evidence | None, keys: Sequence[Hint], others: int
    ) -> None:
        self.display, self._item, self._keys = item is not None, item, keys
        if item is None:
            return
        if (item, evidence) != self._about or item.retry_at:
            self._about, self._lead = (item, evidence), essentials(item)
            self._full, self._brief = (background(item, evidence, brief=b) for b in (False, True))
        facts = [KIND_NAMES[item.kind], item.agent, figures.age(item.opened_at)]
        caption(self, title=" · ".join(facts + [f"{others} more here"] * (others > 0)))
        self.redraw()

    def on_click(self, event: events.Click) -> None:
        self.press_hint(event)

    def strips(self, width: int, height: int) -> list[Strip]:
        if (item := self._item) is None:
            return []
        keys = self._painted(hint_rows(self._keys, width), width, len(self._keys))
        room = max(int(self.app.size.height * SHARE_OF_THE_SCREEN) - len(keys), 2)
        lead = self._painted(self._lead, width, room)
        rows = lead + self._painted(self._full, width, room)
        vital = len(rows)
        if len(rows) > room:
            room -= 1
            rows = lead + self._painted(self._brief, width, room)
            vital = len(rows) if item.diff else len(lead)
            key = (self.key_to_read, "key")
            more = line(("… there is more: ", "warning"), key, (" shows all", ""))
            rows = [*rows[:room], *self.painter.paint(more, width)]
        rows += keys
        self._painted_whole = item if vital <= room else None
        self.styles.height = len(rows) + 1
        return rows

    def _painted(self, pieces: Sequence[Piece], width: int, room: int) -> list[Strip]:
        """Their rows, as far as it takes to tell that they overflow."""
        rows: list[Strip] = []
        for piece in pieces:
            if len(rows) <= room:
                rows += self.painter.paint(piece, width)
        return rows
