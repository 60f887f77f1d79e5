"""Taking snapshots around one run and its tool calls, without holding the run up."""

import asyncio
import contextlib
from collections.abc import Iterable

from agcon.host.journal import Live
from agcon.host.workspace.index import Index
from agcon.model import events as ev

START_SECONDS = 0.1
"""What a run waits for its snapshot. The rest is taken while the model thinks."""
TOOL_SECONDS = 10
"""What the run's first tool waits for it, since the tool may destroy what is to be copied."""
SMALL_SCAN_SECONDS = 2


class Tracker:
    """Without an index, for files that are not on this host, it does nothing."""

    def __init__(self, live: Live, index: Index | None) -> None:
        self._live, self._index = live, index
        self._baseline: asyncio.Event | None = None

    async def open(self, began: float) -> None:
        if index := self._index:
            self._baseline = index.scan(opening=began)
            if index.is_small or not index.listed.is_set():
                await _wait(self._baseline, START_SECONDS)

    async def before_recording(self, events: Iterable[ev.Event]) -> None:
        calls = self._live.state.turn.calls
        started = (calls.get(event.id) for event in events if isinstance(event, ev.ToolStarted))
        if any(one and one.call.owned and not one.call.read_only for one in started):
            await self.before_tool()

    async def before_tool(self) -> None:
        if self._baseline:
            await _wait(self._baseline, TOOL_SECONDS)
            self._baseline = None
        if index := self._index:
            # So that an edit made meanwhile by someone else is not taken for the tool's.
            index.keep_present()
            if index.is_small:
                await _wait(index.scan(), SMALL_SCAN_SECONDS)

    def saw(self, event: ev.Event) -> None:
        """Called before the event is committed."""
        if self._index and isinstance(event, ev.ToolEnded):
            ending = self._live.state.turn.calls.get(event.id)
            if ending and not ending.call.read_only:
                self._index.keep_present()
                if self._index.is_rested:
                    self._index.scan()

    async def close(self, closing: asyncio.Event) -> None:
        if self._index and self._index.is_small:
            await _wait(closing, SMALL_SCAN_SECONDS)


async def _wait(event: asyncio.Event, seconds: float) -> None:
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
