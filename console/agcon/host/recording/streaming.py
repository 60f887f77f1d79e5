"""Streamed text: sent at once, in coalesced deltas, and saved about once a second."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from agcon.host.recording.feed import Feed
from agcon.host.recording.journal import Live
from agcon.model import events as ev
from agcon.model.base import EntryId
from agcon.model.masking import MaskedStream
from agcon.model.values import Channel
from agcon.runtimes.secrets import known

SEND_SECONDS = 0.025
SAVE_SECONDS = 1.0
BEAT_SECONDS = 0.2
RECORD_CHARACTERS = 2**18
"""A flood is saved whenever it has this many, since each step holds a few copies of a record."""


@dataclass
class _Tail:
    """Text that has not been passed on yet, and where in its block it begins."""

    offset: int
    pieces: list[str] = field(default_factory=list)


class TextStream:
    def __init__(self, live: Live, feed: Feed) -> None:
        self._live, self._feed = live, feed
        self._lengths: dict[EntryId, int] = {}
        self._masked: dict[EntryId, tuple[MaskedStream, Channel, EntryId | None]] = {}
        self._holding: dict[EntryId, None] = {}
        self._starts: list[ev.Record] = []
        self._unsent: dict[EntryId, _Tail] = {}
        self._unsaved: dict[EntryId, _Tail] = {}
        self._unsaved_characters = 0
        self._send_timer: asyncio.TimerHandle | None = None
        self._save_timer: asyncio.TimerHandle | None = None

    def write(self, block: EntryId, channel: Channel, text: str, call: EntryId | None) -> None:
        if mask := known.mask():
            if block not in self._masked:
                self._masked[block] = MaskedStream(), channel, call
            self._holding[block] = None
            text = self._masked[block][0].feed(mask, text)
        self._write(block, channel, text, call)

    def release(self) -> None:
        """The text has paused or ended, so pass on any end that looked like a secret's start."""
        holding, self._holding = self._holding, {}
        for block in holding:
            stream, channel, call = self._masked[block]
            self._write(block, channel, stream.flush(known.mask()), call)

    def _write(self, block: EntryId, channel: Channel, text: str, call: EntryId | None) -> None:
        for start in range(0, len(text), RECORD_CHARACTERS):
            self._write_part(block, channel, text[start : start + RECORD_CHARACTERS], call)

    def _write_part(
        self, block: EntryId, channel: Channel, text: str, call: EntryId | None
    ) -> None:
        offset = self._lengths.get(block)
        self._lengths[block] = (offset or 0) + len(text)
        if offset is None:
            start = ev.TextStarted(id=block, channel=channel, text=text, model_call=call)
            if not self._starts:  # In a flood, those of one pass of the loop share a frame.
                asyncio.get_running_loop().call_soon(self._send_starts)
            self._starts += self._live.commit(start)
            return
        _add(self._unsaved, block, offset, text)
        self._save_timer = self._save_timer or _call_within(SAVE_SECONDS, self.save)
        if self._live.id in self._feed.followers:  # Whoever comes later is sent it from the disk.
            _add(self._unsent, block, offset, text)
            loop = asyncio.get_running_loop()
            self._send_timer = self._send_timer or loop.call_later(SEND_SECONDS, self._send)
        else:
            self._unsent.clear()
        self._unsaved_characters += len(text)
        if self._unsaved_characters >= RECORD_CHARACTERS:
            self.save()

    def show(self, event: ev.TextAppended | ev.ToolProgressed) -> None:
        """Send an event to followers without storing it."""
        self._send_starts()
        live = self._live
        self._feed.live(
            ev.Record(
                seq=0, conversation=live.id, at=time.time(), agent=live.state.agent, event=event
            )
        )

    def save(self) -> None:
        self._send()
        if self._save_timer:
            self._save_timer.cancel()
            self._save_timer = None
        if self._unsaved:
            self._unsaved_characters = 0
            self._live.commit(*_drain(self._unsaved))

    def _send_starts(self) -> None:
        starts, self._starts = self._starts, []
        if starts:
            self._feed.live(*starts)

    def _send(self) -> None:
        if self._send_timer:
            self._send_timer.cancel()
            self._send_timer = None
        for event in _drain(self._unsent):
            self.show(event)


def _call_within(seconds: float, callback: Callable[[], None]) -> asyncio.TimerHandle:
    """On a beat, so that the saves of many conversations share a transaction."""
    loop = asyncio.get_running_loop()
    latest = loop.time() + seconds
    return loop.call_at(latest - latest % BEAT_SECONDS, callback)


def _add(tails: dict[EntryId, _Tail], block: EntryId, offset: int, text: str) -> None:
    if block not in tails:
        tails[block] = _Tail(offset)
    tails[block].pieces.append(text)


def _drain(tails: dict[EntryId, _Tail]) -> list[ev.TextAppended]:
    events = [
        ev.TextAppended(id=block, offset=tail.offset, text="".join(tail.pieces))
        for block, tail in tails.items()
    ]
    tails.clear()
    return events
