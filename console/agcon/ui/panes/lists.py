"""The inbox and the list of conversations, each over all hosts."""

from collections.abc import Hashable

from rich.cells import cell_len

from agcon.model.summary import Summary
from agcon.model.text import dollars, one_line
from agcon.ui.actions.choices import KIND_NAMES
from agcon.ui.paint import figures
from agcon.ui.paint.pieces import Line, Span, line
from agcon.ui.state.fleet import Fleet, Need
from agcon.ui.widgets.canvas import caption
from agcon.ui.widgets.keys import bind
from agcon.ui.widgets.rows import RowList

MOST_INBOX_ROWS = 8
HOST_CHARACTERS = 7
_SHORT_NAMES = KIND_NAMES | {
    "unknown_outcome": "Unknown",
    "interrupted": "Resume",
    "refused_history": "Refused",
    "context_full": "Full",
    "rate_limited": "Limited",
}
_TOLD_BY_MARK = ("running", "waiting", "completed", "failed", "cancelled")
"""In these states a long title takes the room of the word or the cost beside it."""

Member = tuple[int, Summary]


class Inbox(RowList[Need]):
    """Its cursor is on the item that a key would answer, and on no other.

    It opens an item at once, since the very next key is meant for the one that it moved to.
    """

    BINDINGS = [bind("enter", "screen.pane('conversation')")]
    KEEPS_A_CURSOR = False

    def __init__(self, fleet: Fleet) -> None:
        super().__init__()
        self._fleet = fleet
        self.empty = "Nothing needs you."

    def show_needs(self) -> None:
        needs, desk = self._fleet.inbox, self._fleet.desk
        self.styles.height = min(max(len(needs), 1), MOST_INBOX_ROWS) + 2
        caption(self, title=f"Inbox · {len(needs)}" if needs else "Inbox")
        self.set_class(bool(needs), "-urgent")
        self.show(needs)
        self.point_at((desk.host, desk.aim.item.id) if desk.aim.item else None)

    def key_of(self, row: Need) -> Hashable:
        return row.host, row.item.id

    def matches(self, row: Need, needle: str) -> bool:
        return needle in row.host.casefold() or super().matches(row, needle)

    def line_of(self, row: Need, width: int) -> Line:
        host, item = row
        return line(
            _host_tag(self._fleet, host),
            (f"{_SHORT_NAMES[item.kind]} ", "urgent" if self._fleet.is_live(host) else "muted"),
            (item.target or item.title, ""),
            right=((figures.age(item.opened_at), "muted"),),
        )

    def moved(self) -> None:
        if (row := self.current) and (desk := self._fleet.desks.get(row.host)):
            desk.open(row.item.conversation, row.item)


class Conversations(RowList[Member]):
    BINDINGS = [bind("enter", "screen.pane('conversation')")]
    KEEPS_A_CURSOR = False

    def __init__(self, fleet: Fleet) -> None:
        super().__init__()
        self._fleet = fleet
        self._listed: tuple[list[Summary], Summary | None] = ([], None)
        caption(self, title="Conversations")

    def show_conversations(self) -> None:
        """An archived one is listed for as long as it is open."""
        fleet, shown = self._fleet, self._fleet.desk.summary
        self.empty = "" if self.needle else f"None yet.{fleet.how_to_begin()}"
        if fleet.roots is not self._listed[0] or shown is not self._listed[1]:
            self._listed = (fleet.roots, shown)
            roots = (r for r in fleet.roots if not r.archived or (shown and shown in r.family()))
            self.show([member for root in roots for member in root.tree()])
        self.point_at((shown.host, shown.id) if shown else None)
        self.redraw()

    def key_of(self, row: Member) -> Hashable:
        return row[1].host, row[1].id

    def matches(self, row: Member, needle: str) -> bool:
        return is_meant(row[1], needle)

    def line_of(self, row: Member, width: int) -> Line:
        (depth, summary), fleet = row, self._fleet
        mark, cost = figures.STATE_MARKS[summary.state], summary.usage.cost_usd
        is_live = fleet.is_live(summary.host)
        if not is_live:
            mark, note = ("○", "muted"), ("stale", "warning")
        elif summary.archived:
            note = ("archived", "muted")
        elif summary.state in ("running", "completed"):
            note = (dollars(cost) if cost else "", "muted")
        else:
            note = (summary.state, mark[1])
        branch = ("  " * (depth - 1) + "└ " if depth else "", "line")
        whose = (f"{summary.agent}: ", "agent") if depth else _host_tag(fleet, summary.host)
        title = (summary.title, "bold" if not depth and fleet.is_unread(summary) else "")
        left = branch, mark, (" ", ""), whose, title
        is_tight = sum(cell_len(text) for text, _ in (*left, note)) >= width
        if is_tight and is_live and not summary.archived and summary.state in _TOLD_BY_MARK:
            return line(*left)
        return line(*left, right=(note,))

    def moved(self) -> None:
        if (row := self.current) and (desk := self._fleet.desks.get(row[1].host)):
            desk.open(row[1].id)
        if self.cursor == len(self.rows) - 1:
            self._fleet.list_more()

    def filtered(self) -> None:
        super().filtered()
        self._fleet.list_more()


def is_meant(summary: Summary, needle: str) -> bool:
    """Whether it has every word of a filter."""
    facts = f"{summary.host} {summary.title} {summary.agent} {summary.state} {summary.id}"
    return all(word in facts.casefold() for word in needle.casefold().split())


def _host_tag(fleet: Fleet, host: str) -> Span:
    """The first host goes without saying."""
    is_first = host == fleet.first.host
    return ("" if is_first else f"{one_line(host, HOST_CHARACTERS)} ", "accent")
