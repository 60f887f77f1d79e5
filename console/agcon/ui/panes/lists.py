"""The inbox and the list of conversations."""

from collections.abc import Callable, Hashable

from agcon.model.inbox import Item
from agcon.model.summary import Summary
from agcon.model.text import dollars
from agcon.ui.actions.choices import KIND_NAMES
from agcon.ui.paint import figures
from agcon.ui.paint.pieces import Line, line
from agcon.ui.widgets.canvas import caption
from agcon.ui.widgets.keys import bind
from agcon.ui.widgets.rows import RowList

MOST_INBOX_ROWS = 8
_SHORT_NAMES = KIND_NAMES | {
    "unknown_outcome": "Unknown",
    "interrupted": "Resume",
    "refused_history": "Refused",
    "context_full": "Full",
    "rate_limited": "Limited",
}

Member = tuple[int, Summary]


class Inbox(RowList[Item]):
    """Its cursor is on the item that a key would answer, and on no other.

    It calls back at once, since the very next key is meant for the item that it moved to.
    """

    BINDINGS = [bind("enter", "screen.pane('conversation')")]
    KEEPS_A_CURSOR = False

    def __init__(self, on_move: Callable[[Item], None]) -> None:
        super().__init__()
        self._on_move = on_move
        self.empty = "Nothing needs you."

    def show_items(self, items: list[Item], aimed: Item | None) -> None:
        self.styles.height = min(max(len(items), 1), MOST_INBOX_ROWS) + 2
        caption(self, title=f"Inbox · {len(items)}" if items else "Inbox")
        self.set_class(bool(items), "-urgent")
        self.show(items)
        self.point_at(aimed.id if aimed else None)

    def key_of(self, row: Item) -> Hashable:
        return row.id

    def line_of(self, row: Item, width: int) -> Line:
        return line(
            (f"{_SHORT_NAMES[row.kind]} ", "urgent"),
            (row.target or row.title, ""),
            right=((figures.age(row.opened_at), "muted"),),
        )

    def moved(self) -> None:
        if item := self.current:
            self._on_move(item)


class Conversations(RowList[Member]):
    BINDINGS = [bind("enter", "screen.pane('conversation')")]
    KEEPS_A_CURSOR = False

    def __init__(self, on_move: Callable[[Summary], None], on_end: Callable[[], None]) -> None:
        super().__init__()
        self._on_move, self._on_end = on_move, on_end
        self.empty = "None yet."
        caption(self, title="Conversations")

    def key_of(self, row: Member) -> Hashable:
        return row[1].id

    def matches(self, row: Member, needle: str) -> bool:
        summary = row[1]
        return needle in f"{summary.title} {summary.agent} {summary.state} {summary.id}".casefold()

    def line_of(self, row: Member, width: int) -> Line:
        depth, summary = row
        cost = summary.usage.cost_usd
        if summary.state in ("running", "completed"):
            note = (dollars(cost) if cost else "", "muted")
        else:
            note = (summary.state, figures.STATE_MARKS[summary.state][1])
        branch = ("  " * (depth - 1) + "└ " if depth else "", "line")
        agent = (f" {summary.agent}:" if depth else "", "agent")
        mark = figures.STATE_MARKS[summary.state]
        return line(branch, mark, agent, (f" {summary.title}", ""), right=(note,))

    def moved(self) -> None:
        if row := self.current:
            self._on_move(row[1])
        if self.cursor == len(self.rows) - 1:
            self._on_end()

    def filtered(self) -> None:
        super().filtered()
        self._on_end()
