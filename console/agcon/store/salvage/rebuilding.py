"""Building a new log from what can be read of a damaged one, which is only read."""

import contextlib
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from sqlite3 import Connection

from agcon.model import events as ev
from agcon.model.base import ConversationId
from agcon.model.conversation import Conversation
from agcon.model.salvage import Harm, Loss, Report
from agcon.model.timeline import Timeline
from agcon.store import graves, ledger, log, schema, snapshots
from agcon.store.inserts import insert_all
from agcon.store.raw import RawFile
from agcon.store.salvage import bridging, halting
from agcon.store.salvage.gathering import Findings, gather

SKIPPED_SEQS = 100_000
"""Clients may hold cursors of records that left no trace. New records have to come after them."""

_LOSSES: dict[str, Loss] = {"requests": "request_ids", "remains": "deleted_spend"}


def rebuild(file: RawFile, path: Path) -> Report:
    """`damaged` says only whether rows were amiss."""
    with contextlib.closing(schema.connect(path)) as db:
        found = gather(file, db)
        graves.finish_purging(db)
        kept, last_at = db.execute("SELECT count(*), max(at) FROM events").fetchone()
        with db:
            head = max(found.head, log.head(db)) + SKIPPED_SEQS * (not found.exact)
            db.execute("INSERT OR REPLACE INTO meta VALUES ('deleted_up_to', ?)", [head])
            harms = tuple(_mend(db, found))
        snapshots.refresh(db)
        ledger.refresh(db)
    return Report(
        damaged=bool(
            found.lost or found.torn_tables or found.has_broken_snapshot or not found.exact
        ),
        kept_events=kept,
        lost_events=found.lost.total() + found.untraced,
        exact=found.exact,
        last_event_at=last_at,
        conversations=harms,
        also_lost=tuple(loss for table, loss in _LOSSES.items() if table in found.torn_tables),
    )


def _mend(db: Connection, found: Findings) -> Iterator[Harm]:
    query = "SELECT conversation FROM events GROUP BY conversation ORDER BY min(seq)"
    present: list[ConversationId] = [name for (name,) in db.execute(query)]
    suspect = [name for name in present if name in found.lost or not found.exact]
    for name in suspect:
        bridging.begin(db, name, found.snapshots.get(name))
    for name in suspect:
        bridging.begin_turns(db, name)
    bridging.part_strangers(db)
    for name in _with_relatives(db, present, suspect):
        if harm := _make_safe(db, name, found):
            yield harm
    for name in sorted(found.lost.keys() - set(present)):
        yield Harm(id=name, title=None, lost_events=found.lost[name], halted=False)


def _with_relatives(
    db: Connection, present: Sequence[ConversationId], suspect: Sequence[ConversationId]
) -> list[ConversationId]:
    """Nobody may go on waiting for a child that is halted, or working for such a parent."""
    query = """
        SELECT conversation, json_extract(record, '$.event.parent.conversation') FROM events
        WHERE type = 'conversation_created'
    """
    parents = dict(db.execute(query).fetchall())

    def root(name: ConversationId) -> ConversationId:
        return root(parent) if (parent := parents.get(name)) else name

    roots = set(map(root, suspect))
    return [name for name in present if root(name) in roots]


def _make_safe(db: Connection, name: ConversationId, found: Findings) -> Harm | None:
    records = log.records(db, name)
    state, lost = Conversation.replay(records), found.lost[name]
    if state.followed:  # Its program has the history, and nothing runs here.
        return Harm(id=name, title=state.title, lost_events=lost, halted=False) if lost else None
    events = halting.closings(state, Timeline.replay(records))
    halt = halting.halt(state) if halting.is_open(state) else []
    if not (lost or events or halt):
        return None
    bridging.forget_exact_replies(db, records)
    head, turn = log.head(db), state.execution.id if state.execution else None
    added = (
        ev.Record(
            seq=seq, conversation=name, at=time.time(), agent=state.agent, execution=turn, event=one
        )
        for seq, one in enumerate([*halt, *events, *halting.warnings()], head + 1)
    )
    insert_all(db, "events", map(log.row_of, added))
    return Harm(id=name, title=state.title, lost_events=lost, halted=bool(halt))
