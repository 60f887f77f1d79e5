"""Each conversation's folded state, kept so that opening one never replays its history."""

import json
from collections.abc import Iterable, Sequence
from sqlite3 import Connection
from typing import Literal, NamedTuple, Self

from pydantic import ValidationError

from agcon.model.base import ConversationId
from agcon.model.conversation import Conversation
from agcon.model.summary import Family, lineage
from agcon.store.schema import record_from

FOLD = "8"
"""Change it along with `Conversation` or its fold, and the next host rebuilds every snapshot."""

Members = dict[ConversationId, Conversation]
"""A root conversation and all that it delegated to."""
Shelf = Literal["listed", "archived", "followed", "child"]

_TABLE = (
    "DROP TABLE IF EXISTS snapshots",
    """CREATE TABLE snapshots (
        conversation TEXT PRIMARY KEY, root TEXT NOT NULL, seq INTEGER NOT NULL,
        unsettled INTEGER NOT NULL, shelf TEXT NOT NULL, updated_at REAL NOT NULL,
        state TEXT NOT NULL
    )""",
    "CREATE INDEX families ON snapshots (root)",
    "CREATE INDEX recent ON snapshots (shelf, seq, root)",
    "CREATE INDEX in_progress ON snapshots (root) WHERE unsettled",
)


class Snapshot(NamedTuple):
    conversation: ConversationId
    root: ConversationId
    seq: int
    unsettled: bool
    shelf: Shelf
    updated_at: float
    state: str

    @classmethod
    def of(cls, conversation: Conversation, family: Family) -> Self:
        return cls(
            conversation.id,
            lineage(conversation, family)[-1].id,
            conversation.seq,
            conversation.in_progress or bool(conversation.items),
            _shelf(conversation),
            conversation.updated_at,
            conversation.model_dump_json(),
        )


def save(db: Connection, snapshots: Iterable[Snapshot]) -> None:
    db.executemany("INSERT OR REPLACE INTO snapshots VALUES (?, ?, ?, ?, ?, ?, ?)", snapshots)


def family_of(db: Connection, conversation: ConversationId) -> Members | None:
    found = _families(db, "SELECT root FROM snapshots WHERE conversation = ?", conversation)
    return found[0] if found else None


def families(db: Connection, recent: int | None, *, archived: bool = False) -> list[Members]:
    """All that are unsettled, and the most recently changed (all, for None). Newest first.

    One that is only followed is not among them.
    """
    shelves = "'listed', 'archived'" if archived else "'listed'"
    roots = f"""
        SELECT root FROM snapshots WHERE unsettled
        UNION ALL SELECT * FROM (
            SELECT root FROM snapshots WHERE shelf IN ({shelves}) ORDER BY seq DESC LIMIT ?
        )
    """
    return _families(db, roots, -1 if recent is None else recent)


def families_of(db: Connection, roots: Sequence[ConversationId]) -> list[Members]:
    return _families(db, "SELECT value FROM json_each(?)", json.dumps(roots))


def untouched(
    db: Connection, before: float, *, archived_only: bool
) -> list[tuple[ConversationId, str, float]]:
    """The id, title and last change of each settled family since then, the oldest first."""
    shelves = "'archived'" if archived_only else "'archived', 'listed'"
    query = f"""
        SELECT top.root, json_extract(top.state, '$.title'), max(member.updated_at)
        FROM snapshots AS top JOIN snapshots AS member USING (root)
        WHERE top.shelf IN ({shelves}) AND top.updated_at <= :before GROUP BY top.root
        HAVING max(member.updated_at) <= :before AND NOT max(member.unsettled) ORDER BY 3
    """
    return db.execute(query, {"before": before}).fetchall()


def refresh(db: Connection) -> None:
    """Rebuild every snapshot from the events, if another version's fold made them."""
    if db.execute("SELECT 1 FROM meta WHERE key = 'fold' AND value = ?", [FOLD]).fetchone():
        return
    everyone: Members = {}
    for (conversation,) in db.execute("SELECT DISTINCT conversation FROM events").fetchall():
        everyone[conversation] = _replayed(db, conversation)
    with db:
        db.execute("INSERT OR REPLACE INTO meta VALUES ('fold', ?)", [FOLD])
        for statement in _TABLE:
            db.execute(statement)
        save(db, (Snapshot.of(conversation, everyone) for conversation in everyone.values()))


def _replayed(db: Connection, conversation: ConversationId) -> Conversation:
    query = "SELECT record FROM events WHERE conversation = ? ORDER BY seq"
    return Conversation.replay(record_from(text) for (text,) in db.execute(query, [conversation]))


def _shelf(conversation: Conversation) -> Shelf:
    if conversation.parent:
        return "child"
    if conversation.followed:
        return "followed"
    return "archived" if conversation.archived else "listed"


def _families(db: Connection, roots: str, parameter: object) -> list[Members]:
    query = f"""
        SELECT root, conversation, state FROM snapshots WHERE root IN ({roots}) ORDER BY seq DESC
    """
    found: dict[str, Members] = {}
    for root, name, state in db.execute(query, [parameter]):
        try:
            conversation = Conversation.model_validate_json(state)
        except ValidationError:  # It is only a cache.
            conversation = _replayed(db, name)
        found.setdefault(root, {})[conversation.id] = conversation
    return list(found.values())
