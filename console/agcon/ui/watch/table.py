"""The list of the watch view, with its marks, its filter and its order."""

import time
from collections.abc import Callable, Hashable

from textual import events

from agcon.model.summary import Summary
from agcon.ui.paint.pieces import Line
from agcon.ui.panes.lists import is_meant
from agcon.ui.state.fleet import Fleet
from agcon.ui.watch.columns import Columns
from agcon.ui.watch.order import SORTS, Key, arrange, key_of
from agcon.ui.widgets.keys import bind
from agcon.ui.widgets.rows import RowList

HOLD_SECONDS = 2.0
"""After a move, so that the next key or click finds the row that it was aimed at."""


class Table(RowList[Summary]):
    BINDINGS = [
        bind("enter", "choose", "open", name="watching.open", shown=True),
        bind("space", "mark", "mark", name="watching.mark", shown=True),
        bind("asterisk", "mark_all", "mark all, or none", name="watching.mark_all"),
        bind("s", "sort", "sort", name="watching.sort", shown=True),
        bind("a", "archived", "show archived ones too", name="watching.archived"),
    ]
    KEEPS_A_CURSOR = False

    def __init__(self, fleet: Fleet, on_open: Callable[[Summary], None]) -> None:
        super().__init__()
        self._on_open = on_open
        self.sort, self.with_archived = next(iter(SORTS)), False
        self._fleet = fleet
        self._marks: set[Key] = set()
        self._held_until = 0.0

    @property
    def marked(self) -> list[Summary]:
        """Only rows that show, so that a filter never hides what a key acts on."""
        return [root for root in self.rows if key_of(root) in self._marks]

    @property
    def columns(self) -> Columns:
        return Columns(self.size.width - 2, list(self._fleet.desks))

    def unmark(self) -> None:
        self._marks.clear()

    def show_roots(self, *, afresh: bool = False) -> None:
        cursor = None if afresh else self.cursor
        before = [key_of(root) for root in self.rows]
        pinned = None if cursor is None else before[cursor]
        roots = (root for root in self._fleet.roots if self.with_archived or not root.archived)
        meant = (root for root in roots if key_of(root) == pinned or is_meant(root, self.needle))
        hold = not afresh and time.monotonic() < self._held_until
        self.empty = "" if self.needle else f"No conversation yet.{self._fleet.how_to_begin()}"
        self.show(arrange(meant, self.sort, before, cursor, hold=hold))

    def key_of(self, row: Summary) -> Hashable:
        return key_of(row)

    def matches(self, row: Summary, needle: str) -> bool:
        return True  # `show_roots` has filtered them, ahead of arranging.

    def line_of(self, row: Summary, width: int) -> Line:
        desk = self._fleet.desks.get(row.host)
        stale_since = desk.link.stale_since if desk and desk.link.problem else None
        marked, unread = key_of(row) in self._marks, self._fleet.is_unread(row)
        return self.columns.row(row, marked=marked, unread=unread, stale_since=stale_since)

    def moved(self) -> None:
        self._held_until = time.monotonic() + HOLD_SECONDS
        if self.cursor == len(self.rows) - 1:
            self._fleet.list_more()

    def filtered(self) -> None:
        self._fleet.list_more()
        self.show_roots(afresh=True)

    def chosen(self, row: Summary) -> None:
        self._on_open(row)

    def on_mouse_move(self, _: events.MouseMove) -> None:
        self._held_until = time.monotonic() + HOLD_SECONDS

    def action_mark(self) -> None:
        if row := self.current:
            self._marks ^= {key_of(row)}
        self.action_move(1)
        self._fleet.seat.on_change()

    def action_mark_all(self) -> None:
        self._marks = set() if self.marked else {key_of(root) for root in self.rows}
        self._fleet.seat.on_change()

    def action_sort(self) -> None:
        names = list(SORTS)
        self.sort = names[(names.index(self.sort) + 1) % len(names)]
        self.point_at(None)
        self.show_roots(afresh=True)
        self._fleet.seat.on_change()

    def action_archived(self) -> None:
        self.with_archived = not self.with_archived
        for desk in self._fleet.desks.values():
            desk.listing.include_archived()
        self._fleet.seat.on_change()
