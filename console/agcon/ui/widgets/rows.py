"""A list of any length, whose cursor stays on its row while others come and go."""

from collections.abc import Hashable, Sequence
from typing import ClassVar, Generic, TypeVar

from textual import events
from textual.strip import Strip

from agcon.ui.paint.pieces import Line, words
from agcon.ui.widgets.canvas import Canvas, caption
from agcon.ui.widgets.keys import bind

T = TypeVar("T")

WHEEL_ROWS = 3

_NO_MATCH = "Nothing matches. Esc clears the filter."


class RowList(Canvas, Generic[T], can_focus=True):
    BINDINGS = [
        bind("j,down", "move(1)", name="list.down"),
        bind("k,up", "move(-1)", name="list.up"),
        bind("pagedown", "page(1)", name="list.page_down"),
        bind("pageup", "page(-1)", name="list.page_up"),
        bind("g,home", "jump(0)", name="list.first"),
        bind("G,end", "jump(-1)", name="list.last"),
        bind("enter", "choose"),
        bind("slash", "filter", "filter", name="list.filter", shown=True),
        bind("escape", "unfilter"),
    ]
    KEEPS_A_CURSOR: ClassVar[bool] = True
    """Whether a neighbour takes the cursor when its row goes. Otherwise no row has it."""

    def __init__(self, *, id: str | None = None) -> None:
        super().__init__(id=id)
        self.rows: Sequence[T] = ()
        self.cursor: int | None = None
        self.needle = ""
        self.empty = ""
        """What to say when there are no rows."""
        self.footnote = ""
        self._all: Sequence[T] = ()
        self._top = 0
        self._typing = False

    def key_of(self, row: T) -> Hashable:
        raise NotImplementedError

    def line_of(self, row: T, width: int) -> Line:
        raise NotImplementedError

    def matches(self, row: T, needle: str) -> bool:
        return needle in self.line_of(row, 200).text.casefold()

    def moved(self) -> None:
        """The operator moved the cursor."""

    def chosen(self, row: T) -> None:
        """The operator pressed Enter on a row, or clicked it twice."""

    def filtered(self) -> None:
        """The operator changed the filter."""
        self.show(self._all)

    @property
    def current(self) -> T | None:
        return None if self.cursor is None else self.rows[self.cursor]

    @property
    def is_filtering(self) -> bool:
        return self._typing or bool(self.needle)

    def show(self, rows: Sequence[T]) -> None:
        current, before, self._all = self.current, self.cursor, rows
        needle = self.needle.casefold()
        self.rows = [row for row in rows if self.matches(row, needle)] if needle else rows
        self.cursor = None if current is None else self._find(self.key_of(current))
        if self.cursor is not None and before is not None:
            self._top += (self.cursor - before) * (self._top > 0 or self.has_focus)
        elif self.rows and self.KEEPS_A_CURSOR:
            self.cursor = min(before or 0, len(self.rows) - 1)
        self.redraw()

    def point_at(self, key: Hashable) -> bool:
        """Move the cursor without telling anyone. False if there is no such row."""
        index = self._find(key)
        if index != self.cursor and (index is not None or not self.KEEPS_A_CURSOR):
            self._place(index)
        return index is not None

    def move_to(self, index: int) -> None:
        if self.rows:
            self._place(min(max(index, 0), len(self.rows) - 1))
            self.moved()

    def strips(self, width: int, height: int) -> list[Strip]:
        self._top = max(min(self._top, len(self.rows) - height), 0)
        caption(self, subtitle=self._subtitle(height))
        if not self.rows:
            nothing = _NO_MATCH if self.needle and not self.empty else self.empty
            return self.painter.paint(words((nothing, "muted"), margin=(" ", "")), width)
        strips, takes_keys = [], self.has_focus or not self.can_focus
        for index in range(self._top, min(self._top + height, len(self.rows))):
            row, here = self.line_of(self.rows[index], width - 2), index == self.cursor
            mark = ("▸" if here else " ", "accent" if takes_keys else "muted")
            (strip,) = self.painter.paint(Line((mark, *row.left), (*row.right, (" ", ""))), width)
            lit = here and takes_keys
            strips.append(strip.apply_style(self.painter.style("cursor")) if lit else strip)
        return strips

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        return action != "unfilter" or bool(self.needle)

    def action_move(self, step: int) -> None:
        self.move_to(self._top if self.cursor is None else self.cursor + step)

    def action_page(self, direction: int) -> None:
        self.action_move(direction * max(self.size.height - 1, 1))

    def action_jump(self, index: int) -> None:
        self.move_to(index % max(len(self.rows), 1))

    def action_choose(self) -> None:
        if self.current is None:
            self.action_move(0)
        else:
            self.chosen(self.current)

    def action_filter(self) -> None:
        self._typing = True
        self.redraw()

    def action_unfilter(self) -> None:
        self._set_filter("", typing=False)

    def take_key(self, event: events.Key) -> bool:
        """Ahead of every binding. True if the key went to a filter that is being typed."""
        if not self._typing or event.key.startswith("ctrl+") or event.key == "tab":
            return False
        match event.key:
            case "escape":
                self.action_unfilter()
            case "enter" | "down" | "up":
                self._set_filter(self.needle, typing=False)
                self.action_move(0)
            case "backspace":
                self._set_filter(self.needle[:-1], typing=True)
            case _ if event.is_printable and event.character:
                self._set_filter(self.needle + event.character, typing=True)
        return True

    def on_paste(self, event: events.Paste) -> None:
        if self._typing:
            self._set_filter(self.needle + event.text.strip().partition("\n")[0], typing=True)

    def on_blur(self) -> None:
        self._typing = False
        self.redraw()

    def on_click(self, event: events.Click) -> None:
        if (spot := event.get_content_offset(self)) and self._top + spot.y < len(self.rows):
            self.move_to(self._top + spot.y)
            if event.chain > 1:
                self.action_choose()

    def on_mouse_scroll_down(self) -> None:
        self._top += WHEEL_ROWS
        self.redraw()

    def on_mouse_scroll_up(self) -> None:
        self._top -= WHEEL_ROWS
        self.redraw()

    def on_resize(self) -> None:
        self._place(self.cursor)

    def _set_filter(self, needle: str, *, typing: bool) -> None:
        self.needle, self._typing = needle, typing
        self.filtered()
        self._place(self.cursor)

    def _place(self, index: int | None) -> None:
        self.cursor = index
        if index is not None:
            self._top = min(max(self._top, index - max(self.size.height, 1) + 1), index)
        self.redraw()

    def _find(self, key: Hashable) -> int | None:
        rows, guess = self.rows, self.cursor
        if guess is not None and guess < len(rows) and self.key_of(rows[guess]) == key:
            return guess
        return next((n for n in reversed(range(len(rows))) if self.key_of(rows[n]) == key), None)

    def _subtitle(self, height: int) -> str:
        parts = [self.footnote]
        if self.is_filtering:
            parts.append(f"/{self.needle}{'▏' * self._typing}")
        if len(self.rows) > height:
            place = self._top if self.cursor is None else self.cursor
            parts.append(f"{place + 1:,}/{len(self.rows):,}")
        return " · ".join(part for part in parts if part)
