"""Standing in for the lost records without which the others cannot be folded."""

from collections.abc import Iterable
from sqlite3 import Connection

from agcon.model import events as ev
from agcon.model.base import ConversationId
from agcon.model.conversation import Conversation
from agcon.model.values import Parent, Workspace
from agcon.store import log
from agcon.store.inserts import insert_all
from agcon.store.schema import record_from

NAMELESS = "Salvaged conversation"


def begin(db: Connection, conversation: ConversationId, known: Conversation | None) -> None:
    """Give it a first record, if that is lost. `known` is its snapshot, if that was found."""
    query = """
        SELECT record FROM events WHERE conversation = ?
        ORDER BY json_extract(record, '$.inherited'), seq LIMIT 1
    """
    first = record_from(db.execute(query, [conversation]).fetchone()[0])
    if first.inherited:
        _stored(db, first, log.head(db) + 1, _creation(first, known))
    elif not isinstance(first.event, ev.ConversationCreated):
        _before(db, first, 0, _creation(first, known))


def begin_turns(db: Connection, conversation: ConversationId) -> None:
    """After `begin` for every conversation, which needs the free places more."""
    created, *rest = (one for one in log.records(db, conversation) if not one.inherited)
    state = Conversation.created_by(created)
    for record in rest:
        turn = state.execution.id if state.execution else None
        is_start = isinstance(record.event, ev.ExecutionStarted | ev.Adopted)
        if record.execution and record.execution != turn and not is_start:
            start = _before(db, record, state.seq, ev.ExecutionStarted(id=record.execution))
            if start:
                state.apply(start)
        try:
            state.apply(record)
        except LookupError:  # The end of a call, in no turn.
            db.execute("DELETE FROM events WHERE seq = ?", [record.seq])


def part_strangers(db: Connection) -> None:
    """A child and its parent that no longer both know of each other become two conversations."""
    links: dict[ConversationId, tuple[ev.Record, Parent]] = {}
    calls: list[tuple[ev.Record, ConversationId]] = []
    for record in _ties(db):
        match record.event:
            case ev.ConversationCreated(parent=Parent() as parent):
                links[record.conversation] = record, parent
            case ev.ToolStarted(child=child) if child:
                calls.append((record, child))
    for record, child in calls:
        if child in links and links[child][1].conversation == record.conversation:
            del links[child]
        else:
            _rewrite(db, record, child=None)
    for record, _ in links.values():
        _rewrite(db, record, parent=None)


def forget_exact_replies(db: Connection, records: Iterable[ev.Record]) -> None:
    """One may hold a call that the history now lacks, and a provider would refuse it."""
    for record in records:
        if isinstance(record.event, ev.ModelCallEnded) and record.event.native:
            _rewrite(db, record, native=None)


def _creation(first: ev.Record, known: Conversation | None) -> ev.ConversationCreated:
    if known is None:
        nowhere = Workspace(kind="unavailable")
        return ev.ConversationCreated(agent=first.agent, title=NAMELESS, workspace=nowhere)
    facts = known.model_dump(include={"title", "workspace", "parent", "forked_from"})
    return ev.ConversationCreated(agent=first.agent, **facts)


def _before(db: Connection, record: ev.Record, after: int, event: ev.Event) -> ev.Record | None:
    """Store an event at the first free `seq` between two. The record that was lost left one."""
    query = """
        SELECT min(seq) + 1 FROM (
            SELECT :after AS seq UNION ALL SELECT seq FROM events WHERE seq > :after AND seq < :upto
        ) WHERE seq + 1 < :upto AND seq + 1 NOT IN (SELECT seq FROM events)
    """
    (free,) = db.execute(query, {"after": after, "upto": record.seq}).fetchone()
    return _stored(db, record, free, event) if free else None


def _stored(db: Connection, like: ev.Record, seq: int, event: ev.Event) -> ev.Record:
    turn = event.id if isinstance(event, ev.ExecutionStarted) else None
    place = {"seq": seq, "execution": turn, "by": None, "inherited": False, "event": event}
    record = like.model_copy(update=place)
    insert_all(db, "events", [log.row_of(record)])
    return record


def _ties(db: Connection) -> list[ev.Record]:
    query = """
        SELECT record FROM events WHERE type IN ('conversation_created', 'tool_started')
        AND coalesce(json_extract(record, '$.event.parent'), json_extract(record, '$.event.child'))
        IS NOT NULL AND NOT json_extract(record, '$.inherited')
    """
    return [record_from(text) for (text,) in db.execute(query)]


def _rewrite(db: Connection, record: ev.Record, **changes: None) -> None:
    changed = record.model_copy(update={"event": record.event.model_copy(update=changes)})
    db.execute(
        "UPDATE events SET record = ? WHERE seq = ?", [changed.model_dump_json(), record.seq]
    )
