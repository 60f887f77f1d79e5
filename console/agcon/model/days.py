"""Days in a time zone. They are 23 or 25 hours long when the clocks change."""

import datetime as dt
from collections.abc import Iterator
from dataclasses import dataclass
from zoneinfo import ZoneInfo, available_timezones

from agcon.model.errors import suggest

QUARTER_SECONDS = 900
"""Every zone's midnight falls on a quarter of an hour, so sums by quarter serve any zone."""


@dataclass(frozen=True)
class Calendar:
    time_zone: str | None = None
    """An IANA name. Without one, the machine's own zone."""

    @property
    def name(self) -> str:
        return self.time_zone or dt.datetime.now().astimezone().tzname() or "local time"

    def day_of(self, moment: float) -> dt.date:
        return dt.datetime.fromtimestamp(moment, self._zone).date()

    def start_of(self, day: dt.date) -> float:
        return dt.datetime.combine(day, dt.time(), self._zone).timestamp()

    def end_of(self, day: dt.date) -> float:
        return self.start_of(day + dt.timedelta(days=1))

    def split(self, start: float, end: float) -> Iterator[tuple[dt.date, float]]:
        """The seconds of a stretch of time that fall on each day."""
        day = self.day_of(start)
        while start < end:
            until = min(self.end_of(day), end)
            if until > start:
                yield day, until - start
            start, day = max(start, until), day + dt.timedelta(days=1)

    @property
    def _zone(self) -> ZoneInfo | None:
        return ZoneInfo(self.time_zone) if self.time_zone else None


def known_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        hint = suggest(name, available_timezones())
        hint = hint if hint.endswith("?") else "Use a name such as 'Europe/Berlin' or 'UTC'."
        raise ValueError(f"there is no time zone '{name}'. {hint}") from None
    return name


def quarter_of(moment: float) -> int:
    return int(moment // QUARTER_SECONDS)
