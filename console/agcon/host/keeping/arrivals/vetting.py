"""Making an export's records this home's own: its ids, its paths and its masks. It blocks."""

import hashlib
import os
from collections.abc import Mapping
from pathlib import Path

from agcon.home import Home
from agcon.host.agents.prices import believable
from agcon.host.keeping.arrivals.reading import DamageError
from agcon.host.work.executions import DELEGATION_DEPTH
from agcon.model import events as ev
from agcon.model.base import ConversationId, EntryId, F, new_entry_id
from agcon.model.conversation import Conversation
from agcon.model.export import Output
from agcon.model.secrets import masked
from agcon.model.summary import lineage
from agcon.runtimes.secrets import known


class Vetting:
    def __init__(self, home: Home, names: Mapping[ConversationId, ConversationId]) -> None:
        """`names` holds the id here of each conversation in the file, the root's first."""
        self._home, self._names, self._root = home, names, next(iter(names.values()))
        self._family: dict[ConversationId, Conversation] = {}
        self._seq = 0
        self._items: dict[EntryId, EntryId] = {}
        self._shifts: dict[EntryId, int] = {}
        """How much longer masking has made each streamed text."""
        self._written: dict[Path, int] = {}

    def record(self, record: ev.Record) -> ev.Record:
        if record.seq <= self._seq:
            raise DamageError(f"record {record.seq} is out of order, or repeated")
        self._seq, conversation = record.seq, self._name(record.conversation)
        event = self._masked(self._rehomed(conversation, record.event))
        record = _with(record, conversation=conversation, event=event)
        if not record.inherited:
            self._fold(record)
        return record

    def output(self, stretch: Output) -> None:
        path = self._path(self._name(stretch.conversation), stretch.call)
        if stretch.offset != self._written.get(path, 0):
            raise DamageError(f"a stretch of the output of call {stretch.call} is missing")
        self._written[path] = stretch.offset + len(stretch.text)
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with path.open("ab") as file:
            file.write(known.mask().text(stretch.text).encode())
            file.flush()
            os.fsync(file.fileno())

    def require_whole_family(self) -> None:
        for old, name in self._names.items():
            if (member := self._family.get(name)) is None:
                raise DamageError(f"the export ends, and conversation {old} was not in it")
            if member.parent and name not in self._family[member.parent.conversation].children:
                raise DamageError(f"the export ends, and no call delegated to conversation {old}")

    def _name(self, conversation: ConversationId) -> ConversationId:
        if conversation not in self._names:
            raise DamageError(f"the header does not name conversation '{conversation[:40]}'")
        return self._names[conversation]

    def _path(self, conversation: ConversationId, call: EntryId) -> Path:
        name = hashlib.sha256(call.encode()).hexdigest()[:20]
        return self._home.conversation_dir(conversation) / "output" / f"{name}.out"

    def _rehomed(self, conversation: ConversationId, event: ev.Event) -> ev.Event:
        match event:
            case ev.Imported() | ev.ConversationDeleted() | ev.ToolProgressed():
                raise DamageError(f"no export holds an event of type {event.type}")
            case ev.ConversationCreated() if conversation == self._root:
                return _with(event, parent=None)
            case ev.ConversationCreated(parent=parent) if parent:
                above = self._name(parent.conversation)
                return _with(event, parent=_with(parent, conversation=above))
            case ev.ToolStarted():
                path = event.output_file and str(self._path(conversation, event.id))
                child = event.child and self._names.get(event.child, event.child)
                return _with(event, output_file=path, child=child)
            case ev.ToolEnded(result=result) if result.output_file:
                path = str(self._path(conversation, event.id))
                # The excerpt tells the model where the rest is.
                output = result.output.replace(result.output_file, path)
                return _with(event, result=_with(result, output_file=path, output=output))
            case ev.ModelCallEnded():
                return believable(event)
            case ev.ItemOpened():
                is_copy = any(old != new for old, new in self._names.items())
                item = self._items[event.id] = new_entry_id() if is_copy else event.id
                owner = self._names.get(event.item.conversation, event.item.conversation)
                return _with(event, id=item, item=_with(event.item, id=item, conversation=owner))
            case ev.ItemSettled() | ev.ItemExpired():
                return _with(event, id=self._items.get(event.id, event.id))
        return event

    def _masked(self, event: ev.Event) -> ev.Event:
        clean = masked(event, known.mask())
        if isinstance(event, ev.TextStarted | ev.TextAppended):
            assert isinstance(clean, ev.TextStarted | ev.TextAppended)
            shift = self._shifts.get(event.id, 0)
            if growth := len(clean.text) - len(event.text):
                self._shifts[event.id] = shift + growth
            if shift and isinstance(clean, ev.TextAppended):
                return _with(clean, offset=clean.offset + shift)
        return clean

    def _fold(self, record: ev.Record) -> None:
        """A trial run, so that the host's own fold meets nothing that it cannot take."""
        event, family = record.event, self._family
        if (state := family.get(record.conversation)) is None:
            if not isinstance(event, ev.ConversationCreated):
                raise DamageError(f"{event.type} comes before its conversation is created")
            parent = event.parent.conversation if event.parent else None
            if record.conversation != self._root and parent not in family:
                raise DamageError("a child comes before the conversation that delegated to it")
            family[record.conversation] = state = Conversation.created_by(record)
            if len(lineage(state, family)) > DELEGATION_DEPTH + 1:
                raise DamageError(f"delegation goes more than {DELEGATION_DEPTH} agents deep")
            return
        if isinstance(event, ev.ConversationCreated):
            raise DamageError("the conversation is created a second time")
        if isinstance(event, ev.ToolStarted) and event.child:
            link = family[event.child].parent if event.child in family else None
            if not link or link.conversation != state.id or event.child in state.children:
                raise DamageError("the call delegates to a conversation that is not its child")
        try:
            state.apply(record)
        except (LookupError, ValueError, ArithmeticError):
            raise DamageError(f"{event.type} cannot follow the lines before it") from None


def _with(value: F, **changes: object) -> F:
    return value.model_copy(update=changes)
