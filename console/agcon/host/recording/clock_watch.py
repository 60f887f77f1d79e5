"""Noticing time that was not spent working: a jump of the clock, a sleep, a wait for the log."""

import contextlib
import logging
import time
from collections.abc import Callable, Iterable

from agcon.host.recording.journal import Journal, Live
from agcon.model.base import ConversationId
from agcon.model.day_book import KEPT_SECONDS
from agcon.model.errors import StoreError
from agcon.model.events import Noted
from agcon.model.text import duration
from agcon.store import sums

JUMP_SECONDS = 10
HELD_SECONDS = 3
"""Work that is silent this long, while the log cannot be written, is taken to wait for it."""

log = logging.getLogger(__name__)


class ClockWatch:
    def __init__(self, journal: Journal, running: Callable[[], Iterable[Live]]) -> None:
        self._journal, self._running = journal, running
        self._lead = _lead()
        self._is_day_in_doubt = False
        self._active_at: dict[ConversationId, float] = {}
        """When each last committed anything, in this outage."""

    def before_commit(self, live: Live) -> None:
        """A commit that ended a stretch of work would leave the jump or the wait in it."""
        self.notice()
        self._note_wait(live)

    def before_outage_ends(self) -> None:
        for live in self._running():
            self.before_commit(live)
        self._active_at.clear()

    def notice(self) -> None:
        before, self._lead = self._lead, _lead()
        if abs(jump := self._lead - before) >= JUMP_SECONDS:
            log.warning("%s", words := _in_words(jump))
            for live in self._running():
                if live.state.clock.runs:
                    _leave_out(live, jump + self._take_wait(live), words)
            self._is_day_in_doubt = True

    async def look(self) -> None:
        """To be called about once a second."""
        self.notice()
        if self._is_day_in_doubt and self._journal.is_flushed:
            with contextlib.suppress(StoreError):
                await self._read_the_day()

    def _note_wait(self, live: Live) -> None:
        if (wait := self._take_wait(live)) >= HELD_SECONDS and live.state.clock.runs:
            _leave_out(live, wait, f"The log could not be written for {duration(round(wait))}.")

    def _take_wait(self, live: Live) -> float:
        """The seconds of an outage since it was last asked."""
        outage, now = self._journal.outage, time.monotonic()
        if not outage.problem:
            return 0
        since, self._active_at[live.id] = self._active_at.get(live.id, outage.began_at), now
        return now - since

    async def _read_the_day(self) -> None:
        """Only the latest days are in memory, and today may not have been one of them."""
        journal, head = self._journal, self._journal.head
        book = await journal.reader.run(sums.day_book, time.time() - KEPT_SECONDS)
        if journal.head == head:
            journal.today.book, self._is_day_in_doubt = book, False


def _leave_out(live: Live, seconds: float, why: str) -> None:
    note = f"{why} That does not count as working time."
    live.unattended().commit(Noted(text=note, level="warning", left_out_s=seconds))


def _lead() -> float:
    """The monotonic clock is never set, and stands still while the machine sleeps."""
    while True:
        steady, shown = time.monotonic(), time.time()
        if time.monotonic() - steady < 1:  # A pause between the readings would look like a jump.
            return shown - steady


def _in_words(jump: float) -> str:
    if jump < 0:
        return f"The clock was set back by {duration(round(-jump))}."
    return f"The machine slept for {duration(round(jump))}, or its clock was set ahead."
