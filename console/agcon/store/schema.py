"""The database's tables, and its format version."""

import contextlib
import os
import sqlite3
from pathlib import Path

from pydantic import ValidationError

from agcon.model.errors import StoreError
from agcon.model.events import Record
from agcon.store.migrations import Step, migrate
from agcon.store.pages import pragma

STEPS: tuple[Step, ...] = ()
"""The first takes a log from format 1 to 2, and so on. A released step never changes."""
FORMAT = 1 + len(STEPS)
APPLICATION_ID = int.from_bytes(b"agcn")
LOCK_WAIT_SECONDS = 5
SALVAGE = "`agcon host salvage` keeps the original and recovers what it can."

LANDMARK = """CASE type
    WHEN 'tool_started' THEN instr(record, '"child":"')
    WHEN 'tool_ended' THEN instr(record, '"diffs":[{')
    ELSE type = 'execution_started' OR type = 'execution_resumed' OR type = 'execution_ended'
        OR type = 'message_queued' OR type = 'message_delivered'
END"""
"""The few records that outline a conversation: its turns, prompts, children and edits.

Quotes in a JSON string are escaped, so no output can match. SQLite uses the index only for a
query that has this very condition, so a change to it needs a migration.
"""

_TABLES = f"""
BEGIN;
CREATE TABLE events (
    seq INTEGER PRIMARY KEY,
    conversation TEXT NOT NULL,
    type TEXT NOT NULL,
    entry TEXT,
    opens INTEGER NOT NULL,
    at REAL NOT NULL,
    record TEXT NOT NULL
);
CREATE INDEX events_in_order ON events (conversation, seq);
CREATE INDEX events_by_entry ON events (entry, conversation) WHERE entry IS NOT NULL;
CREATE INDEX openings ON events (conversation, seq, entry) WHERE opens;
CREATE INDEX landmarks ON events (conversation, seq) WHERE {LANDMARK};

CREATE TABLE requests (id TEXT PRIMARY KEY, digest TEXT NOT NULL, conversation TEXT NOT NULL);

CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL);

CREATE TABLE graves (
    conversation TEXT PRIMARY KEY, state TEXT NOT NULL, workspace TEXT, executions TEXT NOT NULL
);
CREATE INDEX unswept ON graves (state) WHERE state != 'gone';
-- The ledger's rows of deleted conversations, which it can no longer rebuild from events.
CREATE TABLE remains (ledger_table TEXT NOT NULL, row TEXT NOT NULL);

PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT};
COMMIT;
"""


def connect(path: Path) -> sqlite3.Connection:
    """Open the log, creating it if need be. Any other file is refused untouched."""
    with contextlib.suppress(FileExistsError):
        os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o600))
    connection = sqlite3.connect(path, timeout=LOCK_WAIT_SECONDS)
    try:
        is_empty = not connection.execute("SELECT 1 FROM sqlite_master").fetchone()
        if (found := pragma(connection, "user_version")) or not is_empty:
            owner = APPLICATION_ID if is_empty else pragma(connection, "application_id")
            require_our_format(path, owner, found)
        connection.execute("PRAGMA journal_mode = WAL")
        # A tool's start has to survive a power cut too, or the tool could run twice.
        connection.execute("PRAGMA synchronous = FULL")
        connection.execute("PRAGMA fullfsync = ON")  # On macOS, fsync stops at the drive's cache.
        connection.execute("PRAGMA secure_delete = ON")
        if not pragma(connection, "user_version"):
            connection.executescript(_TABLES)
        migrate(connection, path, STEPS)
    except BaseException:
        connection.close()
        raise
    return connection


def record_from(text: str) -> Record:
    try:
        return Record.model_validate_json(text)
    except ValidationError as error:
        raise StoreError(
            f"The log holds a record that this agcon cannot read ({error.errors()[0]['msg']}). "
            f"{SALVAGE} The record begins: {text[:60]}"
        ) from None


def require_our_format(path: Path, application_id: int, found: int) -> None:
    if application_id != APPLICATION_ID or found < 1:
        raise StoreError(
            f"{path} is not an agcon log. Move it away, or set another AGCON_HOME. "
            f"If it was one, {SALVAGE}"
        )
    if found > FORMAT:
        raise StoreError(
            f"{path} is in format {found}, and this agcon reads up to {FORMAT}. Upgrade agcon."
        )
