"""Conversations that are not there: deleted, or part of an import that has not ended.

One transaction takes a conversation out of sight and leaves its grave. Everything else that
holds its text is removed afterwards, as often as it takes, until the grave says that it is gone.
"""

import json
import os
from collections.abc import Container, Iterable, Sequence
from sqlite3 import Connection
from typing import Literal, NamedTuple

from agcon.model.base import ConversationId, EntryId
from agcon.model.conversation import Conversation
from agcon.store import ledger, log, pages

State = Literal["due", "heirlooms", "gone"]
"""`heirlooms` is gone but for files that other conversations use."""

PURGED_RECORDS = 5_000

_LISTED = "IN (SELECT value FROM json_each(?))"


class Grave(NamedTuple):
    conversation: ConversationId
    state: State
    workspace: str | None
    executions: list[EntryId]


def bury(db: Connection, conversations: Sequence[Conversation]) -> None:
    names = [conversation.id for conversation in conversations]
    with db:
        for conversation in conversations:
            executions = json.dumps(_executions(db, conversation.id))
            grave = [conversation.id, conversation.workspace.path, executions]
            db.execute("INSERT OR REPLACE INTO graves VALUES (?, 'due', ?, ?)", grave)
        ledger.leave_figures(db, names)
        db.execute(f"DELETE FROM snapshots WHERE conversation {_LISTED}", [json.dumps(names)])


def dig(db: Connection, conversations: Iterable[ConversationId]) -> None:
    """Before an import. Its last transaction takes these away, unless it never comes."""
    with db:
        query = "INSERT INTO graves VALUES (?, 'due', NULL, '[]')"
        db.executemany(query, ([conversation] for conversation in conversations))


def are_unused(db: Connection, conversations: Sequence[ConversationId]) -> bool:
    query = f"SELECT 1 FROM graves WHERE conversation {_LISTED}"
    buried = db.execute(query, [json.dumps(conversations)]).fetchone()
    return not (buried or exist(db, conversations))


def unfinished(db: Connection) -> list[Grave]:
    rows = db.execute("SELECT * FROM graves WHERE state != 'gone'")
    return [
        Grave(name, state, workspace, json.loads(runs)) for name, state, workspace, runs in rows
    ]


def purge(db: Connection, conversations: Sequence[ConversationId]) -> bool:
    """Delete some of their records, few enough that no commit waits long. True if more are left."""
    names = json.dumps(conversations)
    query = f"""
        DELETE FROM events WHERE seq IN
        (SELECT seq FROM events WHERE conversation {_LISTED} LIMIT {PURGED_RECORDS})
    """
    with db:
        db.execute("INSERT OR REPLACE INTO meta VALUES ('deleted_up_to', ?)", [log.head(db)])
        return db.execute(query, [names]).rowcount == PURGED_RECORDS


def finish_purging(db: Connection) -> set[ConversationId]:
    """On starting, so that no cache is rebuilt from half a conversation. Returns those due."""
    due = [grave.conversation for grave in unfinished(db) if grave.state == "due"]
    while due and purge(db, due):
        pass
    return set(due)


def scrub(db: Connection, conversations: Sequence[ConversationId]) -> None:
    names = [json.dumps(conversations)]
    with db:
        ledger.drop_words(db, conversations)
        # Other receipts stay, so that a retried command still does nothing.
        db.execute(
            f"DELETE FROM requests WHERE id GLOB 'export/*' AND conversation {_LISTED}", names
        )
    pages.rewrite(db)


def close(
    db: Connection, conversations: Iterable[ConversationId], heirlooms: Container[ConversationId]
) -> None:
    states = [("heirlooms" if one in heirlooms else "gone", one) for one in conversations]
    query = (
        "UPDATE graves SET state = ?, workspace = NULL, executions = '[]' WHERE conversation = ?"
    )
    with db:
        db.executemany(query, states)


def paths_in_use(db: Connection, below: str) -> list[str]:
    """Every path under a folder that a living conversation works in, or has from a fork."""
    query = """
        SELECT json_extract(state, '$.workspace.path') FROM snapshots
        UNION SELECT atom FROM snapshots, json_tree(state, '$.checkpoints') WHERE type = 'text'
        AND NOT instr(atom, char(0))
        UNION SELECT coalesce(
            json_extract(record, '$.event.output_file'),
            json_extract(record, '$.event.result.output_file')
        ) FROM snapshots CROSS JOIN events USING (conversation)
        WHERE json_extract(state, '$.forked_from') IS NOT NULL
        AND type IN ('tool_started', 'tool_ended')
    """
    paths = (os.path.realpath(path) for (path,) in db.execute(query) if path and path[0] == "/")
    return [path for path in paths if path.startswith(below)]


def unshared(db: Connection, executions: Iterable[EntryId]) -> list[EntryId]:
    """Those that no living conversation has run or inherited. An import has only their ids."""
    query = """
        SELECT 1 FROM events AS start JOIN snapshots USING (conversation)
        WHERE entry = ? AND NOT EXISTS (
            SELECT 1 FROM events
            WHERE conversation = start.conversation AND seq > start.seq AND type = 'imported'
        ) LIMIT 1
    """
    return [one for one in executions if not db.execute(query, [one]).fetchone()]


def exist(db: Connection, conversations: Sequence[ConversationId]) -> set[ConversationId]:
    query = f"SELECT conversation FROM snapshots WHERE conversation {_LISTED}"
    return {name for (name,) in db.execute(query, [json.dumps(conversations)])}


def _executions(db: Connection, conversation: ConversationId) -> list[EntryId]:
    """The ledger lacks those that a fork inherited."""
    query = """
        SELECT entry FROM events INDEXED BY openings
        WHERE conversation = ? AND opens AND type = 'execution_started'
    """
    started = (execution for (execution,) in db.execute(query, [conversation]))
    return sorted({*started, *ledger.executions(db, conversation)})
