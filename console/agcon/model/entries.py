"""The things on a timeline. Each is a fold over the events that carry its id."""

from decimal import Decimal
from typing import Annotated, Any, Literal

from pydantic import Field

from agcon.model import events as ev
from agcon.model.base import AgentId, ConversationId, EntryId, Folded, JsonObject
from agcon.model.inbox import Decision, Item
from agcon.model.usage import Tokens
from agcon.model.values import Channel, Ending, Repair, ToolCall, ToolResult


class BaseEntry(Folded):
    id: EntryId
    position: int
    """The `seq` of the record that opened it."""
    seq: int
    """The `seq` of the last stored record that it reflects."""
    at: float
    agent: AgentId
    execution: EntryId | None = None
    inherited: bool = False
    ended_at: float | None = None


class MessageEntry(BaseEntry):
    kind: Literal["message"] = "message"
    text: str
    origin: Literal["operator", "note"]


class TextEntry(BaseEntry):
    kind: Literal["text"] = "text"
    channel: Channel
    text: str
    model_call: EntryId | None = None


class ModelCallEntry(BaseEntry):
    kind: Literal["model_call"] = "model_call"
    model: str
    inferred: bool = False
    tokens: Tokens | None = None
    cost: Decimal | None = None
    error: str | None = None
    first_token_after: float | None = None
    native: str | None = None


class ToolEntry(BaseEntry):
    kind: Literal["tool"] = "tool"
    call: ToolCall
    edited_arguments: JsonObject | None = None
    started_at: float | None = None
    output_file: str | None = None
    child: ConversationId | None = None
    tail: str = ""
    result: ToolResult | None = None

    @property
    def arguments(self) -> JsonObject:
        """Those that it runs with."""
        return self.call.arguments if self.edited_arguments is None else self.edited_arguments


class ItemEntry(BaseEntry):
    kind: Literal["item"] = "item"
    item: Item
    decision: Decision | None = None
    decided_by: str | None = None
    expired: str | None = None


class Gap(Folded):
    """A stretch in which an execution had no owner."""

    start: float
    end: float | None = None
    reason: str


class ExecutionEntry(BaseEntry):
    kind: Literal["execution"] = "execution"
    gaps: list[Gap] = Field(default_factory=list)
    ending: Ending | None = None


class RepairEntry(BaseEntry):
    kind: Literal["repair"] = "repair"
    repair: Repair
    undone: bool = False


class MarkEntry(BaseEntry):
    """Something that is complete in one event."""

    kind: Literal["mark"] = "mark"
    event: Annotated[
        ev.HandedOff | ev.Noted | ev.PlanUpdated | ev.WorldShown, Field(discriminator="type")
    ]


Entry = Annotated[
    MessageEntry
    | TextEntry
    | ModelCallEntry
    | ToolEntry
    | ItemEntry
    | ExecutionEntry
    | RepairEntry
    | MarkEntry,
    Field(discriminator="kind"),
]


def open_entry(record: ev.Record, event: ev.Opening) -> Entry:
    place: dict[str, Any] = {
        "id": event.id,
        "position": record.seq,
        "seq": record.seq,
        "at": record.at,
        "agent": record.agent,
        "execution": record.execution,
        "inherited": record.inherited,
    }
    match event:
        case ev.MessageDelivered():
            return MessageEntry(**place, text=event.text, origin=event.origin)
        case ev.TextStarted(channel=channel, text=text, model_call=model_call):
            return TextEntry(**place, channel=channel, text=text, model_call=model_call)
        case ev.ModelCallStarted():
            return ModelCallEntry(**place, model=event.model, inferred=event.inferred)
        case ev.ToolProposed():
            return ToolEntry(**place, call=event.call)
        case ev.ItemOpened():
            return ItemEntry(**place, item=event.item)
        case ev.ExecutionStarted():
            return ExecutionEntry(**place)
        case ev.HistoryRepaired():
            return RepairEntry(**place, repair=event.repair)
        case ev.HandedOff() | ev.Noted() | ev.PlanUpdated() | ev.WorldShown():
            return MarkEntry(**place, event=event)
    raise TypeError(f"{type(event).__name__} opens no entry")


def update_entry(entry: Entry, record: ev.Record) -> None:
    """Apply a record. One that the entry already reflects changes nothing."""
    if 0 < record.seq <= entry.seq:
        return
    entry.seq = max(entry.seq, record.seq)
    match entry, record.event:
        case TextEntry(), ev.TextAppended(offset=offset, text=text):
            if offset <= len(entry.text) < offset + len(text):
                # A text that nothing else refers to grows in place, and need not be copied.
                whole, entry.text = entry.text, ""
                whole += text[len(whole) - offset :]
                entry.text = whole
        case ModelCallEntry(), ev.ModelCallEnded() as end:
            entry.ended_at = record.at
            entry.tokens, entry.cost, entry.error = end.tokens, end.cost, end.error
            entry.first_token_after, entry.native = end.first_token_after, end.native
        case ToolEntry(), _:
            _update_tool(entry, record)
        case ItemEntry(), ev.ItemSettled(decision=decision):
            entry.ended_at, entry.decision, entry.decided_by = record.at, decision, record.by
        case ItemEntry(), ev.ItemExpired(reason=reason):
            entry.ended_at, entry.expired = record.at, reason
        case ExecutionEntry(), _:
            _update_execution(entry, record)
        case RepairEntry(), ev.RepairUndone():
            entry.undone = True


def _update_tool(entry: ToolEntry, record: ev.Record) -> None:
    match record.event:
        case ev.ToolRevised(call=call):
            entry.call = call
        case ev.ToolCleared(arguments=arguments) if arguments is not None:
            entry.edited_arguments = arguments
        case ev.ToolStarted() as start:
            entry.started_at, entry.tail = record.at, ""
            entry.output_file, entry.child = start.output_file, start.child
        case ev.ToolProgressed(tail=tail) if entry.result is None:
            entry.tail = tail
        case ev.ToolEnded(result=result):
            entry.ended_at, entry.result, entry.tail = record.at, result, ""
            entry.output_file = result.output_file or entry.output_file


def _update_execution(entry: ExecutionEntry, record: ev.Record) -> None:
    if entry.gaps and entry.gaps[-1].end is None:
        entry.gaps[-1].end = record.at
    match record.event:
        case ev.ExecutionLost(reason=reason, last_seen_at=start):
            entry.gaps.append(Gap(start=start, reason=reason))
        case ev.ExecutionEnded(state=ending):
            entry.ended_at, entry.ending = record.at, ending
        case ev.ExecutionResumed() if entry.ended_at and entry.ending:
            entry.gaps.append(Gap(start=entry.ended_at, end=record.at, reason=entry.ending))
            entry.ended_at = entry.ending = None
