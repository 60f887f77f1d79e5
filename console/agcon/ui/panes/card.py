"""The inbox item that a key would answer, with all that it is about and its keys."""

from collections.abc import Sequence

from textual.strip import Strip

from agcon.model.inbox import Item
from agcon.protocol.results import Evidence
from agcon.ui.actions.choices import KIND_NAMES
from agcon.ui.paint import figures
from agcon.ui.paint.items import background, essentials
from agcon.ui.paint.pieces import Hint, Piece, hint_rows, line
from agcon.ui.widgets.canvas import Canvas, caption

SHARE_OF_THE_SCREEN = 0.4


class Card(Canvas):
    def __init__(self) -> None:
        super().__init__()
        self.display = False
        self._item: Item | None = None
        self._seen_whole: Item | None = None
        self._essentials: Sequence[Piece] = ()
        self._background: Sequence[Piece] = ()
        self._keys: Sequence[Hint] = ()

    def shows_all_of(self, item: Item) -> bool:
        """Whether everything that approving it would let run is on the screen now."""
        return bool(self.size.area) and self._seen_whole is not None and self._seen_whole == item

    def show(
        self, item: Item | None, evidence: Evidence | None, keys: Sequence[Hint], others: int
    ) -> None:
        self.display, self._item, self._keys = item is not None, item, keys
        if item is None:
            return
        self._essentials, self._background = (
            essentials(item),
            background(item, evidence, brief=True),
        )
        facts = [KIND_NAMES[item.kind], item.agent, figures.age(item.opened_at)]
        caption(self, title=" · ".join(facts + [f"{others} more here"] * (others > 0)))
        self.redraw()

    def strips(self, width: int, height: int) -> list[Strip]:
        paint = self.painter.paint
        keys = [paint(row, width)[0] for row in hint_rows(self._keys, width)]
        room = max(int(self.app.size.height * SHARE_OF_THE_SCREEN) - len(keys), 2)
        rows: list[Strip] = []
        needed = room
        for count, piece in enumerate([*self._essentials, *self._background], 1):
            rows += paint(piece, width)
            if count == len(self._essentials):
                needed = len(rows)
            if len(rows) > room:
                more = line(("… there is more: ", "warning"), ("o", "key"), (" shows all", ""))
                rows, room = [*rows[: room - 1], *paint(more, width)], room - 1
                break
        else:
            room = len(rows)
        rows += keys
        self._seen_whole = self._item if needed <= room and height >= len(rows) else None
        self.styles.height = len(rows) + 1
        return rows
