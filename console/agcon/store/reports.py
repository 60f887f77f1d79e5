"""The ledger's calls and working time, put into the rows of a report."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass, field
from sqlite3 import Connection
from typing import Any

from agcon.model.base import ConversationId
from agcon.model.days import QUARTER_SECONDS, Calendar
from agcon.model.spending import Grouping, UsageRow
from agcon.model.usage import Tally, Usage
from agcon.store import sums

NO_MODEL = "(no model)"

_COLUMNS: dict[Grouping, tuple[str, ...]] = {
    "turn": ("conversation", "execution"),
    "conversation": ("conversation",),
    "agent": ("agent",),
    "model": ("model",),
    "day": (sums.QUARTER,),
}


@dataclass
class _Sum:
    first: float
    conversation: ConversationId | None
    tally: Tally = field(default_factory=Tally)
    seconds: float = 0


class Report:
    """A child's spend goes to the turn that delegated it.

    By conversation, the host's report has a row for each family, and a family's for each member.
    """

    def __init__(self, db: Connection, scope: sums.Scope, by: Grouping, calendar: Calendar) -> None:
        self._db, self._scope, self._by, self._calendar = db, scope, by, calendar
        self._sums: dict[str, _Sum] = {}
        self._delegated_by = functools.cache(functools.partial(sums.delegated_by, db))

    def add_up(self, now: float) -> None:
        for values, first, tally in sums.tallies(
            self._db, self._scope, ",".join(_COLUMNS[self._by])
        ):
            if self._by == "day":
                values = [self._calendar.day_of(values[0] * QUARTER_SECONDS)]
            self._sum(values, first).tally += tally
        for values, start, seconds in self._work(now):
            self._sum(values, start).seconds += seconds

    def __len__(self) -> int:
        return len(self._sums)

    def total(self) -> Usage:
        parts = self._sums.values()
        return sum((one.tally for one in parts), Tally()).usage(sum(one.seconds for one in parts))

    def rows(self, newest: int | None) -> list[UsageRow]:
        ordered = sorted(self._sums.items(), key=lambda pair: pair[1].first)
        return [
            UsageRow(
                key=key,
                label=self._label(key),
                conversation=one.conversation,
                usage=one.tally.usage(one.seconds),
            )
            for key, one in ordered[-(newest or len(ordered)) :]
        ]

    def _work(self, now: float) -> Iterator[tuple[list[Any], float, float]]:
        scope = self._scope
        for stretch in sums.stretches(self._db, scope):
            start = max(stretch.start, scope.since)
            end = min(now if stretch.end is None else stretch.end, scope.until)
            if end <= start:
                continue
            if self._by == "day":
                for day, seconds in self._calendar.split(start, end):
                    yield [day], max(start, self._calendar.start_of(day)), seconds
            else:
                yield [getattr(stretch, name) for name in _COLUMNS[self._by]], start, end - start

    def _sum(self, values: list[Any], moment: float) -> _Sum:
        conversation, key = None, str(values[-1] or NO_MODEL)
        if self._by == "turn":
            conversation, key = self._top(*values)
        elif self._by == "conversation":
            whole_host = self._scope.conversations is None
            conversation = key = self._top(values[0], "")[0] if whole_host else values[0]
        found = self._sums.setdefault(key, _Sum(moment, conversation))
        found.first = min(found.first, moment)
        return found

    def _top(self, conversation: ConversationId, execution: str) -> tuple[ConversationId, str]:
        members = self._scope.conversations
        while (above := self._delegated_by(conversation)) and (not members or above[0] in members):
            conversation, execution = above[0], above[1] or ""
        return conversation, execution

    def _label(self, key: str) -> str:
        if self._by == "turn":
            return sums.prompt(self._db, key)
        return sums.title(self._db, key) if self._by == "conversation" else ""
