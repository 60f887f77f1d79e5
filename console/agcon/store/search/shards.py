"""The trigram tables, one for each stretch of the log.

FTS5 only marks a row as deleted until it merges its whole table. So that a deletion costs the
same in a log of any length, no table is large.
"""

import itertools
import zlib
from collections.abc import Iterable, Iterator
from sqlite3 import Connection

from agcon.model.base import ConversationId
from agcon.store.search.matching import searchable

PIECE_BITS = 20
"""A piece's id is its entry's position, and then so many bits that count the entry's pieces."""
SHARD_BITS = 17

_PADDING = "\x01\x01"
"""So that a trigram begins at every character. No searchable text has control characters."""

Piece = tuple[int, ConversationId, str]


def upto(seq: int) -> range:
    """Those of an index that has reached this record."""
    return range((seq >> SHARD_BITS) + 1 if seq else 0)


def of(db: Connection, conversation: ConversationId) -> list[int]:
    """Those that have ever held its text."""
    query = "SELECT shard FROM tenants WHERE conversation = ? ORDER BY shard"
    return [shard for (shard,) in db.execute(query, [conversation])]


def extend(db: Connection, after: int, seq: int) -> None:
    """Make those that the index now needs. One that is left behind is quicker to search merged."""
    for shard in upto(seq)[len(upto(after)) :]:
        if shard:
            _optimize(db, shard - 1)
        db.execute(f"""
            CREATE VIRTUAL TABLE IF NOT EXISTS trigrams_{shard} USING fts5 (
                text, tag, content = '', columnsize = 0, tokenize = 'trigram case_sensitive 1'
            )
        """)
        db.execute(f"""
            CREATE VIRTUAL TABLE IF NOT EXISTS occurrences_{shard}
            USING fts5vocab (trigrams_{shard}, instance)
        """)


def add(db: Connection, pieces: Iterable[Piece]) -> None:
    for shard, rows in _by_shard(pieces):
        query = f"INSERT INTO trigrams_{shard} (rowid, text, tag) VALUES (?, ?, ?)"
        db.executemany(query, map(_indexed, rows))
        tenants = {(conversation, shard) for _, conversation, _ in rows}
        db.executemany("INSERT OR IGNORE INTO tenants VALUES (?, ?)", tenants)


def remove(db: Connection, pieces: Iterable[Piece]) -> None:
    for shard, rows in _by_shard(pieces):
        table = f"trigrams_{shard}"
        query = f"INSERT INTO {table} ({table}, rowid, text, tag) VALUES ('delete', ?, ?, ?)"
        db.executemany(query, map(_indexed, rows))


def merge(db: Connection, conversations: Iterable[ConversationId]) -> None:
    """Once their pieces are removed, this leaves no trigram of theirs."""
    touched: set[int] = set()
    for conversation in conversations:
        touched.update(of(db, conversation))
        db.execute("DELETE FROM tenants WHERE conversation = ?", [conversation])
    for shard in touched:
        _optimize(db, shard)


def phrase(key: str, conversation: ConversationId | None) -> str:
    """What to match, for the pieces that hold a key of three characters or more."""
    quoted = '"' + key.replace('"', '""') + '"'
    return f'{quoted} "{_tag(conversation)}"' if conversation else quoted


def _optimize(db: Connection, shard: int) -> None:
    db.execute(f"INSERT INTO trigrams_{shard} (trigrams_{shard}) VALUES ('optimize')")


def _by_shard(pieces: Iterable[Piece]) -> Iterator[tuple[int, list[Piece]]]:
    for shard, rows in itertools.groupby(pieces, lambda piece: piece[0] >> PIECE_BITS + SHARD_BITS):
        yield shard, list(rows)


def _indexed(piece: Piece) -> tuple[int, str, str]:
    number, conversation, text = piece
    return number, searchable(text) + _PADDING, _tag(conversation)


def _tag(conversation: ConversationId) -> str:
    """One trigram that stands for a conversation. Control characters keep it apart from text."""
    number = zlib.crc32(conversation.encode())
    return "\x02" + chr(0x20000 + (number >> 16)) + chr(0x20000 + (number & 0xFFFF))
