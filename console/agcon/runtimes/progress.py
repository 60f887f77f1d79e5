"""Passing a translation on, with running calls' output at a pace that a flood cannot raise."""

import asyncio
from typing import NamedTuple

from agcon.model.base import EntryId
from agcon.model.events import RuntimeEvent, ToolEnded, ToolProgressed
from agcon.model.values import Channel
from agcon.runtimes.interface import Turn

PROGRESS_SECONDS = 0.1


class Text(NamedTuple):
    """What a translation gives for `Turn.write`."""

    block: EntryId
    channel: Channel
    text: str


class Progress:
    def __init__(self, turn: Turn) -> None:
        self._turn = turn
        self._tails: dict[EntryId, ToolProgressed] = {}
        self._timer: asyncio.TimerHandle | None = None

    def report(self, event: RuntimeEvent) -> None:
        """In place of `Turn.report`. Output that is held back never follows its call's result."""
        if isinstance(event, ToolProgressed):
            self._tails[event.id] = event
            later = asyncio.get_running_loop().call_later
            self._timer = self._timer or later(PROGRESS_SECONDS, self.flush)
            return
        if isinstance(event, ToolEnded):
            self.forget(event.id)
        self._turn.report(event)

    def forget(self, call: EntryId) -> None:
        self._tails.pop(call, None)

    def flush(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None
        self._turn.report(*self._tails.values())
        self._tails.clear()
