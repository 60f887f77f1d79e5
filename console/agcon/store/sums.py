"""Reading the ledger. A call belongs to the moment at which it began."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from sqlite3 import Connection
from typing import Any

from agcon.model.base import ConversationId, EntryId
from agcon.model.clock import Stretch
from agcon.model.day_book import DayBook
from agcon.model.days import QUARTER_SECONDS
from agcon.model.events import Record
from agcon.model.spending import BURN_WINDOW_SECONDS, Burn, Point
from agcon.model.usage import Tally, Tokens

QUARTER = f"CAST(start / {QUARTER_SECONDS} AS INTEGER)"

# SQLite would add money as floats, so the amounts come back as text.
_TALLY = """
    count(*), total(inferred), count(input), count(cost), group_concat(cost, ' '),
    total(input), total(cached), total(cache_written), total(output), total(reasoning)
"""


@dataclass(frozen=True)
class Scope:
    conversations: Sequence[ConversationId] | None = None
    """None for the whole host."""
    since: float = -math.inf
    until: float = math.inf

    @property
    def condition(self) -> str:
        if self.conversations is None:
            return "NOT imported"
        return "conversation IN (SELECT value FROM json_each(:members))"

    @property
    def values(self) -> dict[str, object]:
        return {"members": json.dumps(self.conversations), "since": self.since, "until": self.until}


def tallies(db: Connection, scope: Scope, key: str) -> Iterator[tuple[list[Any], float, Tally]]:
    """For each value of an SQL key: that value, when its first call began, and its ended calls."""
    query = f"""
        SELECT min(start), {_TALLY}, {key} FROM calls
        WHERE {scope.condition} AND +end IS NOT NULL AND start >= :since AND start < :until
        GROUP BY {key}
    """
    for row in db.execute(query, scope.values):
        yield list(row[11:]), row[0], _tally(row[1:11])


def tallies_where(
    db: Connection, condition: str, values: Mapping[str, object]
) -> Iterator[tuple[ConversationId, Tally]]:
    """For each conversation, the host's own ended calls that meet an SQL condition."""
    query = f"SELECT conversation, {_TALLY} FROM calls WHERE {condition} AND NOT imported"
    for conversation, *figures in db.execute(f"{query} GROUP BY +conversation", values):
        yield conversation, _tally(figures)


def stretches(db: Connection, scope: Scope) -> list[Stretch]:
    """Those that reach into the scope's time, whole."""
    query = f"""
        SELECT seq, conversation, execution, agent, model, start, end FROM stretches
        WHERE {scope.condition} AND (end IS NULL OR end > :since) AND start < :until
    """
    rows = db.execute(query, scope.values)
    return [Stretch(**dict(zip(Stretch.model_fields, row, strict=True))) for row in rows]


def series(db: Connection, scope: Scope, start: float, points: int) -> list[Point]:
    """Running totals by when calls ended, at most one for each equal slice of the time."""
    last = _last_end(db, scope)
    found = [Point(at=start, usd=Decimal(0), tokens=0, model_calls=0)]
    if last is None:
        return found
    query = f"""
        SELECT max(end), {_TALLY} FROM calls WHERE {scope.condition} AND end IS NOT NULL
        GROUP BY min(max(CAST((end - :start) / :width AS INTEGER), 0), :top) ORDER BY 1
    """
    slices = {"start": start, "width": max(last - start, 0.001) / (points - 1), "top": points - 2}
    so_far = Tally()
    for at, *figures in db.execute(query, scope.values | slices):
        so_far += _tally(figures)
        tokens, calls = so_far.tokens.input + so_far.tokens.output, so_far.calls - so_far.inferred
        found.append(Point(at=at, usd=so_far.cost, tokens=tokens, model_calls=calls))
    return found


def burn(db: Connection, scope: Scope, now: float) -> Burn | None:
    """Over the ten minutes up to now, or up to the last work if there is none going on."""
    query = f"SELECT 1 FROM stretches WHERE {scope.condition} AND end IS NULL LIMIT 1"
    if not db.execute(query, scope.values).fetchone():
        now = _last_end(db, scope) or now
    window = Scope(scope.conversations, now - BURN_WINDOW_SECONDS, now)
    query = f"SELECT {_TALLY} FROM calls WHERE {scope.condition} AND end BETWEEN :since AND :until"
    usage = _tally(db.execute(query, window.values).fetchone()).usage()
    worked = [
        (max(one.start, window.since), min(now if one.end is None else one.end, now))
        for one in stretches(db, window)
    ]
    return Burn.of(usage, worked)


def day_book(db: Connection, since: float) -> DayBook:
    book, scope = DayBook(), Scope(since=since)
    for (quarter,), _, tally in tallies(db, scope, QUARTER):
        book.quarters[quarter] = tally
    query = "SELECT id, start, inferred FROM calls WHERE end IS NULL AND NOT imported"
    book.in_flight = {call: (start, bool(inferred)) for call, start, inferred in db.execute(query)}
    book.work(stretches(db, scope))
    for (text,) in db.execute("SELECT record FROM day_marks WHERE at >= ? ORDER BY seq", [since]):
        book.apply(Record.model_validate_json(text))
    return book


def delegated_by(
    db: Connection, child: ConversationId
) -> tuple[ConversationId, EntryId | None] | None:
    query = "SELECT conversation, execution FROM delegations WHERE child = ?"
    row = db.execute(query, [child]).fetchone()
    return (row[0], row[1]) if row else None


def prompt(db: Connection, execution: str) -> str:
    row = db.execute("SELECT text FROM prompts WHERE execution = ?", [execution]).fetchone()
    return str(row[0]) if row else ""


def title(db: Connection, conversation: str) -> str:
    query = "SELECT json_extract(state, '$.title') FROM snapshots WHERE conversation = ?"
    row = db.execute(query, [conversation]).fetchone()
    return str(row[0]) if row else "(deleted)"


def _last_end(db: Connection, scope: Scope) -> float | None:
    query = f"SELECT max(end) FROM calls WHERE {scope.condition}"
    last: float | None = db.execute(query, scope.values).fetchone()[0]
    return last


def _tally(figures: Sequence[Any]) -> Tally:
    calls, inferred, metered, priced, costs, *counts = figures
    return Tally(
        calls=calls,
        inferred=int(inferred),
        metered=metered,
        priced=priced,
        tokens=Tokens(**dict(zip(Tokens.model_fields, map(int, counts), strict=True))),
        cost=sum(map(Decimal, (costs or "").split()), Decimal(0)),
    )
