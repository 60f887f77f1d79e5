"""The transcript on the screen, with a cursor that moves by entry."""

from collections.abc import Callable
from dataclasses import dataclass

from rich.segment import Segment
from textual import events
from textual.message import Message
from textual.strip import Strip

from agcon.model.base import EntryId
from agcon.model.entries import Entry, MessageEntry
from agcon.model.history import text_of
from agcon.model.summary import Summary
from agcon.model.text import inert
from agcon.ui.paint.pieces import Piece
from agcon.ui.state.reading import Reading
from agcon.ui.transcript.blocks import TranscriptBlocks
from agcon.ui.widgets.keys import bind
from agcon.ui.widgets.scroller import Scroller
from agcon.ui.widgets.viewport import Row, Sheet

_GUTTER = Strip.blank(1)


class Transcript(Scroller):
    BINDINGS = [
        bind("j", "move(1)", "next entry"),
        bind("k", "move(-1)", "previous entry"),
        bind("right_square_bracket", "prompt(1)", "next message of yours"),
        bind("left_square_bracket", "prompt(-1)", "previous message of yours"),
        bind("enter,space", "fold", "unfold", shown=True),
        bind("O", "screen.open_entry", "open", shown=True),
        bind("C", "copy", "copy"),
        bind("E", "screen.repair('edit')", "edit for the model"),
        bind("D", "screen.repair('drop')", "drop for the model"),
        bind("W", "screen.repair('rewind')", "rewind to here"),
        bind("escape", "end", "follow the end"),
    ]
    GUTTER = 2

    @dataclass
    class Pointed(Message):
        entry: Entry

    class Scrolled(Message):
        pass

    def __init__(self) -> None:
        super().__init__(Sheet(), follows=True)
        self._blocks: TranscriptBlocks | None = None
        self._cursor: EntryId | None = None
        self._wanted: EntryId | None = None
        self._seen = 0

    @property
    def current(self) -> Entry | None:
        blocks = self._blocks
        return blocks.reading.timeline.get(self._cursor) if blocks and self._cursor else None

    @property
    def unseen_lines(self) -> int | None:
        """What has arrived since the operator left the end. None while they are there."""
        if self._blocks is None or self.viewport.top is None:
            return None
        return self._blocks.reading.arrived - self._seen

    def show_text(self, pieces: list[Piece]) -> None:
        """In place of a conversation."""
        self._blocks = self._cursor = None
        self.viewport.blocks, self.viewport.top = Sheet(pieces), None
        self.redraw()

    def show(self, reading: Reading, summary: Summary | None) -> None:
        if self._blocks is None or self._blocks.reading is not reading:
            self._blocks = self.viewport.blocks = TranscriptBlocks(reading)
            self._cursor = self._wanted = self.viewport.top = None
        self._blocks.summary = summary
        if self._wanted and (wanted := reading.timeline.get(self._wanted)):
            self._point(wanted)
        self.redraw()

    def point_at(self, entry: EntryId, position: int) -> None:
        """Put the cursor on an entry, fetching its part of the history if need be."""
        if self._blocks is None:
            return
        if found := self._blocks.reading.timeline.get(entry):
            self._point(found)
            self.redraw()
        else:
            self._wanted = entry
            self._blocks.reading.go_to(position)

    def strips(self, width: int, height: int) -> list[Strip]:
        strips = super().strips(width, height)
        if blocks := self._blocks:
            if self.viewport.top is None:
                self._seen = blocks.reading.arrived
            if self.viewport.top is None or not self.in_view:
                blocks.reading.looking_at(None)
            else:
                blocks.reading.looking_at(self.in_view[0].place.position)
        mark = Strip([Segment("▎", self.painter.style("accent" if self.has_focus else "muted"))])
        return [
            Strip.join([mark if self._under_cursor(row) else _GUTTER, strip])
            for row, strip in zip(self.in_view, strips, strict=True)
        ]

    def scrolled(self) -> None:
        self.redraw()
        self.post_message(self.Scrolled())

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        return action not in ("fold", "copy") or self.current is not None

    def action_start(self) -> None:
        if self._blocks and self._blocks.reading.more_before:
            self._blocks.reading.go_to(0)
        super().action_start()

    def action_end(self) -> None:
        self._cursor = self._wanted = None
        if self._blocks and self._blocks.more_after:
            self._blocks.reading.go_to(None)
        super().action_end()

    def action_move(self, step: int) -> None:
        self._seek(step, lambda _: True)

    def action_prompt(self, step: int) -> None:
        self._seek(step, lambda e: isinstance(e, MessageEntry) and e.origin == "operator")

    def action_fold(self) -> None:
        if self._blocks and (entry := self.current):
            self.viewport.top = self.in_view[0].place
            self._blocks.toggled ^= {entry.id}
            self._point(entry)
            self.scrolled()

    def action_copy(self) -> None:
        if entry := self.current:
            self.app.copy_to_clipboard(inert(text_of(entry)))
            self.notify("Copied.")

    def on_click(self, event: events.Click) -> None:
        spot = event.get_content_offset(self)
        if self._blocks and spot is not None and spot.y < len(self.in_view):
            position = self.in_view[spot.y].place.position
            entry = self._blocks.entries[self._blocks.index_of(position)]
            if entry is self.current:
                self.action_fold()
            else:
                self._cursor = entry.id
                self.post_message(self.Pointed(entry))
                self.redraw()

    def _seek(self, step: int, wanted: Callable[[Entry], bool]) -> None:
        """Go on from the cursor, or from the edge of the view if the cursor is not in it."""
        if not (blocks := self._blocks) or not self.in_view:
            return
        first, last = self.in_view[0].place.position, self.in_view[-1].place.position
        if (entry := self.current) and first <= entry.position <= last:
            start = blocks.index_of(entry.position) + step
        else:
            start = blocks.index_of(last if step < 0 or self.viewport.top is None else first)
        for index in range(start, len(blocks) if step > 0 else -1, step):
            if wanted(blocks.entries[index]) and blocks.pieces(index):
                self._point(blocks.entries[index])
                self.post_message(self.Pointed(blocks.entries[index]))
                break
        else:
            if step > 0 and not blocks.more_after:
                self.action_end()
            else:
                self._point(blocks.entries[0 if step < 0 else -1])
        self.scrolled()

    def _point(self, entry: Entry) -> None:
        self._cursor, self._wanted = entry.id, None
        self.viewport.reveal(entry.position, self.size.height)

    def _under_cursor(self, row: Row) -> bool:
        entry, blocks = self.current, self._blocks
        if entry is None or blocks is None or row.place.position != entry.position:
            return False
        return row.place.piece >= blocks.lead_length(blocks.index_of(entry.position))
