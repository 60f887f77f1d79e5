"""The windows of a file of any size that lie near the operator's place in it."""

from bisect import bisect_left
from collections.abc import Awaitable, Callable
from operator import attrgetter
from typing import Any, Protocol

from agcon.protocol.files import FileWindow, Match, SearchResult

WINDOW_BYTES = 32 * 1024
MOST_WINDOWS = 12

_start = attrgetter("start")


class Read(Protocol):
    def __call__(self, **where: Any) -> Awaitable[FileWindow]: ...


Search = Callable[[str, int, bool], Awaitable[SearchResult]]


class Excerpt:
    def __init__(self, read: Read, search: Search) -> None:
        self.windows: list[FileWindow] = []
        self._read, self._search = read, search

    @property
    def more_after(self) -> bool:
        return bool(self.windows) and self.windows[-1].more

    def index_of(self, position: int) -> int:
        return bisect_left(self.windows, position, key=_start)

    async def jump(self, position: int, *, align: bool = True) -> FileWindow:
        """To the line at a byte. A negative one counts from the end."""
        align = align and position > 0
        window = await self._read(start=position, align=align, length=WINDOW_BYTES)
        self.windows = [window]
        return window

    async def surround(self, position: int) -> None:
        """Have a window on each side of the one at a position, and forget those far from it."""
        first = self.windows[0]
        if first.binary:
            return
        if first.start > 0 and self.index_of(position) < 1:
            earlier = await self._read(end=first.start, length=WINDOW_BYTES)
            if earlier.text:  # Otherwise only a byte-order mark comes before.
                self.windows = [earlier, *self.windows[: MOST_WINDOWS - 1]]
        if self.more_after and self.index_of(position) >= len(self.windows) - 2:
            later = await self._read(start=self.windows[-1].end, length=WINDOW_BYTES)
            self.windows = [*self.windows[1 - MOST_WINDOWS :], later]

    async def grow(self) -> None:
        """Catch up with a file that is written to, cut short or replaced."""
        last = self.windows[-1]
        again = await self._read(start=last.start, length=WINDOW_BYTES)
        if again.version == last.version and not last.more:
            return
        if again.more or not again.text.startswith(last.text):
            await self.jump(-WINDOW_BYTES)
        else:
            self.windows[-1] = again

    async def find(self, text: str, start: int, *, backward: bool) -> Match | None:
        place: int | None = start
        while place is not None:
            found = await self._search(text, place, backward)
            if found.match:
                return found.match
            place = found.resume
        return None
