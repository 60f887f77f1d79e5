"""Asking a host what work has cost."""

import datetime as dt
from typing import Annotated, Literal

from pydantic import Field

from agcon.model.base import ConversationId, Frozen
from agcon.model.spending import Burn, DaySpend, Gauge, Grouping, Point, UsageRow
from agcon.model.usage import Usage
from agcon.model.values import ContextFill
from agcon.protocol.base import About, Returns

Date = Annotated[dt.date, Field(gt=dt.date(1970, 1, 1), lt=dt.date(9999, 1, 1))]


class UsageReport(Frozen):
    by: Grouping
    time_zone: str
    rows: tuple[UsageRow, ...]
    """Oldest first. They add up to the total, unless some are left out."""
    left_out: int
    """How many older rows the limit cut off."""
    total: Usage


class Spending(Frozen):
    at: float
    """The host's clock as it answered."""
    usage: Usage
    """With children."""
    elapsed_s: float
    """From its start until now, or until its last turn ended."""
    working: int
    """How many of its agents work now: the seconds of working time that each second adds."""
    context: ContextFill | None
    series: tuple[Point, ...]
    """Running totals, from zero at its start."""
    burn: Burn | None
    caps: tuple[Gauge, ...]
    """Its own, then those of the conversations that delegated to it."""
    today: DaySpend


class ReportUsage(Frozen, Returns[UsageReport]):
    """Of one conversation with its children, or else of the whole host."""

    type: Literal["report_usage"] = "report_usage"
    conversation: ConversationId | None = None
    by: Grouping = "day"
    since: Date | None = None
    until: Date | None = None
    """Both days are included, and are those of the host's time zone."""
    limit: int | None = Field(default=None, gt=0)
    """Keep only this many of the newest rows."""


class ReadSpending(About, Returns[Spending]):
    type: Literal["read_spending"] = "read_spending"
    points: int = Field(default=120, ge=2, le=1_000)
    """The most that the series may hold."""


SpendingQuery = ReportUsage | ReadSpending
