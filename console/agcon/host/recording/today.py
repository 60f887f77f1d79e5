"""The host's day: what it has spent, and the caps in force."""

import contextlib
import datetime as dt
import time
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal

from agcon.config.schema import HostKeys
from agcon.model.day_book import DayBook
from agcon.model.days import Calendar
from agcon.model.errors import AgconError
from agcon.model.usage import Caps, Usage


@dataclass(frozen=True)
class Day:
    """The day as it stands at one moment."""

    calendar: Calendar
    date: dt.date
    ends_at: float
    caps: Caps
    usage: Usage
    calls_in_flight: int

    @property
    def cost(self) -> Decimal:
        return self.usage.cost_usd or Decimal(0)


class Today:
    """The journal feeds `book` as it commits, so a check never lags behind a commit."""

    def __init__(self, read_keys: Callable[[], HostKeys] = HostKeys) -> None:
        self.book = DayBook()
        self._read_keys, self._keys = read_keys, HostKeys()

    def now(self) -> Day:
        with contextlib.suppress(AgconError):  # A slip in the settings must not lift the caps.
            self._keys = self._read_keys()
        moment, calendar = time.time(), Calendar(self._keys.time_zone)
        date = calendar.day_of(moment)
        start, end = calendar.start_of(date), calendar.end_of(date)
        return Day(
            calendar,
            date,
            end,
            self._keys.daily_budget.loosened_by(self.book.raised.get(date, Caps())),
            self.book.usage(start, end, moment),
            self.book.calls_in_flight(start),
        )
