"""What the log holds of conversations that started elsewhere."""

import json
from collections.abc import Sequence
from sqlite3 import Connection

from agcon.model.base import ConversationId


def copied(db: Connection, conversation: ConversationId) -> set[tuple[str, str]]:
    """The type and the entry of each of its events."""
    query = "SELECT type, entry FROM events WHERE conversation = ? AND entry IS NOT NULL"
    return set(db.execute(query, [conversation]))


def adopted(db: Connection, conversations: Sequence[ConversationId]) -> set[ConversationId]:
    query = """
        SELECT conversation FROM snapshots WHERE conversation IN (SELECT value FROM json_each(?))
        AND json_extract(state, '$.followed') IS NULL
    """
    return {conversation for (conversation,) in db.execute(query, [json.dumps(conversations)])}


def holders(db: Connection, keys: Sequence[str]) -> dict[str, ConversationId]:
    """For each key that a checkpoint names, the oldest conversation with such a checkpoint."""
    query = """
        SELECT named.atom, conversation FROM snapshots, json_tree(state, '$.checkpoints') AS named
        WHERE named.atom IN (SELECT value FROM json_each(?))
        ORDER BY json_extract(state, '$.created_at') DESC
    """
    return dict(db.execute(query, [json.dumps(keys)]))
