"""Answering a search. The index names candidates, and their own text decides."""

import contextlib
from collections.abc import Generator, Sequence
from sqlite3 import Connection
from typing import NamedTuple

from agcon.model import events as ev
from agcon.model.base import ConversationId, EntryId
from agcon.store.schema import record_from
from agcon.store.search import index, shards
from agcon.store.search.matching import AFTER_CHARACTERS, Line, line_with, searchable
from agcon.store.search.shards import PIECE_BITS

KEY_CHARACTERS = 32
"""So much of a query is looked up. Pieces overlap by more, even as it may have been written."""
RARE_OCCURRENCES = 5_000

_LAST_POSITION = 2 ** (63 - PIECE_BITS) - 2


class Question(NamedTuple):
    text: str
    conversation: ConversationId | None = None
    position: int | None = None
    forward: bool = False
    limit: int = 50


class Found(NamedTuple):
    opening: ev.Record
    """The record that opened the entry, or that gave the title."""
    entry: EntryId
    """For a title, the conversation's first."""
    title: str
    line: Line


class _Piece(NamedTuple):
    id: int
    conversation: ConversationId
    part: str
    text: str


def find(db: Connection, log: Connection, question: Question) -> list[Found]:
    """One result for each entry."""
    found: list[Found] = []
    if not (wanted := searchable(question.text)):
        return found
    with contextlib.closing(_lines(db, wanted, question)) as lines:
        for piece, line in lines:
            if piece.part == "title" and question.conversation:
                continue
            if one := _found(log, piece, line, whole_host=question.conversation is None):
                if not _title_repeats(db, wanted, one.opening):
                    found.append(one)
                if len(found) == question.limit:
                    break
    return found


def _lines(
    db: Connection, wanted: str, question: Question
) -> Generator[tuple[_Piece, Line], None, None]:
    key, last = wanted[:KEY_CHARACTERS], None
    with contextlib.closing(_candidates(db, key, question)) as pieces:
        for piece in pieces:
            if piece.id >> PIECE_BITS == last or key not in searchable(piece.text):
                continue
            if line := line_with(_continued(db, piece, len(wanted)), wanted):
                last = piece.id >> PIECE_BITS
                yield piece, line


def _candidates(db: Connection, key: str, question: Question) -> Generator[_Piece, None, None]:
    low, high = 0, _LAST_POSITION
    if question.position is not None:
        place = min(max(question.position, 0), _LAST_POSITION)
        low, high = (place + 1, high) if question.forward else (low, place)
    values: dict[str, object] = {
        "low": low << PIECE_BITS,
        "high": high << PIECE_BITS,
        "of": question.conversation,
        "phrase": shards.phrase(key, question.conversation),
    }
    own = "AND conversation = :of" if question.conversation else ""
    for source, order in _sources(db, key, question):
        query = f"""
            SELECT id, conversation, part, pieces.text FROM {source} {own}
            AND {order} >= :low AND {order} < :high
            ORDER BY {order} {"ASC" if question.forward else "DESC"}
        """
        with contextlib.closing(db.execute(query, values)) as rows:
            yield from map(_Piece._make, rows)


def _sources(db: Connection, key: str, question: Question) -> list[tuple[str, str]]:
    """Where to look, in turn: each a FROM and WHERE clause, with the column that orders it."""
    conversation = question.conversation
    within = shards.of(db, conversation) if conversation else shards.upto(index.cursor(db))
    if len(key) < 3:
        few = _rare(db, key, within)
        among = "true" if few is None else f"id IN ({', '.join(map(str, few))})"
        return [(f"pieces WHERE {among}", "id")]
    tables = [f"trigrams_{shard}" for shard in (within if question.forward else within[::-1])]
    return [
        (f"{one} CROSS JOIN pieces ON id = {one}.rowid WHERE {one} MATCH :phrase", f"{one}.rowid")
        for one in tables
    ]


def _rare(db: Connection, key: str, within: Sequence[int]) -> set[int] | None:
    """The pieces with a trigram that begins so. None if reading in order finds them sooner."""
    rows: list[tuple[int]] = []
    for shard in within:
        query = f"SELECT doc FROM occurrences_{shard} WHERE term >= ? AND term <= ? LIMIT ?"
        rows += db.execute(query, [key, key + "\U0010ffff" * 2, RARE_OCCURRENCES - len(rows)])
        if len(rows) == RARE_OCCURRENCES:
            return None
    return {piece for (piece,) in rows}


def _continued(db: Connection, piece: _Piece, length: int) -> str:
    """A piece, and enough of what follows for a match that begins in it, and that line's end."""
    query = "SELECT text, lead FROM pieces WHERE id > ? AND id <= ? AND part = ? ORDER BY id"
    text, enough = piece.text, len(piece.text) + 4 * length + AFTER_CHARACTERS
    rows = db.execute(query, [piece.id, piece.id | 2**PIECE_BITS - 1, piece.part])
    for more, lead in rows:
        if len(text := text + more[lead:]) >= enough:
            break
    return text[:enough]


def _found(log: Connection, piece: _Piece, line: Line, *, whole_host: bool) -> Found | None:
    """None if the conversation is being deleted or imported, or another has the original."""
    query = """
        SELECT record, entry, json_extract(state, '$.title'), json_extract(state, '$.forked_from')
        FROM events JOIN snapshots USING (conversation) WHERE events.seq = ? AND conversation = ?
    """
    row = log.execute(query, [piece.id >> PIECE_BITS, piece.conversation]).fetchone()
    if row is None:
        return None
    text, entry, title, forked_from = row
    opening = record_from(text)
    if whole_host and forked_from and opening.inherited and _has_original(log, entry, opening.seq):
        return None
    if entry is None:
        query = "SELECT entry FROM events WHERE conversation = ? AND opens ORDER BY seq LIMIT 1"
        (entry,) = log.execute(query, [piece.conversation]).fetchone() or [""]
    return Found(opening, entry, title, line)


def _has_original(log: Connection, entry: EntryId, position: int) -> bool:
    query = """
        SELECT 1 FROM events INDEXED BY events_by_entry JOIN snapshots USING (conversation)
        WHERE entry = ? AND opens AND events.seq < ? LIMIT 1
    """
    return bool(log.execute(query, [entry, position]).fetchone())


def _title_repeats(db: Connection, wanted: str, record: ev.Record) -> bool:
    """A title that agcon made is the start of a message, which is then a hit of its own."""
    if not isinstance(record.event, ev.ConversationCreated):
        return False
    inside = Question(wanted, record.conversation, forward=True)
    with contextlib.closing(_lines(db, wanted, inside)) as lines:
        return any(piece.part != "title" for piece, _ in lines)
