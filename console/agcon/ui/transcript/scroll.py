"""A conversation on the screen, with a cursor that moves by entry and by block."""

from bisect import bisect_right
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from typing import Any

from rich.segment import Segment
from textual.message import Message
from textual.strip import Strip
from textual.worker import Worker

from agcon.model.base import EntryId
from agcon.model.entries import Entry, MessageEntry
from agcon.model.errors import AgconError
from agcon.model.summary import Summary
from agcon.ui.paint.alignment import Glyph
from agcon.ui.paint.pieces import Piece
from agcon.ui.state.reading import Reading
from agcon.ui.transcript.blocks import TranscriptBlocks
from agcon.ui.transcript.spots import END, Atlas, Spot
from agcon.ui.widgets.scroller import Scroller
from agcon.ui.widgets.viewport import Place, Row, Sheet

_GUTTER = Strip.blank(1)


class Scroll(Scroller):
    GUTTER = 2

    @dataclass
    class Pointed(Message, namespace="transcript"):
        entry: Entry

    class Scrolled(Message, namespace="transcript"):
        """The view, the search or the selection has changed."""

    def __init__(self) -> None:
        super().__init__(Sheet(), follows=True)
        self._blocks: TranscriptBlocks | None = None
        self._cursor: EntryId | None = None
        self._part: int | None = None
        """The first piece of the block under the cursor. None if that is on a whole entry."""
        self._wanted: EntryId | None = None
        self._seen = 0
        self._indented: dict[int, tuple[Strip, Strip]] = {}
        """The rows in view, so that one which only moves keeps all that is cached on it."""
        self._arriving = True
        """Whether the view may still go to what is unread: nothing else has placed it."""
        self._line_after: int | None = None
        self._journey: Worker[None] | None = None
        """Moves the view once the host has answered. Meanwhile it alone says what is fetched."""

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
        if self._blocks:
            self._leave()
        self.viewport.blocks = Sheet(pieces)
        self.redraw()

    def show(
        self, reading: Reading, summary: Summary | None, unread_after: int | None = None
    ) -> None:
        if self._blocks is None or self._blocks.reading is not reading:
            self._leave()
            self._blocks = self.viewport.blocks = TranscriptBlocks(reading)
        self._blocks.summary = summary
        self._arrive(self._blocks, unread_after)
        if self._wanted and (wanted := reading.timeline.get(self._wanted)):
            self._point(wanted)
        self.redraw()

    def point_at(self, entry: EntryId, position: int) -> None:
        """Put the cursor on an entry, fetching its part of the history if need be."""
        if self._blocks is None:
            return
        self._arriving = False
        if found := self._blocks.reading.timeline.get(entry):
            self._point(found)
            self.redraw()
        else:
            self._wanted = entry
            self._blocks.reading.go_to(position)

    def strips(self, width: int, height: int) -> list[Strip]:
        self.in_view = self.viewport.rows(height)
        if (blocks := self._blocks) is None:
            return [Strip.join([_GUTTER, row.strip]) for row in self.in_view]
        if self.viewport.top is None:
            self._seen = blocks.reading.arrived
        if not (self._arriving or self._journey):
            top = self.viewport.top and (
                self.in_view[0].place if self.in_view else self.viewport.top
            )
            blocks.reading.looking_at(top.position if top else None)
        mark = Strip([Segment("▎", self.painter.style("accent" if self.has_focus else "muted"))])
        marked, before, self._indented = self._marked_rows(), self._indented, {}
        strips = []
        for row in self.in_view:
            strip = self._decorated(row)
            if marked(row.place):
                strips.append(Strip.join([mark, strip]))
            else:
                kept = before.get(id(strip)) or (strip, Strip.join([_GUTTER, strip]))
                self._indented[id(strip)] = kept
                strips.append(kept[1])
        return strips

    def scrolled(self) -> None:
        self._arriving = False
        self.redraw()
        self.post_message(self.Scrolled())

    def action_start(self) -> None:
        self._stay()
        if self._blocks and self._blocks.reading.more_before:
            self._blocks.reading.go_to(0)
        super().action_start()

    def action_end(self) -> None:
        self._stay()
        self._cursor = self._wanted = None
        if self._blocks and (self._blocks.more_after or not self._blocks.reading.is_settled):
            self._blocks.reading.go_to(None)
        super().action_end()

    def action_move(self, step: int) -> None:
        self._seek(step, lambda _: True)

    def action_prompt(self, step: int) -> None:
        self._seek(step, lambda e: isinstance(e, MessageEntry) and e.origin == "operator")

    def action_block(self, step: int) -> None:
        if not (blocks := self._blocks) or not self.in_view:
            return
        origin = self._block_origin(step)
        last = len(blocks) - 1
        for index in range(
            min(blocks.index_of(origin[0]), last), last + 1 if step > 0 else -1, step
        ):
            entry = blocks.entries[index]
            for part in blocks.parts(entry)[::step]:
                here = entry.position, part.start
                if here > origin if step > 0 else here < origin:
                    self._point_at_part(blocks, entry, part)
                    return

    def action_fold(self) -> None:
        if self._blocks and self.in_view and (entry := self.current):
            self.viewport.top = self.in_view[0].place
            self._blocks.toggled ^= {entry.id}
            self._point(entry)
            self.scrolled()

    def _atlas(self) -> Atlas:
        assert self._blocks is not None
        return Atlas(self._blocks, self._glyphs)

    def _glyphs(self, piece: Piece) -> list[list[Glyph]]:
        return self.painter.glyphs(piece, self.size.width - self.GUTTER)

    def _decorated(self, row: Row) -> Strip:
        return row.strip

    def _leave(self) -> None:
        """Another conversation, or none, takes the place of this one."""
        self._stay()
        self._blocks = self._cursor = self._wanted = self.viewport.top = None
        self._arriving, self._line_after, self.in_view = True, None, []

    def _travel(self, journey: Callable[[], Coroutine[Any, Any, None]]) -> None:
        async def told() -> None:
            try:
                await journey()
            except AgconError as error:
                self.notify(str(error), severity="error")
            self._journey = None
            self.redraw()

        if self._journey:
            self._journey.cancel()
        self._arriving, self._journey = False, self.run_worker(told)

    def _stay(self) -> None:
        if self._journey:
            self._journey.cancel()
        self._journey = None

    def _arrive(self, blocks: TranscriptBlocks, unread_after: int | None) -> None:
        """Once for each absence, so what arrives under the operator's eyes gets no line."""
        reading, entries = blocks.reading, blocks.entries
        is_placed = self._line_after is not None and unread_after in (None, self._line_after)
        if is_placed or not reading.is_settled:
            return
        if unread_after is None:
            self._arriving = self._arriving and self.viewport.top is None
            return
        if reading.more_before and entries and entries[0].position > unread_after:
            if self._arriving:
                reading.go_to(unread_after + 1)
            return
        new = (one for one in entries[blocks.index_of(unread_after + 1) :] if blocks.body(one))
        first = next(new, None)
        if (first is None and reading.more_after) or not self.size.height:
            return
        self._line_after, blocks.first_unread = unread_after, first.position if first else None
        if first and self._arriving:
            self.viewport.top = Place(first.position)
            self.viewport.scroll(0, self.size.height)  # It follows the end if all that is new fits.
            self._seen = reading.arrived
        self._arriving = False

    def _seek(self, step: int, wanted: Callable[[Entry], bool]) -> None:
        """Go on from the cursor, or from the edge of the view if the cursor is not in it."""
        if not (blocks := self._blocks) or not self.in_view:
            return
        self._stay()
        first, last = self.in_view[0].place.position, self.in_view[-1].place.position
        if (entry := self.current) and first <= entry.position <= last:
            origin = entry.position + step
        else:
            origin = last if step < 0 or self.viewport.top is None else first

        async def page_on() -> None:
            while True:
                edge = blocks.entries[-1 if step > 0 else 0].position
                await blocks.reading.reach(edge)
                if self._seek_at_hand(blocks, edge + step, step, wanted):
                    return

        if not self._seek_at_hand(blocks, origin, step, wanted):
            self._travel(page_on)

    def _seek_at_hand(
        self, blocks: TranscriptBlocks, origin: int, step: int, wanted: Callable[[Entry], bool]
    ) -> bool:
        """False if it has to go on among entries that are not here yet."""
        ahead = (one for one in blocks.entries[::step] if (one.position - origin) * step >= 0)
        if entry := next((one for one in ahead if wanted(one) and blocks.body(one)), None):
            self._point(entry)
            self.post_message(self.Pointed(entry))
            self.scrolled()
        elif blocks.entries and (blocks.more_after if step > 0 else blocks.reading.more_before):
            return False
        elif step > 0:
            self.action_end()
        else:
            self.action_start()
        return True

    def _block_origin(self, step: int) -> tuple[int, int]:
        """The block that the next is counted from."""
        entry, marked = self.current, self._marked_rows()
        if entry and self._part is not None and any(marked(row.place) for row in self.in_view):
            return entry.position, self._part
        rows = [row for row in self.in_view if marked(row.place)]
        upward = step < 0 or (not rows and self.viewport.top is None)
        spot = self._atlas().spot((rows or self.in_view)[-1 if upward else 0].place)
        return spot.position, spot.piece - step

    def _point(self, entry: Entry) -> None:
        self._cursor, self._part, self._wanted = entry.id, None, None
        self.viewport.reveal(entry.position, self.size.height)

    def _point_at_part(self, blocks: TranscriptBlocks, entry: Entry, part: range) -> None:
        self._stay()
        if entry is not self.current:
            self.post_message(self.Pointed(entry))
        self._cursor, self._part, self._wanted = entry.id, part.start, None
        atlas, end = self._atlas(), Spot(entry.position, part[-1], END)
        first = Place(entry.position, blocks.lead_length(entry) + part.start)
        self.viewport.reveal_rows(first, atlas.place(end), self.size.height)
        self.scrolled()

    def _cursor_pieces(self) -> range:
        """Those of the current entry's body that the cursor is on."""
        if not (self._blocks and (entry := self.current)):
            return range(0)
        if self._part is None or not (parts := self._blocks.parts(entry)):
            return range(len(self._blocks.body(entry)))
        return parts[bisect_right(parts, self._part, key=lambda part: part.start) - 1]

    def _marked_rows(self) -> Callable[[Place], bool]:
        if not (self._blocks and (entry := self.current)):
            return lambda _: False
        lead, pieces = self._blocks.lead_length(entry), self._cursor_pieces()
        return lambda place: place.position == entry.position and place.piece - lead in pieces
