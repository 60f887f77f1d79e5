"""Keeping the search index up with the log.

A text is indexed in pieces of bounded size, each of which begins with the end of the one before.
So a chunk costs its own length, however long its text is, and a match across chunks is whole in
one piece. A piece's id begins with its entry's position, which makes id order timeline order.
"""

import contextlib
import sqlite3
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from sqlite3 import Connection

from agcon.model import events as ev
from agcon.model.base import ConversationId
from agcon.store import log as event_log
from agcon.store.pages import scrub
from agcon.store.schema import record_from
from agcon.store.search import shards
from agcon.store.search.shards import PIECE_BITS
from agcon.store.search.texts import KINDS, Part, text_of

VERSION = f"2/{unicodedata.unidata_version}"
"""Change it along with the tables or with what is indexed, and the index is built again."""
PIECE_CHARACTERS = 4_000
LEAD_CHARACTERS = 160
BATCH_RECORDS = 2_000
BATCH_CHARACTERS = 1_000_000

_TABLES = f"""
BEGIN;
CREATE TABLE progress (version TEXT NOT NULL, seq INTEGER NOT NULL, at REAL);
INSERT INTO progress VALUES ('{VERSION}', 0, NULL);
CREATE TABLE pieces (
    id INTEGER PRIMARY KEY, conversation TEXT NOT NULL, part TEXT NOT NULL,
    lead INTEGER NOT NULL, stop INTEGER NOT NULL, text TEXT NOT NULL
);
CREATE INDEX in_order ON pieces (conversation, id);
CREATE INDEX titles ON pieces (conversation) WHERE part = 'title';
CREATE TABLE tenants (
    conversation TEXT, shard INTEGER, PRIMARY KEY (conversation, shard)
) WITHOUT ROWID;
COMMIT;
"""
_OF_ENTRY = f"id BETWEEN :first AND :first + {2**PIECE_BITS - 1}"


def connect(path: Path) -> Connection:
    """An index of another version, or a file that is no index, is replaced by an empty one."""
    if path.exists():
        db = _opened(path)
        with contextlib.suppress(sqlite3.DatabaseError):
            if db.execute("SELECT version FROM progress").fetchone() == (VERSION,):
                return _tuned(db)
        db.close()
    discard(path)
    db = _tuned(_opened(path))
    db.executescript(_TABLES)
    return db


def discard(path: Path) -> None:
    for suffix in ("-wal", "-shm", ""):
        Path(f"{path}{suffix}").unlink(missing_ok=True)


def cursor(db: Connection) -> int:
    return int(db.execute("SELECT seq FROM progress").fetchone()[0])


def is_of(db: Connection, log: Connection) -> bool:
    """False if the log was replaced, or put back from a backup."""
    seq, at = db.execute("SELECT seq, at FROM progress").fetchone()
    row = log.execute("SELECT at FROM events WHERE seq = ?", [seq]).fetchone()
    return bool(row[0] == at) if row else seq <= event_log.deleted_up_to(log)


def advance(db: Connection, log: Connection) -> int:
    """Index the next batch of records, and return the `seq` that the index has reached."""
    after, head = cursor(db), event_log.head(log)
    if after >= head:
        return after
    upto, room = min(after + BATCH_RECORDS, head), BATCH_CHARACTERS
    query = f"""
        SELECT seq, record FROM events WHERE seq > ? AND seq <= ?
        AND type IN ({", ".join("?" * len(KINDS))}) ORDER BY seq
    """
    batch = _Batch(db, log)
    with db, contextlib.closing(log.execute(query, [after, upto, *KINDS])) as rows:
        for seq, text in rows:
            batch.add(record_from(text))
            if (room := room - len(text)) < 0:
                upto = seq
                break
        shards.extend(db, after, upto)
        batch.write()
        row = log.execute("SELECT at FROM events WHERE seq = ?", [upto]).fetchone()
        db.execute("UPDATE progress SET seq = ?, at = ?", [upto, row and row[0]])
    return upto


def forget(db: Connection, conversations: Sequence[ConversationId]) -> None:
    with db:
        for conversation in conversations:
            _remove(db, "conversation = :of", {"of": conversation})
        shards.merge(db, conversations)
    scrub(db)


@dataclass
class _Addition:
    conversation: ConversationId
    offset: int
    """Where in its part it begins."""
    chunks: list[str]
    stop: int


class _Batch:
    """Joins the chunks of a text, and writes in id order, which FTS5 does fastest."""

    def __init__(self, db: Connection, log: Connection) -> None:
        self._db, self._log = db, log
        self._indexed = cursor(db)
        self._additions: dict[tuple[int, Part], _Addition] = {}
        self._positions: dict[tuple[str, str], int | None] = {}
        self._titles: dict[ConversationId, int] = {}

    def add(self, record: ev.Record) -> None:
        event = record.event
        if (found := text_of(event)) is None or (position := self._position(record)) is None:
            return
        part, text = found
        if part == "title":
            self._retitle(record)
        offset = event.offset if isinstance(event, ev.TextAppended) else 0
        earlier = self._additions.get((position, part))
        if earlier and offset:
            earlier.chunks.append(fresh := text[max(earlier.stop - offset, 0) :])
            earlier.stop += len(fresh)
        else:
            stop = offset + len(text)
            self._additions[position, part] = _Addition(record.conversation, offset, [text], stop)

    def write(self) -> None:
        rows: list[tuple[int, ConversationId, str, int, int, str]] = []
        free: dict[int, int] = {}
        for (position, part), addition in sorted(self._additions.items()):
            text, offset, lead = "".join(addition.chunks), addition.offset, ""
            first = position << PIECE_BITS
            if position <= self._indexed:
                free.setdefault(position, self._next_id(first))
                lead, stop = self._make_room(first, part, appended=offset > 0)
                text, offset = text[max(stop - offset, 0) :], max(offset, stop)
            for start in range(0, len(text), PIECE_CHARACTERS):
                own, number = text[start : start + PIECE_CHARACTERS], free.get(position, first)
                if number >> PIECE_BITS != position:
                    break
                stop = offset + start + len(own)
                rows.append((number, addition.conversation, part, len(lead), stop, lead + own))
                lead, free[position] = (lead + own)[-LEAD_CHARACTERS:], number + 1
        self._db.executemany("INSERT INTO pieces VALUES (?, ?, ?, ?, ?, ?)", rows)
        shards.add(self._db, ((row[0], row[1], row[5]) for row in rows))

    def _position(self, record: ev.Record) -> int | None:
        event = record.event
        if isinstance(event, ev.Opening):
            self._positions[record.conversation, event.id] = record.seq
        if not isinstance(event, ev.Update):
            return record.seq
        if (key := (record.conversation, event.id)) not in self._positions:
            self._positions[key] = event_log.position(self._log, record.conversation, event.id)
        return self._positions[key]

    def _retitle(self, record: ev.Record) -> None:
        if isinstance(record.event, ev.Renamed):
            self._additions.pop((self._titles.get(record.conversation, 0), "title"), None)
            _remove(self._db, "conversation = :of AND part = 'title'", {"of": record.conversation})
        self._titles[record.conversation] = record.seq

    def _next_id(self, first: int) -> int:
        query = f"SELECT coalesce(max(id) + 1, :first) FROM pieces WHERE {_OF_ENTRY}"
        return int(self._db.execute(query, {"first": first}).fetchone()[0])

    def _make_room(self, first: int, part: Part, *, appended: bool) -> tuple[str, int]:
        """Return the end of what stays of the part, and its length."""
        condition, values = f"{_OF_ENTRY} AND part = :part", {"first": first, "part": part}
        if not appended:
            _remove(self._db, condition, values)
            return "", 0
        query = f"SELECT text, stop FROM pieces WHERE {condition} ORDER BY id DESC LIMIT 1"
        text, stop = self._db.execute(query, values).fetchone() or ("", 0)
        return text[-LEAD_CHARACTERS:], stop


def _remove(db: Connection, condition: str, values: Mapping[str, object]) -> None:
    query = f"SELECT id, conversation, text FROM pieces WHERE {condition}"
    shards.remove(db, db.execute(query, values))
    db.execute(f"DELETE FROM pieces WHERE {condition}", values)


def _opened(path: Path) -> Connection:
    path.touch(mode=0o600)
    return sqlite3.connect(path)


def _tuned(db: Connection) -> Connection:
    db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")
    db.execute("PRAGMA secure_delete = ON")
    return db
