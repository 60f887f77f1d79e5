"""Reading just the records that a trace needs."""

import json
from collections.abc import Iterator, Sequence
from sqlite3 import Connection

from agcon.model.base import ConversationId, EntryId
from agcon.model.entries import Entry
from agcon.model.events import Record
from agcon.model.timeline import Timeline

_LISTED = "(SELECT value FROM json_each(?))"


def places(
    db: Connection, conversations: Sequence[ConversationId], after: int, upto: int
) -> list[int]:
    """The `seq` of each record of these conversations, in the log's order."""
    query = f"SELECT seq FROM events WHERE conversation IN {_LISTED} AND seq > ? AND seq <= ?"
    return sorted(seq for (seq,) in db.execute(query, [json.dumps(conversations), after, upto]))


def at(db: Connection, wanted: Sequence[int], without: Sequence[str] = ()) -> Iterator[Record]:
    query = f"SELECT record FROM events WHERE seq IN {_LISTED} AND type NOT IN {_LISTED}"
    rows = db.execute(f"{query} ORDER BY seq", [json.dumps(wanted), json.dumps(without)])
    return (Record.model_validate_json(text) for (text,) in rows.fetchall())


def opened_between(
    db: Connection, conversation: ConversationId, after: int, upto: int, limit: int
) -> list[Entry]:
    """The first entries that open in a stretch of the log, each whole."""
    query = """
        SELECT record FROM events INDEXED BY events_by_entry
        WHERE conversation = :conversation AND entry IS NOT NULL AND entry IN (
            SELECT entry FROM events INDEXED BY openings
            WHERE conversation = :conversation AND opens AND seq > :after AND seq <= :upto
            ORDER BY seq LIMIT :limit
        ) ORDER BY seq
    """
    values = {"conversation": conversation, "after": after, "upto": upto, "limit": limit}
    rows = db.execute(query, values)
    return Timeline.replay(Record.model_validate_json(text) for (text,) in rows).entries


def of_entry(db: Connection, conversation: ConversationId, entry: EntryId) -> list[Record]:
    query = (
        "SELECT record FROM events INDEXED BY events_by_entry"
        " WHERE entry = ? AND conversation = ? ORDER BY seq"
    )
    return [
        Record.model_validate_json(text) for (text,) in db.execute(query, [entry, conversation])
    ]
