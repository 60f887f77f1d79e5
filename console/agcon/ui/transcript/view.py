"""The transcript with its keys, and searching in it."""

import re
from collections import deque
from collections.abc import Callable, Collection
from typing import NamedTuple

from rich.style import Style
from textual import events
from textual.binding import Binding
from textual.strip import Strip

from agcon.model.base import EntryId
from agcon.model.entries import Entry
from agcon.model.errors import AgconError
from agcon.model.summary import Summary
from agcon.ui.state.reading import Reading
from agcon.ui.transcript.marking import MarkedScroll
from agcon.ui.transcript.search import SEARCHING, Search, pattern_of
from agcon.ui.transcript.selection import Unit
from agcon.ui.transcript.spots import END, Extent, Spot
from agcon.ui.widgets.keys import bind, run_own_binding
from agcon.ui.widgets.scroller import restyled
from agcon.ui.widgets.viewport import Row

STEPS_AHEAD = 20
"""Presses of `n` that may wait for the host."""

_UNDERLINED = Style(underline=True)
"""So that more than its colour tells the current match from the others."""


class _Landing(NamedTuple):
    entry: EntryId
    position: int
    text: str


def _key(keys: str, action: str, name: str, label: str, *, shown: bool = False) -> Binding:
    return bind(keys, action, label, shown=shown, name=f"transcript.{name}")


class Transcript(MarkedScroll):
    BINDINGS = [
        _key("j", "move(1)", "next_entry", "next entry"),
        _key("k", "move(-1)", "previous_entry", "previous entry"),
        _key("right_curly_bracket", "block(1)", "next_block", "next paragraph or code block"),
        _key(
            "left_curly_bracket", "block(-1)", "previous_block", "previous paragraph or code block"
        ),
        _key("right_square_bracket", "prompt(1)", "next_prompt", "next message of yours"),
        _key("left_square_bracket", "prompt(-1)", "previous_prompt", "previous message of yours"),
        _key("enter,space", "fold", "fold", "unfold", shown=True),
        _key("O", "screen.open_entry", "open", "open", shown=True),
        _key("slash", "find", "search", "search", shown=True),
        _key("n", "again(1)", "next_match", "next match"),
        _key("N", "again(-1)", "previous_match", "previous match"),
        _key("shift+down", "select('row', 1, True)", "select_down", "select a row further down"),
        _key("shift+up", "select('row', -1, True)", "select_up", "select a row further up"),
        _key("shift+right", "select('word', 1, True)", "select_right", "select a word further on"),
        _key("shift+left", "select('word', -1, True)", "select_left", "select a word further back"),
        _key("alt+down", "select('row', 1, False)", "next_row", "select only the next row"),
        _key("alt+up", "select('row', -1, False)", "previous_row", "select only the row before"),
        _key("right", "select('word', 1, False)", "next_word", "select only the next word"),
        _key("left", "select('word', -1, False)", "previous_word", "select only the word before"),
        _key("C,ctrl+c", "copy", "copy", "copy", shown=True),
        _key("E", "screen.repair('edit')", "edit", "edit for the model"),
        _key("D", "screen.repair('drop')", "drop", "drop for the model"),
        _key("W", "screen.repair('rewind')", "rewind", "rewind to here"),
        _key("escape", "back", "end", "end the selection or the search, or follow the end"),
    ]

    def __init__(self, ask_for_text: Callable[[], None] | None = None) -> None:
        """`ask_for_text` gives the operator somewhere to type what to search for."""
        super().__init__()
        self.search: Search | None = None
        self.search_keys: Collection[str] = ("n", "N")
        self.item_waits = False
        """Whether those keys would otherwise answer an item."""
        self._ask_for_text = ask_for_text
        self._preview: re.Pattern[str] | None = None
        self._steps: deque[int] = deque(maxlen=STEPS_AHEAD)
        self._walking = False
        self._wary = False
        """A search has ended, and its keys have not been pressed since."""
        self._landing: _Landing | None = None

    @property
    def is_searching(self) -> bool:
        return self.search is not None or self._landing is not None

    def show(
        self, reading: Reading, summary: Summary | None, unread_after: int | None = None
    ) -> None:
        super().show(reading, summary, None if self._landing else unread_after)
        if self._blocks and (landing := self._landing):
            self._landing = None
            self._begin(Search(self._blocks, landing.text), landing.position)

    def land_on(self, entry: EntryId, position: int, text: str) -> None:
        """Search for a text from an entry of the conversation that is shown next."""
        self._landing = _Landing(entry, position, text)

    def preview(self, text: str) -> None:
        """Mark a text wherever it is in view, while it is being typed."""
        self._preview = pattern_of(text) if text else None
        self.redraw()

    def find(self, text: str) -> None:
        """From the end that is the newest match, and from anywhere else the next below."""
        self.end_search()
        if self._blocks and text:
            self._steps.append(-1 if self.viewport.top is None else 1)
            self._begin(Search(self._blocks, text))

    def end_search(self) -> None:
        self._stay()
        self._wary |= self.search is not None
        self.search = self._preview = None
        self.scrolled()

    def check_consume_key(self, key: str, character: str | None) -> bool:
        """Takes `n` and `N` from the screen, whose keys come first and would deny an item."""
        return (self.is_searching or self._wary) and key in self.search_keys

    async def on_key(self, event: events.Key) -> None:
        if self.check_consume_key(event.key, event.character):
            await run_own_binding(self, event)
            event.stop()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        match action:
            case "fold":
                return self.current is not None
            case "copy":
                return self.current is not None or self.marked is not None
            case "find":
                return self._blocks is not None and self._ask_for_text is not None
            case "again":
                return self.is_searching or self._wary
        return True

    def action_find(self) -> None:
        if self._ask_for_text:
            self._ask_for_text()

    def action_again(self, direction: int) -> None:
        if self.search:
            self._steps.append(direction)
            if not self._walking:
                self._begin(self.search)
        elif self._landing is None and self.item_waits:
            self._wary = False
            self.notify(
                "The search has ended, so this key now answers the item. Press it again to do so.",
                severity="warning",
            )
        elif self._landing is None:
            self.notify("The search has ended.")

    def action_back(self) -> None:
        if self.marked:
            self.marked = None
            self.scrolled()
        elif self.search:
            self.end_search()
        else:
            self.action_end()

    def _begin(self, search: Search, position: int | None = None) -> None:
        async def walk() -> None:
            try:
                if position is not None:
                    entry = await search.enter(position)
                    search.note = "" if entry else "no match"
                    self._land(search, entry)
                while self._steps:
                    direction = self._steps.popleft()
                    self._land(
                        search, await search.step(self._origin(search, direction), direction)
                    )
            except AgconError as error:
                search.note = "failed"
                self.notify(str(error), severity="error")
                self._steps.clear()
                self.scrolled()
            self._walking = False

        self.search, self._walking = search, True
        self._travel(walk)
        self.post_message(self.Scrolled())

    def _stay(self) -> None:
        super()._stay()
        self._steps.clear()
        self._walking = False
        if self.search and self.search.note == SEARCHING:
            self.search.note = ""

    def _origin(self, search: Search, direction: int) -> Spot | None:
        """The match, unless the operator has scrolled away from it."""
        if not self.in_view or (search.match is None and self.viewport.top is None):
            return search.match.start if search.match else None
        first, last = (self._atlas().spot(self.in_view[edge].place) for edge in (0, -1))
        if search.match and first[:2] <= search.match.start[:2] <= last[:2]:
            return search.match.start
        if direction < 0:
            return last._replace(offset=END)
        start = self._atlas().row(self.in_view[0].place).whole().start
        return start._replace(offset=start.offset - 1)

    def _land(self, search: Search, entry: Entry | None) -> None:
        if entry and search.match:
            if entry is not self.current:
                self.post_message(self.Pointed(entry))
            self._cursor, self._part, self.marked = entry.id, None, None
            self.viewport.centre(self._atlas().place(search.match.start), self.size.height)
        self.scrolled()

    def _leave(self) -> None:
        super()._leave()
        self._wary |= self.search is not None
        self.search = self._preview = None

    def _first_unit(self, unit: Unit, step: int) -> Extent | None:
        if self.search and (match := self.search.match) and match.start < match.stop:
            place = self._atlas().place(match.start)
            if any(row.place == place for row in self.in_view):
                return match if unit == "word" else self._atlas().row(place).whole()
        return super()._first_unit(unit, step)

    def _decorated(self, row: Row) -> Strip:
        search, strip = self.search, row.strip
        if pattern := self._preview or (search.pattern if search else None):
            text = self._atlas().row(row.place)
            strip = restyled(
                strip, text.cuts(text.occurrences(pattern)), self.painter.style("match")
            )
            if search and search.match and not self._preview:
                current = self.painter.style("chosen") + _UNDERLINED
                strip = restyled(strip, text.cuts([search.match]), current)
        return super()._decorated(row._replace(strip=strip))
