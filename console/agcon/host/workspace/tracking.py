"""Taking snapshots around one run and its tool calls, without holding the run up."""

import asyncio
import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path

from agcon.host.recording.journal import Live
from agcon.host.workspace.index import Index, wait_for
from agcon.model import events as ev
from agcon.model.base import EntryId
from agcon.model.values import ToolCall

START_SECONDS = 0.1
"""What a run waits for its snapshot. The rest is taken while the model thinks."""
TOOL_SECONDS = 10
"""What the run's first tool waits for it, since the tool may destroy what is to be copied."""
LATER_TOOL_SECONDS = 0.5
"""Enough for copying the files that the call names."""
SMALL_SCAN_SECONDS = 2
ARGUMENT_CHARACTERS = 4_000


class Tracker:
    """Without an index, for files that are not on this host, it does nothing."""

    def __init__(
        self, live: Live, index: Index | None, fetch: Callable[[], object] | None = None
    ) -> None:
        """`fetch` asks for an update, where the index is of a copy of served files."""
        self._live, self._index, self._fetch = live, index, fetch
        self._baseline: asyncio.Event | None = None
        self._patience: float = TOOL_SECONDS
        self._is_there = True

    async def open(self, began: float) -> None:
        if index := self._index:
            self._baseline = index.scan(opening=began)
            if index.is_small or not index.listed.is_set():
                await wait_for(self._baseline, START_SECONDS)

    async def before_recording(self, events: Iterable[ev.Event]) -> None:
        for event in events:
            if isinstance(event, ev.ToolStarted):
                starting = self._live.state.turn.calls.get(event.id)
                if starting and starting.call.owned:
                    await self.before_tool(event.id)

    async def before_tool(self, call: EntryId) -> None:
        index, starting = self._index, self._live.state.turn.calls.get(call)
        if index is None or starting is None or starting.call.read_only:
            return
        if self._baseline and not self._baseline.is_set():
            index.recorder.wanted.extend(_paths_in(starting.call, index.root.path))
            await wait_for(self._baseline, self._patience)
            self._patience = LATER_TOOL_SECONDS
        # So that an edit made meanwhile by someone else is not taken for the tool's.
        index.keep_present()
        if index.is_small and index.is_recorded:
            await wait_for(index.scan(), SMALL_SCAN_SECONDS)

    def saw(self, event: ev.Event) -> None:
        """Called before the event is committed."""
        if self._fetch and isinstance(event, ev.ToolEnded | ev.Checkpointed):
            self._fetch()
        elif self._index and isinstance(event, ev.ToolEnded):
            self._warn_if_gone(self._index.root.path)
            ending = self._live.state.turn.calls.get(event.id)
            if ending and not ending.call.read_only:
                self._index.keep_present()
                if self._index.is_rested:
                    self._index.scan(can_wait=True)

    async def close(self, closing: asyncio.Event) -> None:
        if self._index and self._index.is_small:
            await wait_for(closing, SMALL_SCAN_SECONDS)

    def _warn_if_gone(self, workspace: Path) -> None:
        was_there, self._is_there = self._is_there, os.access(workspace, os.F_OK)
        if was_there and not self._is_there:
            text = f"The workspace {workspace} is gone. Create it again for the tools that need it."
            self._live.commit(ev.Noted(text=text, level="warning"))


def _paths_in(call: ToolCall, root: Path) -> list[str]:
    """Whatever in its arguments might be a path. A wrong guess costs nothing."""
    texts = [
        v[:ARGUMENT_CHARACTERS]
        for v in (call.title, *call.arguments.values())
        if isinstance(v, str)
    ]
    words = (word for text in texts for word in (text, *re.split(r"[\s'\"<>|&;=()]+", text)))
    return [os.path.normpath(word).removeprefix(f"{root}/") for word in dict.fromkeys(words)]
