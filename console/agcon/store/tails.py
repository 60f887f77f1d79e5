"""Finding where the last turns of a long conversation begin."""

from sqlite3 import Connection
from typing import NamedTuple

from agcon.model.base import ConversationId
from agcon.store.schema import LANDMARK


class Tail(NamedTuple):
    seq: int
    """Of the record that starts its first turn."""
    at: float
    turns_before: int


def last_turns(db: Connection, conversation: ConversationId, records: int) -> Tail | None:
    """The fewest whole turns that hold so many records. None if that takes them all."""
    starts = f"""
        FROM events INDEXED BY landmarks
        WHERE conversation = :of AND {LANDMARK} AND +type = 'execution_started'
    """
    query = f"""
        SELECT seq, at {starts} AND seq <= (
            SELECT seq FROM events WHERE conversation = :of ORDER BY seq DESC LIMIT 1 OFFSET :skip
        ) ORDER BY seq DESC LIMIT 1
    """
    if (first := db.execute(query, {"of": conversation, "skip": records}).fetchone()) is None:
        return None
    query = f"SELECT count(*) {starts} AND opens AND seq < :first"
    (before,) = db.execute(query, {"of": conversation, "first": first[0]}).fetchone()
    return Tail(first[0], first[1], before) if before else None
