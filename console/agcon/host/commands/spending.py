"""Answering what work has cost."""

import functools
import math
import time
from pathlib import Path
from sqlite3 import Connection

from agcon.host.agents.roster import Roster
from agcon.host.recording.journal import Caller, Journal, Live
from agcon.host.work import budgets
from agcon.model.agents import Capabilities
from agcon.model.base import ConversationId, Frozen
from agcon.model.days import Calendar
from agcon.model.errors import AgconError, UsageError
from agcon.model.spending import Burn, DaySpend, Gauge, Point, why_soft
from agcon.model.usage import CapUse, Usage
from agcon.protocol.spending import ReadSpending, ReportUsage, Spending, SpendingQuery, UsageReport
from agcon.store import sums
from agcon.store.database import Database
from agcon.store.reports import Report

SERIES_KEPT = 32


class Accounts:
    """Reads on a connection of its own, so that a long report holds up no run."""

    def __init__(self, database: Path, journal: Journal, roster: Roster) -> None:
        self.reader, self._journal, self._roster = Database(database), journal, roster
        self._series = functools.lru_cache(SERIES_KEPT)(_series)

    async def answer(self, query: SpendingQuery, caller: Caller) -> Frozen:
        match query:
            case ReportUsage():
                return await self._report(query)
            case ReadSpending():
                live = await self._journal.load(query.conversation, caller)
                return await self._spending(live, query.points)

    async def _report(self, query: ReportUsage) -> UsageReport:
        if query.since and query.until and query.since > query.until:
            raise UsageError(f"The report would end ({query.until}) before it begins.")
        calendar, members = self._journal.today.now().calendar, None
        if query.conversation is not None:
            members = _scope(await self._journal.load(query.conversation)).conversations
        scope = sums.Scope(
            members,
            calendar.start_of(query.since) if query.since else -math.inf,
            calendar.end_of(query.until) if query.until else math.inf,
        )
        await self._journal.flushed()
        return await self.reader.run(_report, scope, query, calendar)

    async def _spending(self, live: Live, points: int) -> Spending:
        now, state, members = time.time(), live.state, live.descendants()
        day, agents = self._journal.today.now(), self._agents(live)
        usage, context = budgets.usage_of(live, now), state.context
        held = [(one, budgets.usage_of(one, now)) for one in live.lineage()]
        ended = all(one.state.execution is None or one.state.turn.ended for one in members)
        worked_until = max(one.state.clock.stopped_at or state.created_at for one in members)
        working = sum(one.state.clock.runs for one in members)
        calls = sum(one.state.tally.calls for one in members)
        family = tuple(one.id for one in members)
        await self._journal.flushed()
        series = await self.reader.run(self._series, family, state.created_at, points, calls)
        burn = await self.reader.run(sums.burn, _scope(live), now)
        gauges: list[Gauge] = []
        for holder, its_usage in held:
            if uses := holder.state.caps.uses(its_usage, conversation=holder.id):
                own = holder.id == live.id
                rate = burn if own else await self.reader.run(sums.burn, _scope(holder), now)
                gauges += [_gauge(use, its_usage, rate, agents) for use in uses]
        uses = day.caps.uses(day.usage, day=day.date)
        rate = await self.reader.run(sums.burn, sums.Scope(), now) if uses else None
        return Spending(
            at=now,
            usage=usage,
            elapsed_s=max((worked_until if ended else now) - state.created_at, 0),
            working=working,
            context=context,
            series=series,
            burn=burn,
            caps=tuple(gauges),
            today=DaySpend(
                day=day.date,
                time_zone=day.calendar.name,
                ends_at=day.ends_at,
                usage=day.usage,
                caps=tuple(_gauge(use, day.usage, rate, agents) for use in uses),
            ),
        )

    def _agents(self, live: Live) -> dict[str, Capabilities]:
        """Those that have the conversation or its unfinished children now."""
        found: dict[str, Capabilities] = {}
        for agent in dict.fromkeys(member.state.agent for member in live.working_tree()):
            try:
                found[agent] = self._roster.of(live, agent).can
            except AgconError:  # It is gone from the settings, and so spends nothing more.
                continue
        return found


def _series(
    db: Connection, family: tuple[ConversationId, ...], start: float, points: int, _calls: int
) -> tuple[Point, ...]:
    """The count of calls is there for the cache: a series changes only when it does."""
    return tuple(sums.series(db, sums.Scope(family), start, points))


def _scope(live: Live) -> sums.Scope:
    return sums.Scope([member.id for member in live.descendants()])


def _gauge(use: CapUse, usage: Usage, burn: Burn | None, agents: dict[str, Capabilities]) -> Gauge:
    left = burn.seconds_to_spend(use.name, use.cap - use.spent) if burn else None
    if left is None and use.name == "working_time":
        left = float(use.cap - use.spent)
    soft = why_soft(use.name, usage, agents)
    return Gauge(**dict(use), seconds_left=0 if use.reached else left, soft=soft)


def _report(
    db: Connection, scope: sums.Scope, query: ReportUsage, calendar: Calendar
) -> UsageReport:
    report = Report(db, scope, query.by, calendar)
    report.add_up(time.time())
    rows = report.rows(query.limit)
    return UsageReport(
        by=query.by,
        time_zone=calendar.name,
        rows=tuple(rows),
        left_out=len(report) - len(rows),
        total=report.total(),
    )
