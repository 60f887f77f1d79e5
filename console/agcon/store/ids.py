"""The stored ids that begin with what an operator typed."""

from sqlite3 import Connection

from agcon.model.base import ConversationId

MOST = 6

_BEGINS = "BETWEEN :prefix AND :prefix || char(1114111)"


def conversations(db: Connection, prefix: str) -> list[str]:
    return _first(db, f"SELECT conversation FROM snapshots WHERE conversation {_BEGINS}", prefix)


def items(db: Connection, prefix: str) -> list[str]:
    """Settled ones too, so that an answer given twice never reaches a newer item."""
    query = f"SELECT DISTINCT entry FROM events WHERE entry {_BEGINS} AND type = 'item_opened'"
    return _first(db, query, prefix)


def entries(db: Connection, prefix: str, within: list[ConversationId]) -> list[str]:
    found: set[str] = set()
    query = f"""
        SELECT DISTINCT entry FROM events INDEXED BY events_by_entry
        WHERE entry {_BEGINS} AND conversation = :within
    """
    for conversation in within:
        found.update(_first(db, query, prefix, within=conversation))
    return sorted(found)[:MOST]


def messages(db: Connection, prefix: str, within: ConversationId) -> list[str]:
    """Those that have left the queue."""
    query = f"""
        SELECT DISTINCT entry FROM events INDEXED BY events_by_entry WHERE entry {_BEGINS}
        AND conversation = :within AND type IN ('message_delivered', 'message_withdrawn')
    """
    return _first(db, query, prefix, within=within)


def _first(db: Connection, query: str, prefix: str, **values: str) -> list[str]:
    rows = db.execute(f"{query} ORDER BY 1 LIMIT {MOST}", {"prefix": prefix, **values})
    return [found for (found,) in rows]
