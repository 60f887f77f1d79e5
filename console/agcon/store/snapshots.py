"""Each conversation's folded state, kept so that opening one never replays its history."""

from collections.abc import Iterable
from sqlite3 import Connection
from typing import NamedTuple, Self

from agcon.model.base import ConversationId
from agcon.model.conversation import Conversation
from agcon.model.summary import Family, lineage
from agcon.store.schema import record_from

FOLD = "4"
"""Change it along with `Conversation` or its fold, and the next host rebuilds every snapshot."""

Members = dict[ConversationId, Conversation]
"""A root conversation and all that it delegated to."""


class Snapshot(NamedTuple):
    conversation: ConversationId
    root: ConversationId
    seq: int
    unsettled: bool
    state: str

    @classmethod
    def of(cls, conversation: Conversation, family: Family) -> Self:
        in_progress = conversation.execution is not None and not conversation.execution.ended
        return cls(
            conversation.id,
            lineage(conversation, family)[-1].id,
            conversation.seq,
            in_progress or bool(conversation.items),
            conversation.model_dump_json(),
        )


def save(db: Connection, snapshots: Iterable[Snapshot]) -> None:
    db.executemany("INSERT OR REPLACE INTO snapshots VALUES (?, ?, ?, ?, ?)", snapshots)


def family_of(db: Connection, conversation: ConversationId) -> Members | None:
    found = _families(db, "SELECT root FROM snapshots WHERE conversation = ?", conversation)
    return found[0] if found else None


def families(db: Connection, recent: int | None) -> list[Members]:
    """All that are unsettled, and the most recently changed (all, for None). Newest first.

    One that is only followed is not among them.
    """
    roots = """
        SELECT root FROM snapshots WHERE unsettled
        UNION SELECT * FROM (
            SELECT root FROM snapshots
            WHERE root = conversation AND json_extract(state, '$.followed') IS NULL
            ORDER BY seq DESC LIMIT ?
        )
    """
    return _families(db, roots, -1 if recent is None else recent)


def refresh(db: Connection) -> None:
    """Rebuild every snapshot from the events, if another version's fold made them."""
    if db.execute("SELECT 1 FROM meta WHERE key = 'fold' AND value = ?", [FOLD]).fetchone():
        return
    everyone: Members = {}
    for (conversation,) in db.execute("SELECT DISTINCT conversation FROM events").fetchall():
        query = "SELECT record FROM events WHERE conversation = ? ORDER BY seq"
        rows = db.execute(query, [conversation])
        everyone[conversation] = Conversation.replay(record_from(text) for (text,) in rows)
    with db:
        save(db, (Snapshot.of(conversation, everyone) for conversation in everyone.values()))
        db.execute("INSERT OR REPLACE INTO meta VALUES ('fold', ?)", [FOLD])


def _families(db: Connection, roots: str, parameter: object) -> list[Members]:
    query = f"SELECT root, state FROM snapshots WHERE root IN ({roots}) ORDER BY seq DESC"
    found: dict[str, Members] = {}
    for root, state in db.execute(query, [parameter]):
        conversation = Conversation.model_validate_json(state)
        found.setdefault(root, {})[conversation.id] = conversation
    return list(found.values())
