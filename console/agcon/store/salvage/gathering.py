"""Copying the rows of a damaged log into a new one, and finding out which are missing.

A row is known by its shape, since the pages that lead to it may be gone. Indexes and snapshots
are not copied, but they bear witness to the records that there were.
"""

import contextlib
import json
import sqlite3
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from agcon.model.base import ConversationId
from agcon.model.conversation import Conversation
from agcon.model.events import Record
from agcon.store import log
from agcon.store.inserts import insert_all
from agcon.store.raw import Cell, RawFile, Value

EVENTS_ROOT = 2
"""The page of the first table, for when the list of tables is lost."""
ID_CHARACTERS = 10

_WITNESSED = "CREATE TEMP TABLE witnessed (seq INTEGER PRIMARY KEY, conversation TEXT NOT NULL)"
_MISSING = """
    SELECT seq, conversation FROM witnessed WHERE seq NOT IN (SELECT seq FROM events)
    AND conversation NOT IN (SELECT conversation FROM graves WHERE state = 'due')
"""


@dataclass
class Findings:
    lost: Counter[ConversationId] = field(default_factory=Counter)
    untraced: int = 0
    """Lost besides, as gaps in `seq` show, and of who knows which conversation."""
    exact: bool = True
    """Whether `lost` is all that is."""
    head: int = 0
    """The highest `seq` of which there is a trace."""
    snapshots: dict[ConversationId, Conversation] = field(default_factory=dict)
    torn_tables: set[str] = field(default_factory=set)
    has_broken_snapshot: bool = False


def gather(file: RawFile, db: sqlite3.Connection) -> Findings:
    db.execute(_WITNESSED)
    gatherer = _Gatherer(db)
    with db:
        for cell in file.cells():
            gatherer.take(cell)
    found, missing = gatherer.findings, dict(db.execute(_MISSING).fetchall())
    found.lost.update(missing.values())
    found.head = db.execute("SELECT coalesce(max(seq), 0) FROM witnessed").fetchone()[0]
    if file.leaves(gatherer.roots.get("meta", 0)) is not None:  # Else a gap may be a deletion.
        floor = log.deleted_up_to(db)
        (traced,) = db.execute("SELECT count(*) FROM witnessed WHERE seq > ?", [floor]).fetchone()
        found.untraced = max(found.head - floor - traced, 0)
    for table in ("events", "requests", "remains"):
        leaves = file.leaves(gatherer.roots.get(table, 0))
        if leaves is None or leaves & gatherer.spoilt or leaves != gatherer.pages.get(table, set()):
            found.torn_tables.add(table)
    if file.has_lost_commits:
        found.torn_tables |= {"events", "requests"}
    is_located = missing.keys() <= gatherer.unreadable and not found.untraced
    found.exact = is_located and "events" not in found.torn_tables
    return found


class _Gatherer:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self.findings = Findings()
        self.roots = {"events": EVENTS_ROOT}
        self.pages: dict[str, set[int]] = {}
        """Where each table's rows were found."""
        self.spoilt: set[int] = set()
        """Pages with a row that is no table's."""
        self.unreadable: set[int] = set()
        """The `seq` of each row whose record is broken."""

    def take(self, cell: Cell) -> None:
        table = None
        with contextlib.suppress(ValueError):
            table = self._take(cell)
        if table:
            self.pages.setdefault(table, set()).add(cell.page)
        else:
            self.spoilt.add(cell.page)

    def _take(self, cell: Cell) -> str | None:
        match cell.rowid, cell.values:
            case None, [bytes(owner), int(seq), int(rowid)] if seq == rowid:
                self._witness(seq, owner.decode())
            case int(seq), [None, bytes(owner), bytes(), _, int(), int() | float(), bytes(record)]:
                self._event(seq, owner, record)
                return "events"
            case int(), [bytes(), bytes(), int(), int(), bytes(), _, bytes(state)]:
                self._snapshot(state)
            case int(), [b"table", bytes(name), bytes(), int(root), bytes()]:
                self.roots[name.decode()] = root
            case int(), [bytes(), b"due" | b"heirlooms" | b"gone", _, bytes(runs)] as row:
                json.loads(runs)
                return self._insert("graves", row)
            case int(), [b"deleted_up_to", bytes(seq)] as row if seq.isdigit():
                return self._insert("meta", row)
            case int(), [bytes(), bytes(figures)] as row if figures.startswith(b"{"):
                json.loads(figures)
                return self._insert("remains", row)
            # The ledger's rows of three texts have a conversation in the middle.
            case int(), [bytes(), bytes(digest), bytes()] as row if len(digest) != ID_CHARACTERS:
                return self._insert("requests", row)
        return None

    def _event(self, seq: int, owner: bytes, text: bytes) -> None:
        conversation = owner.decode()
        try:
            record = Record.model_validate_json(text)
        except ValueError:
            self.unreadable.add(seq)
        else:
            if (record.seq, record.conversation) != (seq, conversation):
                raise ValueError("the row or its record is altered, and neither is a witness")
            with contextlib.suppress(sqlite3.IntegrityError):  # An older page has it too.
                insert_all(self._db, "events", [log.row_of(record)])
        self._witness(seq, conversation)

    def _snapshot(self, text: bytes) -> None:
        try:
            state = Conversation.model_validate_json(text)
        except ValueError:
            self.findings.has_broken_snapshot = True
            return
        self.findings.snapshots[state.id] = state
        self._witness(state.seq, state.id)

    def _witness(self, seq: int, conversation: str) -> None:
        self._db.execute("INSERT OR IGNORE INTO witnessed VALUES (?, ?)", [seq, conversation])

    def _insert(self, table: str, row: Sequence[Value]) -> str:
        texts = [value.decode() if isinstance(value, bytes) else value for value in row]
        self._db.execute(
            f"INSERT OR IGNORE INTO {table} VALUES ({', '.join('?' * len(row))})", texts
        )
        return table
