"""Making safe a conversation that may lack records.

Whatever looks open may have been settled: a call run, a message delivered, a grant revoked. So
nothing stays open, and the turn goes on only when the operator insists.
"""

import time

from agcon.model import events as ev
from agcon.model.base import new_entry_id
from agcon.model.conversation import Conversation
from agcon.model.entries import ItemEntry, ToolEntry
from agcon.model.inbox import Item
from agcon.model.text import one_line
from agcon.model.timeline import Timeline
from agcon.model.values import Message, ToolResult

WHY = "The log was damaged, and part of this conversation may be lost."
TO_THE_AGENT = (
    f"{WHY} Tools may have run that you see no trace of. Before you do anything with an effect, "
    "check whether it has been done."
)
_TO_THE_OPERATOR = (
    f"{WHY} Tools may have run that it does not show, and the agent may call them again. Look at "
    "what was done before you resume."
)


def is_open(state: Conversation) -> bool:
    return bool(state.in_progress or state.items or state.open_calls)


def closings(state: Conversation, timeline: Timeline) -> list[ev.Event]:
    unknown = ToolResult(
        outcome="unknown", output=f"Outcome unknown: it may or may not have happened. {WHY}"
    )
    in_flight = state.execution.model_calls if state.execution else {}
    events: list[ev.Event] = [ev.ModelCallEnded(id=call, error=WHY) for call in in_flight]
    for entry in timeline.entries:
        if isinstance(entry, ToolEntry) and entry.result is None:
            events.append(ev.ToolEnded(id=entry.id, result=unknown))
        elif isinstance(entry, ItemEntry) and entry.ended_at is None:
            events.append(ev.ItemExpired(id=entry.id, reason=WHY))
    for message in state.queue:
        words = f"Taken off the queue, since the agent may have had it: {one_line(message.text)}"
        events += [ev.MessageWithdrawn(message=message.id), ev.Noted(text=words, level="warning")]
    return [*events, *(ev.GrantRevoked(grant=grant.id) for grant in state.grants)]


def warnings() -> list[ev.Event]:
    note = Message(text=TO_THE_AGENT, origin="note")
    return [ev.Noted(text=WHY, level="warning"), ev.MessageQueued(message=note)]


def halt(state: Conversation) -> list[ev.Event]:
    """A pause clears its timer. A child is cancelled, as the call that awaits it is closed."""
    if state.execution is None:
        return []
    turn = state.execution.id
    events: list[ev.Event] = [ev.ExecutionPaused(id=turn)] if state.turn.resume_at else []
    events.append(
        ev.ExecutionLost(id=turn, state="unknown", reason=WHY, last_seen_at=state.updated_at)
    )
    if state.parent:
        return [*events, ev.ExecutionEnded(id=turn, state="cancelled", error=WHY)]
    item = Item(
        id=new_entry_id(),
        conversation=state.id,
        agent=state.agent,
        kind="interrupted",
        title=WHY,
        actions=("resume", "dismiss"),
        opened_at=time.time(),
        detail=_TO_THE_OPERATOR,
        reruns=True,
    )
    return [*events, ev.ItemOpened(id=item.id, item=item)]
