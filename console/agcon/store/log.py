"""Appending to the event log, and reading it back."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from sqlite3 import Connection
from typing import NamedTuple

from agcon.model.base import ConversationId, EntryId
from agcon.model.clock import Stretch
from agcon.model.entries import Entry
from agcon.model.events import Event, Imported, MessageWithdrawn, Opening, Record, Update
from agcon.model.timeline import Timeline
from agcon.store import ledger
from agcon.store.inserts import insert_all
from agcon.store.schema import LANDMARK, record_from
from agcon.store.snapshots import Snapshot, save

END = 2**63 - 1
"""A position after every record."""


class Receipt(NamedTuple):
    """Proof that a command was carried out, so that sending it again does nothing."""

    request: str
    digest: str
    conversation: ConversationId


@dataclass
class Batch:
    """What one transaction writes."""

    records: list[Record] = field(default_factory=list)
    receipts: set[Receipt] = field(default_factory=set)
    snapshots: list[Snapshot] = field(default_factory=list)
    stretches: list[Stretch] = field(default_factory=list)
    imported: list[Record] = field(default_factory=list)
    """Of conversations that nobody sees until their `Imported` event is stored."""
    imported_stretches: list[Stretch] = field(default_factory=list)


def append(db: Connection, batch: Batch) -> None:
    with db:
        rows = map(row_of, [*batch.imported, *batch.records])
        insert_all(db, "events", rows)
        db.executemany("INSERT OR IGNORE INTO requests VALUES (?, ?, ?)", batch.receipts)
        if batch.snapshots:
            save(db, batch.snapshots)
        ledger.post(db, batch.records, batch.stretches)
        if batch.imported:
            ledger.post(db, batch.imported, batch.imported_stretches, imported=True)
        for record in batch.records:
            if isinstance(record.event, Imported):
                db.execute("DELETE FROM graves WHERE conversation = ?", [record.conversation])


def head(db: Connection) -> int:
    last = db.execute("SELECT coalesce(max(seq), 0) FROM events").fetchone()[0]
    return max(int(last), deleted_up_to(db))


def deleted_up_to(db: Connection) -> int:
    """The head as of the last deletion. No `seq` up to it is given out again."""
    row = db.execute("SELECT value FROM meta WHERE key = 'deleted_up_to'").fetchone()
    return int(row[0]) if row else 0


def receipt(db: Connection, request: str) -> Receipt | None:
    row = db.execute("SELECT * FROM requests WHERE id = ?", [request]).fetchone()
    return Receipt(*row) if row else None


def records(
    db: Connection, conversation: ConversationId, after: int = 0, upto: int = END, limit: int = -1
) -> list[Record]:
    query = (
        "SELECT record FROM events WHERE conversation = ? AND seq > ? AND seq <= ?"
        " ORDER BY seq LIMIT ?"
    )
    return _parsed(db.execute(query, [conversation, after, upto, limit]))


def records_of_kinds(
    db: Connection, conversation: ConversationId, kinds: Sequence[str], after: int, limit: int
) -> list[Record]:
    query = (
        "SELECT record FROM events WHERE conversation = ? AND seq > ?"
        f" AND type IN ({', '.join('?' * len(kinds))}) ORDER BY seq LIMIT ?"
    )
    return _parsed(db.execute(query, [conversation, after, *kinds, limit]))


def landmarks(db: Connection, conversation: ConversationId, after: int, limit: int) -> list[Record]:
    """It reads none of the records between them."""
    query = (
        "SELECT record FROM events INDEXED BY landmarks"
        f" WHERE conversation = ? AND seq > ? AND {LANDMARK} ORDER BY seq LIMIT ?"
    )
    return _parsed(db.execute(query, [conversation, after, limit]))


def entries(db: Connection, conversation: ConversationId) -> list[Entry]:
    return Timeline.replay(records(db, conversation)).entries


def page(
    db: Connection, conversation: ConversationId, position: int, *, forward: bool, limit: int
) -> list[Entry]:
    """The entries next to a position, each whole, however far apart its events lie."""
    side = "seq > :position ORDER BY seq" if forward else "seq < :position ORDER BY seq DESC"
    query = f"""
        SELECT record FROM events INDEXED BY events_by_entry
        WHERE conversation = :conversation AND entry IS NOT NULL AND entry IN (
            SELECT entry FROM events INDEXED BY openings
            WHERE conversation = :conversation AND opens AND {side} LIMIT :limit
        ) ORDER BY seq
    """
    values = {"conversation": conversation, "position": position, "limit": limit}
    return Timeline.replay(_parsed(db.execute(query, values))).entries


def entry(db: Connection, conversation: ConversationId, wanted: EntryId) -> Entry | None:
    query = (
        "SELECT record FROM events INDEXED BY events_by_entry"
        " WHERE entry = ? AND conversation = ? ORDER BY seq"
    )
    return Timeline.replay(_parsed(db.execute(query, [wanted, conversation]))).get(wanted)


def position(db: Connection, conversation: ConversationId, wanted: EntryId) -> int | None:
    query = (
        "SELECT seq FROM events INDEXED BY events_by_entry"
        " WHERE entry = ? AND conversation = ? AND opens ORDER BY seq LIMIT 1"
    )
    row = db.execute(query, [wanted, conversation]).fetchone()
    return int(row[0]) if row else None


def was_withdrawn(db: Connection, conversation: ConversationId, message: EntryId) -> bool:
    query = "SELECT 1 FROM events WHERE entry = ? AND conversation = ? AND type = ?"
    return bool(db.execute(query, [message, conversation, "message_withdrawn"]).fetchone())


def conversation_of_item(db: Connection, item: EntryId) -> ConversationId | None:
    """Where it was opened, or else a fork that has outlived that conversation."""
    query = """
        SELECT conversation FROM events JOIN snapshots USING (conversation)
        WHERE entry = ? AND type = 'item_opened' ORDER BY json_extract(record, '$.inherited')
    """
    row = db.execute(query, [item]).fetchone()
    return ConversationId(row[0]) if row else None


def row_of(record: Record) -> tuple[object, ...]:
    event = record.event
    return (
        record.seq,
        record.conversation,
        event.type,
        _entry_of(event),
        isinstance(event, Opening),
        record.at,
        record.model_dump_json(),
    )


def _entry_of(event: Event) -> EntryId | None:
    if isinstance(event, MessageWithdrawn):
        return event.message
    return event.id if isinstance(event, Opening | Update) else None


def _parsed(rows: Iterable[tuple[str]]) -> list[Record]:
    return [record_from(text) for (text,) in rows]
