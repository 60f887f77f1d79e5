"""An index of model calls and working time, so that no report has to read the log itself.

It is written in the same transaction as the events, and can be rebuilt from them.
"""

from collections.abc import Iterable
from sqlite3 import Connection

from agcon.model import events as ev
from agcon.model.base import ConversationId
from agcon.model.clock import Stretch
from agcon.model.conversation import Conversation
from agcon.model.text import one_line
from agcon.model.usage import Tokens

VERSION = "1"
"""Change it along with the tables or with what counts, and the next host rebuilds them."""
PROMPT_CHARACTERS = 80

_TABLES = {
    "calls": """
        conversation TEXT NOT NULL, id TEXT NOT NULL, execution TEXT, agent TEXT NOT NULL,
        model TEXT NOT NULL, inferred INTEGER NOT NULL, start REAL NOT NULL, end REAL,
        input INTEGER, cached INTEGER, cache_written INTEGER, output INTEGER, reasoning INTEGER,
        cost TEXT, PRIMARY KEY (conversation, id)
    """,
    "stretches": """
        seq INTEGER PRIMARY KEY, conversation TEXT NOT NULL, execution TEXT, agent TEXT NOT NULL,
        model TEXT, start REAL NOT NULL, end REAL
    """,
    "prompts": "execution TEXT PRIMARY KEY, text TEXT NOT NULL",
    "delegations": "child TEXT PRIMARY KEY, conversation TEXT NOT NULL, execution TEXT",
    "day_marks": "seq INTEGER PRIMARY KEY, at REAL NOT NULL",
}
_INDEXES = (
    "calls_by_start ON calls (start)",
    "calls_in_order ON calls (conversation, end)",
    "calls_by_end ON calls (end)",
    "stretches_in_order ON stretches (conversation, end)",
    "stretches_by_end ON stretches (end)",
)
_END_CALL = """
    UPDATE calls SET end = ?, cost = ?, input = ?, cached = ?, cache_written = ?, output = ?,
    reasoning = ? WHERE conversation = ? AND id = ? AND end IS NULL
"""


def post(db: Connection, records: Iterable[ev.Record], stretches: Iterable[Stretch]) -> None:
    """The caller holds the transaction."""
    for record in records:
        if not record.inherited:
            _post(db, record)
    db.executemany(
        "INSERT OR REPLACE INTO stretches"
        " VALUES (:seq, :conversation, :execution, :agent, :model, :start, :end)",
        (stretch.model_dump() for stretch in stretches),
    )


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


def _replay(db: Connection, conversation: ConversationId) -> None:
    rows = db.execute(
        "SELECT record FROM events WHERE conversation = ? ORDER BY seq", [conversation]
    )
    everything = (ev.Record.model_validate_json(text) for (text,) in rows)
    own = (record for record in everything if not record.inherited)
    state = Conversation.created_by(next(own))
    for record in own:
        before = state.clock
        state.apply(record)
        post(db, [record], state.clock.changes_since(before))


def _post(db: Connection, record: ev.Record) -> None:
    conversation, execution = record.conversation, record.execution
    match event := record.event:
        case ev.ModelCallStarted(id=call, model=model, inferred=inferred):
            db.execute(
                "INSERT OR IGNORE INTO calls (conversation, id, execution, agent, model, inferred,"
                " start) VALUES (?, ?, ?, ?, ?, ?, ?)",
                [conversation, call, execution, record.agent, model, inferred, record.at],
            )
        case ev.ModelCallEnded():
            cost = None if event.cost is None else str(event.cost)
            db.execute(_END_CALL, [record.at, cost, *_counts(event.tokens), conversation, event.id])
        case ev.MessageDelivered():
            prompt = one_line(event.text, PROMPT_CHARACTERS)
            db.execute("INSERT OR IGNORE INTO prompts VALUES (?, ?)", [execution, prompt])
        case ev.ToolStarted(child=str(child)):
            values = [child, conversation, execution]
            db.execute("INSERT OR IGNORE INTO delegations VALUES (?, ?, ?)", values)
        case ev.DayBudgetRaised() | ev.CapNoted() if event.day:
            db.execute("INSERT INTO day_marks VALUES (?, ?)", [record.seq, record.at])


def _counts(tokens: Tokens | None) -> list[int | None]:
    if tokens is None:
        return [None] * len(Tokens.model_fields)
    return [count for _, count in tokens]
