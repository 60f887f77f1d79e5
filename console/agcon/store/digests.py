"""What happened after a point. It reads the ledger's indexes, and so costs only what it finds."""

import json
import math
from collections import Counter
from dataclasses import dataclass, field
from sqlite3 import Connection

from agcon.model.base import ConversationId, EntryId
from agcon.model.usage import Tally
from agcon.store import sums


@dataclass
class Doings:
    """Of one conversation, which may have been deleted since."""

    endings: Counter[str] = field(default_factory=Counter)
    tally: Tally = field(default_factory=Tally)
    seconds: float = 0
    executions: set[EntryId] = field(default_factory=set)


def moment_of(db: Connection, seq: int) -> float:
    query = "SELECT at FROM events WHERE seq <= ? ORDER BY seq DESC LIMIT 1"
    row = db.execute(query, [seq]).fetchone()
    return float(row[0]) if row else -math.inf


def doings(
    db: Connection, after: int | None, upto: int, since: float, now: float
) -> dict[ConversationId, Doings]:
    """After a record if there is one, which is exact. Working time always goes by `since`."""
    found: dict[ConversationId, Doings] = {}
    values = {"after": after, "upto": upto, "since": since}
    late = "end > :since AND +last <= :upto" if after is None else "last > :after AND last <= :upto"
    query = f"SELECT conversation, state FROM endings WHERE {late}"
    for conversation, state in db.execute(query, values):
        found.setdefault(conversation, Doings()).endings[state] += 1
    for conversation, tally in sums.tallies_where(db, late, values):
        found.setdefault(conversation, Doings()).tally = tally
    for stretch in sums.stretches(db, sums.Scope(since=since)):
        its = found.setdefault(stretch.conversation, Doings())
        end = now if stretch.end is None else stretch.end
        its.seconds += max(end - max(stretch.start, since), 0)
        its.executions.update([stretch.execution] if stretch.execution else [])
    return found


def roots(db: Connection, conversations: list[ConversationId], limit: int) -> list[ConversationId]:
    """Of those that exist, the most recently changed first."""
    query = """
        SELECT root FROM snapshots WHERE conversation IN (SELECT value FROM json_each(?))
        GROUP BY root ORDER BY max(seq) DESC LIMIT ?
    """
    return [root for (root,) in db.execute(query, [json.dumps(conversations), limit])]
