"""An index of model calls and working time, so that no report has to read the log itself.

It is written in the same transaction as the events, and can be rebuilt from them and from the
remains of deleted conversations. What was imported is marked: this host did not spend it.
"""

import json
from collections.abc import Iterable, Sequence
from sqlite3 import Connection

from agcon.model import events as ev
from agcon.model.base import ConversationId, EntryId
from agcon.model.clock import Stretch
from agcon.model.conversation import Conversation
from agcon.model.text import one_line
from agcon.model.usage import Tokens

VERSION = "2"
"""Change it along with the tables or with what counts, and the next host rebuilds them."""
PROMPT_CHARACTERS = 80

_TABLES = {
    "calls": """
        conversation TEXT NOT NULL, id TEXT NOT NULL, execution TEXT, agent TEXT NOT NULL,
        model TEXT NOT NULL, inferred INTEGER NOT NULL, start REAL NOT NULL, end REAL,
        input INTEGER, cached INTEGER, cache_written INTEGER, output INTEGER, reasoning INTEGER,
        cost TEXT, last INTEGER, imported INTEGER NOT NULL, PRIMARY KEY (conversation, id)
    """,
    "stretches": """
        seq INTEGER PRIMARY KEY, conversation TEXT NOT NULL, execution TEXT, agent TEXT NOT NULL,
        model TEXT, start REAL NOT NULL, end REAL, imported INTEGER NOT NULL
    """,
    "prompts": """
        execution TEXT, conversation TEXT NOT NULL, text TEXT NOT NULL,
        PRIMARY KEY (execution, conversation)
    """,
    "endings": """
        last INTEGER PRIMARY KEY, conversation TEXT NOT NULL, end REAL NOT NULL, state TEXT NOT NULL
    """,
    "delegations": "child TEXT PRIMARY KEY, conversation TEXT NOT NULL, execution TEXT",
    "day_marks": """
        seq INTEGER PRIMARY KEY, conversation TEXT NOT NULL, at REAL NOT NULL, record TEXT NOT NULL
    """,
}
_FIGURES = ("calls", "stretches", "delegations", "day_marks")
"""The tables that outlive a conversation. They hold none of its words."""
_LISTED = "conversation IN (SELECT value FROM json_each(?))"
_INDEXES = (
    "calls_by_start ON calls (start)",
    "calls_in_order ON calls (conversation, end)",
    "calls_by_end ON calls (end)",
    "calls_by_last ON calls (last)",
    "endings_by_end ON endings (end)",
    "stretches_in_order ON stretches (conversation, end)",
    "stretches_by_end ON stretches (end)",
)
_END_CALL = """
    UPDATE calls SET end = ?, cost = ?, input = ?, cached = ?, cache_written = ?, output = ?,
    reasoning = ?, last = ? WHERE conversation = ? AND id = ? AND end IS NULL
"""


def post(
    db: Connection,
    records: Iterable[ev.Record],
    stretches: Iterable[Stretch],
    *,
    imported: bool = False,
) -> None:
    """The caller holds the transaction."""
    for record in records:
        if not record.inherited:
            _post(db, record, imported=imported)
    db.executemany(
        "INSERT OR REPLACE INTO stretches"
        " VALUES (:seq, :conversation, :execution, :agent, :model, :start, :end, :imported)",
        (stretch.model_dump() | {"imported": imported} for stretch in stretches),
    )


def executions(db: Connection, conversation: ConversationId) -> list[EntryId]:
    query = "SELECT DISTINCT execution FROM stretches WHERE conversation = ? AND execution NOTNULL"
    return [execution for (execution,) in db.execute(query, [conversation])]


def leave_figures(db: Connection, conversations: Sequence[ConversationId]) -> None:
    """Money that was spent stays spent. The caller holds the transaction."""
    for table in _FIGURES:
        rows = db.execute(f"SELECT * FROM {table} WHERE {_LISTED}", [json.dumps(conversations)])
        names = [column[0] for column in rows.description]
        named = (dict(zip(names, row, strict=True)) for row in rows)
        remains = ((table, json.dumps(row)) for row in named if not row.get("imported"))
        db.executemany("INSERT INTO remains VALUES (?, ?)", remains)


def drop_words(db: Connection, conversations: Sequence[ConversationId]) -> None:
    """The caller holds the transaction."""
    names = [json.dumps(conversations)]
    for table in ("prompts", "endings"):
        db.execute(f"DELETE FROM {table} WHERE {_LISTED}", names)
    for table in ("calls", "stretches"):
        db.execute(f"DELETE FROM {table} WHERE imported AND {_LISTED}", names)


def refresh(db: Connection) -> None:
    """Build the index from the events, unless this version has."""
    if db.execute("SELECT 1 FROM meta WHERE key = 'ledger' AND value = ?", [VERSION]).fetchone():
        return
    with db:
        db.execute("INSERT OR REPLACE INTO meta VALUES ('ledger', ?)", [VERSION])
        for name, columns in _TABLES.items():
            db.execute(f"DROP TABLE IF EXISTS {name}")
            db.execute(f"CREATE TABLE {name} ({columns})")
        for index in _INDEXES:
            db.execute(f"CREATE INDEX {index}")
        for (conversation,) in db.execute("SELECT DISTINCT conversation FROM events").fetchall():
            _replay(db, conversation)
        for table, text in db.execute("SELECT * FROM remains").fetchall():
            row = json.loads(text)
            marks = ", ".join(f":{name}" for name in row)
            db.execute(f"INSERT OR IGNORE INTO {table} ({', '.join(row)}) VALUES ({marks})", row)


def _replay(db: Connection, conversation: ConversationId) -> None:
    query = "SELECT coalesce(max(seq), 0) FROM events WHERE conversation = ? AND type = 'imported'"
    (arrived,) = db.execute(query, [conversation]).fetchone()
    rows = db.execute(
        "SELECT record FROM events WHERE conversation = ? ORDER BY seq", [conversation]
    )
    everything = (ev.Record.model_validate_json(text) for (text,) in rows)
    own = (record for record in everything if not record.inherited)
    state = Conversation.created_by(next(own))
    for record in own:
        before = state.clock
        state.apply(record)
        post(db, [record], state.clock.changes_since(before), imported=record.seq < arrived)


def _post(db: Connection, record: ev.Record, *, imported: bool) -> None:
    conversation, execution = record.conversation, record.execution
    match event := record.event:
        case ev.ModelCallStarted(id=call, model=model, inferred=inferred):
            db.execute(
                "INSERT OR IGNORE INTO calls (conversation, id, execution, agent, model, inferred,"
                " start, imported) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                [conversation, call, execution, record.agent, model, inferred, record.at, imported],
            )
        case ev.ModelCallEnded():
            cost = None if event.cost is None else str(event.cost)
            figures = [record.at, cost, *_counts(event.tokens), record.seq]
            db.execute(_END_CALL, [*figures, conversation, event.id])
        case ev.ExecutionEnded() if not imported:
            ending = [record.seq, conversation, record.at, event.state]
            db.execute("INSERT INTO endings VALUES (?, ?, ?, ?)", ending)
        case ev.MessageDelivered():
            prompt = one_line(event.text, PROMPT_CHARACTERS)
            db.execute(
                "INSERT OR IGNORE INTO prompts VALUES (?, ?, ?)", [execution, conversation, prompt]
            )
        case ev.ToolStarted(child=str(child)):
            values = [child, conversation, execution]
            db.execute("INSERT OR IGNORE INTO delegations VALUES (?, ?, ?)", values)
        case ev.DayBudgetRaised() | ev.CapNoted() if event.day and not imported:
            mark = [record.seq, conversation, record.at, record.model_dump_json()]
            db.execute("INSERT INTO day_marks VALUES (?, ?, ?, ?)", mark)


def _counts(tokens: Tokens | None) -> list[int | None]:
    if tokens is None:
        return [None] * len(Tokens.model_fields)
    return [count for _, count in tokens]
