"""What a fork inherits: copies of the records of every entry up to a point."""

from collections.abc import Sequence

from agcon.model import events as ev
from agcon.model.base import AgentId, EntryId, JsonObject
from agcon.model.entries import ItemEntry, ToolEntry
from agcon.model.errors import NotFoundError
from agcon.model.history import reply_of
from agcon.model.timeline import Timeline
from agcon.model.values import ToolResult

_LEFT = "It was still open when the conversation was forked."


def holder(inherited: Sequence[ev.Record]) -> AgentId:
    """The agent that had the conversation where the copy ends."""
    last = next(record for record in reversed(inherited) if isinstance(record.event, ev.Opening))
    return last.event.target if isinstance(last.event, ev.HandedOff) else last.agent


def checkpoint_at_cut(
    records: Sequence[ev.Record], inherited: Sequence[ev.Record], agent: AgentId
) -> JsonObject | None:
    """The agent's latest checkpoint that has seen all that the fork keeps, and nothing else."""
    kept = {record.seq for record in inherited}
    found = None
    for record in records:
        match record.event:
            case ev.MessageDelivered() | ev.TextStarted() | ev.ToolProposed():
                if record.seq not in kept:
                    break
                found = None
            case ev.Checkpointed(data=data) if record.agent == agent:
                found = data
            case ev.Imported():
                found = None
    return found


def inheritance(records: Sequence[ev.Record], last: EntryId | None) -> list[ev.Record]:
    """Whatever is still open is closed in the copy: only the original can settle it."""
    timeline = Timeline.replay(records)
    count = len(timeline.entries)
    if last is not None:
        if (entry := timeline.get(last)) is None:
            raise NotFoundError(f"The conversation has no entry '{last}'. See `agcon history`.")
        count = timeline.index_of(entry.position) + 1
    kept = {entry.id: entry for entry in timeline.entries[:count]}
    cut_short = {reply_of(entry) for entry in timeline.entries[count:]}
    copies = []
    for record in records:
        event = record.event
        if not isinstance(event, ev.Opening | ev.Update) or event.id not in kept:
            continue
        if isinstance(event, ev.ModelCallEnded) and event.id in cut_short:
            record = record.model_copy(update={"event": event.model_copy(update={"native": None})})
        copies.append(record)
    closings: list[ev.Event] = []
    for entry in kept.values():
        if isinstance(entry, ItemEntry) and entry.ended_at is None:
            closings.append(ev.ItemExpired(id=entry.id, reason=_LEFT))
        elif isinstance(entry, ToolEntry) and entry.result is None:
            result = ToolResult(outcome="unknown", output=f"Outcome unknown. {_LEFT}")
            closings.append(ev.ToolEnded(id=entry.id, result=result))
    return [*copies, *(records[-1].model_copy(update={"event": event}) for event in closings)]
