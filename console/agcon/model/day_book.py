"""What a whole host has spent lately, kept by quarter of an hour so that any zone can ask."""

import datetime as dt
from collections.abc import Iterable

from agcon.model import events as ev
from agcon.model.base import ConversationId, EntryId
from agcon.model.clock import Stretch
from agcon.model.days import QUARTER_SECONDS, quarter_of
from agcon.model.usage import Caps, Tally, Usage

KEPT_SECONDS = 2 * 86_400


class DayBook:
    def __init__(self) -> None:
        self.quarters: dict[int, Tally] = {}
        """Ended calls, by when they began."""
        self.in_flight: dict[EntryId, tuple[float, bool]] = {}
        """When each began, and whether it is inferred."""
        self.raised: dict[dt.date, Caps] = {}
        self.noted: set[tuple[dt.date, str]] = set()
        self._worked: dict[int, float] = {}
        self._working: dict[ConversationId, Stretch] = {}
        self._sum: tuple[range, Tally] = (range(0), Tally())

    def apply(self, record: ev.Record) -> None:
        if record.inherited:
            return
        match event := record.event:
            case ev.ModelCallStarted():
                self.in_flight[event.id] = (record.at, event.inferred)
            case ev.ModelCallEnded() if event.id in self.in_flight:
                start, inferred = self.in_flight.pop(event.id)
                call = Tally.of_call(event.tokens, event.cost, inferred=inferred)
                self._add(quarter_of(start), call)
            case ev.DayBudgetRaised():
                before = self.raised.get(event.day, Caps())
                self.raised[event.day] = before.overridden_by(event.caps)
            case ev.CapNoted() if event.day:
                self.noted.add((event.day, event.subject))

    def work(self, stretches: Iterable[Stretch]) -> None:
        """Take note of stretches as they begin, and again as they end."""
        for stretch in stretches:
            if stretch.end is None:
                self._working[stretch.conversation] = stretch
                continue
            if (open_ := self._working.get(stretch.conversation)) and open_.seq == stretch.seq:
                del self._working[stretch.conversation]
            start = max(stretch.start, stretch.end - KEPT_SECONDS)
            for quarter in range(quarter_of(start), quarter_of(stretch.end) + 1):
                began = quarter * QUARTER_SECONDS
                seconds = min(stretch.end, began + QUARTER_SECONDS) - max(start, began)
                self._worked[quarter] = self._worked.get(quarter, 0) + seconds

    def usage(self, start: float, end: float, now: float) -> Usage:
        """Of the day between two moments. Calls in flight are not in it."""
        day = range(quarter_of(start), quarter_of(end))
        if self._sum[0] != day:
            self._forget_before(quarter_of(now - KEPT_SECONDS))
            self._sum = day, sum((t for q, t in self.quarters.items() if q in day), Tally())
        seconds = sum(self._worked.get(quarter, 0) for quarter in day)
        seconds += sum(max(now - max(one.start, start), 0) for one in self._working.values())
        return self._sum[1].usage(seconds)

    def calls_in_flight(self, since: float) -> int:
        return sum(start >= since and not inferred for start, inferred in self.in_flight.values())

    def _add(self, quarter: int, call: Tally) -> None:
        self.quarters[quarter] = self.quarters.get(quarter, Tally()) + call
        day, total = self._sum
        if quarter in day:
            self._sum = day, total + call

    def _forget_before(self, oldest: int) -> None:
        self.quarters = {q: tally for q, tally in self.quarters.items() if q >= oldest}
        self._worked = {q: seconds for q, seconds in self._worked.items() if q >= oldest}
