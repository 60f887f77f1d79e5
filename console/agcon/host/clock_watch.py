"""Noticing that the clock was set, or that the machine slept. Neither is time spent working."""

import contextlib
import logging
import time
from collections.abc import Callable, Iterable

from agcon.host.journal import Journal, Live
from agcon.model.day_book import KEPT_SECONDS
from agcon.model.errors import StoreError
from agcon.model.events import Noted
from agcon.model.text import duration
from agcon.store import sums

JUMP_SECONDS = 10

log = logging.getLogger(__name__)


class ClockWatch:
    def __init__(self, journal: Journal, running: Callable[[], Iterable[Live]]) -> None:
        self._journal, self._running = journal, running
        self._lead = _lead()
        self._is_day_in_doubt = False

    def notice(self) -> None:
        """Before every commit: one that ended a stretch of work would leave the jump in it."""
        before, self._lead = self._lead, _lead()
        if abs(jump := self._lead - before) >= JUMP_SECONDS:
            log.warning("%s", words := _in_words(jump))
            note = f"{words} That does not count as working time."
            for live in self._running():
                if live.state.clock.runs:
                    live.commit(Noted(text=note, level="warning", clock_jump_s=jump))
            self._is_day_in_doubt = True

    async def look(self) -> None:
        """To be called about once a second."""
        self.notice()
        if self._is_day_in_doubt and self._journal.is_flushed:
            with contextlib.suppress(StoreError):
                await self._read_the_day()

    async def _read_the_day(self) -> None:
        """Only the latest days are in memory, and today may not have been one of them."""
        journal, head = self._journal, self._journal.head
        book = await journal.reader.run(sums.day_book, time.time() - KEPT_SECONDS)
        if journal.head == head:
            journal.today.book, self._is_day_in_doubt = book, False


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
