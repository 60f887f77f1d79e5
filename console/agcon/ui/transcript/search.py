"""Finding a text in a conversation: in the entries at hand, and through the host beyond them."""

import asyncio
import re
import unicodedata
from collections.abc import Iterator, Sequence

from agcon.model.entries import Entry, ItemEntry, ToolEntry
from agcon.ui.paint.alignment import source
from agcon.ui.paint.pieces import Line, Piece
from agcon.ui.transcript.blocks import TranscriptBlocks
from agcon.ui.transcript.spots import Extent, Spot

ENTRIES_BETWEEN_KEYS = 20
SEARCHING = "searching…"

_LETTER = re.compile("[sS]{2}|.", re.DOTALL)


class Search:
    def __init__(self, blocks: TranscriptBlocks, text: str) -> None:
        self.text = text
        self.pattern = pattern_of(text)
        self.match: Extent | None = None
        """Empty where the host finds the text in an entry that does not show it."""
        self.note = SEARCHING
        self._blocks = blocks

    async def step(self, origin: Spot | None, direction: int) -> Entry | None:
        """To the nearest match past a spot, or else from the edge, and round if need be."""
        found = await self._from(origin, direction)
        self.note = ""
        if found is None and origin is not None:
            found = await self._from(None, direction)
            self.note = "wrapped"
        if found is None:
            self.match, self.note = None, "no match"
        return found

    async def enter(self, position: int, direction: int = 1) -> Entry | None:
        """To the first or the last match in an entry that is known to have one."""
        if self._blocks.entry_at(position) is None:
            await self._blocks.reading.reach(position)
        if (entry := self._blocks.entry_at(position)) and not self._take(entry, None, direction):
            self.match = Extent(Spot(position), Spot(position))
        return entry

    async def _from(self, origin: Spot | None, direction: int) -> Entry | None:
        reading, forward, beyond = self._blocks.reading, direction > 0, None
        behind, ahead = (reading.more_before, reading.more_after)[::direction]
        if origin is not None or not behind:
            entries = self._blocks.entries[::direction]
            if (found := await self._among(entries, origin, direction)) or not ahead:
                return found
            beyond = entries[-1].position if entries else None
        if hit := await reading.find(self.text, beyond, forward=forward):
            return await self.enter(hit.position, direction)
        if origin is None and behind:  # The host does not know text that is still streaming.
            return await self._among(self._blocks.entries[::direction], None, direction)
        return None

    async def _among(
        self, entries: Sequence[Entry], origin: Spot | None, direction: int
    ) -> Entry | None:
        for count, entry in enumerate(entries, 1):
            if origin and (entry.position - origin.position) * direction < 0:
                continue
            if count % ENTRIES_BETWEEN_KEYS == 0:
                await asyncio.sleep(0)
            held = self._blocks.entry_at(entry.position)
            if held and self._take(held, origin, direction):
                return held
        return None

    def _take(self, entry: Entry, origin: Spot | None, direction: int) -> bool:
        body = self._blocks.whole_body(entry)
        if origin and origin.position != entry.position:
            origin = None
        found = next(self._matches(entry, body, origin, direction), None)
        if found is None:
            return False
        if found.start.piece and body != self._blocks.body(entry):
            self._blocks.unfold(entry)
        self.match = found
        return True

    def _matches(
        self, entry: Entry, body: Sequence[Piece], origin: Spot | None, direction: int
    ) -> Iterator[Extent]:
        numbers = range(len(body))[::direction]
        if origin:
            numbers = range(len(body))[max(origin.piece, 0) :]
            numbers = numbers if direction > 0 else range(len(body))[: origin.piece + 1][::-1]
        for number in numbers:
            if isinstance(body[number], Line) and not self._counts(entry, body, number):
                continue
            for start, stop in self._spans(body, number)[::direction]:
                spot = Spot(entry.position, number, start)
                if origin is None or (spot > origin if direction > 0 else spot < origin):
                    yield Extent(spot, spot._replace(offset=stop))

    def _counts(self, entry: Entry, body: Sequence[Piece], number: int) -> bool:
        """Headings are the console's own words, and a call's only repeats its arguments."""
        if isinstance(entry, ToolEntry):
            return not any(self._spans(body, n) for n in range(number + 1, len(body)))
        return isinstance(entry, ItemEntry)

    def _spans(self, body: Sequence[Piece], number: int) -> list[tuple[int, int]]:
        """Those that begin in a piece. One may run on, where a long line was cut."""
        text, rest = source(body[number]), ""
        if (following := body[number + 1 : number + 2]) and not following[0].joint:
            rest = source(following[0])[: len(self.text)]
        return [one.span() for one in self.pattern.finditer(text + rest) if one.start() < len(text)]


def pattern_of(text: str) -> re.Pattern[str]:
    """As the host compares: whatever the case, and however an accent or a sharp s is written."""

    def spellings(letter: str) -> str:
        other = "ß" if letter.lower() == "ss" else unicodedata.normalize("NFD", letter)
        return (
            re.escape(letter) if other == letter else f"(?:{re.escape(letter)}|{re.escape(other)})"
        )

    composed = re.sub("[ßẞ]", "ss", unicodedata.normalize("NFC", text))
    return re.compile("".join(map(spellings, _LETTER.findall(composed))), re.IGNORECASE)
