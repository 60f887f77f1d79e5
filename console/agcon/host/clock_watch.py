"""Noticing that the clock was set, or that the machine slept. Neither is time spent working."""

import contextlib
import logging
import time
from collections.abc import Iterable

from agcon.host.journal import Journal, Live
from agcon.model.day_book import KEPT_SECONDS
from agcon.model.errors import StoreError
from agcon.model.events import Noted
from agcon.model.text import duration
from agcon.store import sums

JUMP_SECONDS = 10

log = logging.getLogger(__name__)


class ClockWatch:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._lead, self._head = _lead(), journal.head
        self._is_day_in_doubt = False

    async def look(self, running: Iterable[Live]) -> None:
        """To be called about once a second."""
        before, self._lead = self._lead, _lead()
        if abs(jump := self._lead - before) >= JUMP_SECONDS:
            log.warning("%s", words := _in_words(jump))
            note = f"{words} That does not count as working time."
            for live in running:
                clock = live.state.clock
                # A stretch that began since the last look is likelier to lie after the jump.
                if clock.runs and clock.latest and clock.latest.seq <= self._head:
                    live.commit(Noted(text=note, level="warning", clock_jump_s=jump))
            self._is_day_in_doubt = True
        self._head = self._journal.head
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
    return time.time() - time.monotonic()


def _in_words(jump: float) -> str:
    if jump < 0:
        return f"The clock was set back by {duration(round(-jump))}."
    return f"The machine slept for {duration(round(jump))}, or its clock was set ahead."
