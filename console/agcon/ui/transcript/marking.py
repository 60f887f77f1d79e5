"""Selecting in a conversation, by mouse and by keys, and copying."""

from textual import events
from textual.geometry import Offset
from textual.strip import Strip
from textual.timer import Timer

from agcon.model.errors import AgconError
from agcon.model.history import text_of
from agcon.model.text import inert
from agcon.ui.transcript import clipboard
from agcon.ui.transcript.entries import folds
from agcon.ui.transcript.scroll import Scroll
from agcon.ui.transcript.selection import CLICK_UNITS, Selection, Unit, neighbour, under, units
from agcon.ui.transcript.spots import END, Extent, Spot
from agcon.ui.widgets.scroller import restyled
from agcon.ui.widgets.viewport import Row

EDGE_SCROLL_SECONDS = 0.05


class MarkedScroll(Scroll):
    def __init__(self) -> None:
        super().__init__()
        self.marked: Selection | None = None
        self._grip: Extent | None = None
        """What was under the pointer when its button went down."""
        self._pressed_at = self._pointer = Offset()
        self._dragged = False
        self._edge_scroll: Timer | None = None

    @property
    def marked_text(self) -> str:
        return self._atlas().text(self.marked.extent) if self.marked else ""

    def action_fold(self) -> None:
        self.marked = None
        super().action_fold()

    def action_move(self, step: int) -> None:
        self.marked = None
        super().action_move(step)

    def action_prompt(self, step: int) -> None:
        self.marked = None
        super().action_prompt(step)

    def action_block(self, step: int) -> None:
        self.marked = None
        super().action_block(step)

    def action_select(self, unit: Unit, step: int, extend: bool) -> None:
        if not (self._blocks and self.in_view):
            return
        atlas = self._atlas()
        if self.marked:
            head = neighbour(atlas, self.viewport, self.marked.head, unit, step)
        elif first := self._first_unit(unit, step):
            head = first
        else:
            return
        if self.marked and extend:
            self.marked.head = head
        else:
            self.marked = Selection(head)
        place = atlas.place(head.start)
        self.viewport.reveal_rows(place, place, self.size.height)
        self.scrolled()

    def action_copy(self) -> None:
        """The selection, or else the block or the entry under the cursor."""
        blocks, entry = self._blocks, self.current
        if blocks and self.marked:
            if not all(blocks.entry_at(end.position) for end in self.marked.extent):
                self.notify(
                    "Part of the selection is no longer loaded. Select less, or export it all.",
                    severity="warning",
                )
                return
            text = self.marked_text
        elif entry and (pieces := self._cursor_pieces()):
            drawn = Extent(Spot(entry.position, pieces[0]), Spot(entry.position, pieces[-1], END))
            whole = inert(text_of(entry)) if self._part is None else ""
            text = whole or self._atlas().text(drawn)
        else:
            return
        self.run_worker(self._copy(text))

    def on_mouse_down(self, event: events.MouseDown) -> None:
        self._dragged = False
        if event.button == 1 and self._blocks and self.in_view:
            self._pressed_at = self._pointer = event.get_content_offset_capture(self)
            self._grip = self._under_pointer("character")
            self.capture_mouse()

    def on_mouse_move(self, event: events.MouseMove) -> None:
        self._pointer = event.get_content_offset_capture(self)
        if not event.button:  # It went up elsewhere, before the mouse was captured.
            self._let_go()
        if self._grip and (self._dragged or self._pointer != self._pressed_at):
            self._drag()
            if self._edge_scroll is None:
                self._edge_scroll = self.set_interval(EDGE_SCROLL_SECONDS, self._scroll_at_edge)

    def on_mouse_up(self) -> None:
        self._let_go()

    def on_hide(self) -> None:
        self._let_go()

    def on_click(self, event: events.Click) -> None:
        spot, blocks = event.get_content_offset(self), self._blocks
        if self._dragged or not blocks or spot is None or spot.y >= len(self.in_view):
            return
        self._pointer, self.marked = spot, None
        here = self._atlas().spot(self.in_view[spot.y].place)
        if (entry := blocks.entry_at(here.position)) is None:
            return
        if entry is not self.current:
            self.post_message(self.Pointed(entry))
        self._cursor, self._part = entry.id, None
        if here.piece == 0 and folds(entry):
            self.action_fold()
            return
        if event.chain > 1:
            found = self._under_pointer(CLICK_UNITS[min(event.chain, len(CLICK_UNITS)) - 1])
            self.marked = Selection(found) if found.start < found.stop else None
        self.scrolled()

    def _leave(self) -> None:
        super()._leave()
        self._let_go()
        self.marked = None

    def _decorated(self, row: Row) -> Strip:
        if self.marked is None:
            return row.strip
        start, stop = extent = self.marked.extent
        if not start.position <= row.place.position <= stop.position:
            return row.strip
        cuts = self._atlas().row(row.place).cuts([extent])
        return restyled(row.strip, cuts, self.painter.style("selection"))

    def _first_unit(self, unit: Unit, step: int) -> Extent | None:
        """Under the cursor if that is in view, and else at the edge of the view."""
        atlas, marked = self._atlas(), self._marked_rows()
        rows = [row for row in self.in_view if marked(row.place)] or self.in_view
        found = (one for row in rows[::step] for one in units(atlas.row(row.place), unit)[::step])
        return next(found, None)

    def _under_pointer(self, unit: Unit) -> Extent:
        x, y = self._pointer
        last = len(self.in_view) - 1
        cell = -1 if y < 0 else self.size.width if y > last else x - 1
        return under(self._atlas().row(self.in_view[min(max(y, 0), last)].place), cell, unit)

    def _drag(self) -> None:
        if not (self._grip and self.in_view):
            return
        if not self._dragged:  # Text that streams must not slide away under the pointer.
            self._dragged, self.viewport.top = True, self.in_view[0].place
        self.marked = Selection(self._grip)
        self.marked.head = self._under_pointer("character")
        self.scrolled()

    def _scroll_at_edge(self) -> None:
        """The faster, the further the pointer is beyond it."""
        y, height = self._pointer.y, self.size.height
        if beyond := min(y, 0) or max(y - height + 1, 0):
            self.action_step(beyond)
            self._drag()

    def _let_go(self) -> None:
        if self._edge_scroll:
            self._edge_scroll.stop()
        if self._grip:
            self.release_mouse()
        self._grip = self._edge_scroll = None

    async def _copy(self, text: str) -> None:
        try:
            self.notify(await clipboard.copy(self.app, text) if text else "There is no text here.")
        except AgconError as error:
            self.notify(str(error), severity="warning")
