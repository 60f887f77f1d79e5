"""The events that close what an execution left open, for each way in which it can break off."""

from collections.abc import Collection

from agcon.host.work import items
from agcon.model import events as ev
from agcon.model.base import EntryId
from agcon.model.conversation import Conversation
from agcon.model.execution import OpenCall
from agcon.model.values import Message, ToolOutcome, ToolResult
from agcon.runtimes.interface import Lost


def note(text: str) -> ev.MessageQueued:
    """Words for the agent that are not the operator's own."""
    return ev.MessageQueued(message=Message(text=text, origin="note"))


def result(call: EntryId, outcome: ToolOutcome, output: str) -> ev.ToolEnded:
    return ev.ToolEnded(id=call, result=ToolResult(outcome=outcome, output=output))


def cut_model_calls(state: Conversation, why: str) -> list[ev.Event]:
    """Calls that were in flight. What they cost is unknown."""
    in_flight = state.execution.model_calls if state.execution else {}
    return [ev.ModelCallEnded(id=call, error=why) for call in in_flight]


def abandon(state: Conversation, why: str) -> list[ev.Event]:
    """Close everything. `why` is a sentence, which the model will read."""
    return [
        *cut_model_calls(state, why),
        *(_abandoned(state, call, why) for call in state.open_calls),
        *(ev.ItemExpired(id=item, reason=why) for item in state.items),
    ]


def release(state: Conversation, why: str) -> list[ev.Event]:
    """Close what only a live runtime could have finished. The rest waits for the next run."""
    return [
        *cut_model_calls(state, why),
        *(_abandoned(state, call, why) for call in state.open_calls if not _can_wait(call)),
        *expire_held(state, why),
    ]


def is_only_paused(state: Conversation) -> bool:
    """Whether a run had nothing left to do but return `Paused`."""
    waits = state.awaited_children or any(not item.held for item in state.items.values())
    busy = any(_may_have_run(state, call) and not call.child for call in state.open_calls)
    return bool(waits) and not busy and not state.turn.model_calls


def lose(
    state: Conversation,
    lost: Lost,
    alive: Collection[EntryId],
    warning: str | None,
    risk: str | None = None,
) -> list[ev.Event]:
    """The owner is gone. `alive` lists the calls whose processes outlived it.

    `warning` is the runtime's own, and `risk` names the calls that a resume would run again.
    """
    why = lost.reason
    events = [*cut_model_calls(state, why), *expire_held(state, why)]
    unknown = False
    for call in state.open_calls:
        if call.child or any(i.call == call.id and not i.held for i in state.items.values()):
            continue
        if _may_have_run(state, call) and not call.call.read_only:
            events.append(items.unknown_outcome(state, call, why, alive=call.id in alive))
            unknown = True
        elif not _can_wait(call) or (call.call.lent and call.started_at is None):
            events.append(_abandoned(state, call, why))
    if not unknown:
        events.append(items.interrupted(state, why, warning, risk))
    ending = ev.ExecutionLost(
        id=state.turn.id,
        state="unknown" if lost.running else "pending",
        reason=why,
        last_seen_at=state.updated_at,
    )
    return [ending, *events]


def expire_held(state: Conversation, why: str) -> list[ev.Event]:
    return [ev.ItemExpired(id=item.id, reason=why) for item in state.items.values() if item.held]


def _can_wait(call: OpenCall) -> bool:
    return call.call.owned or call.is_parked


def _may_have_run(state: Conversation, call: OpenCall) -> bool:
    if _can_wait(call):
        # Cleared again after a start means that the operator has asked for a rerun.
        return call.started_at is not None and not call.cleared
    return not any(i.kind == "approval" and i.call == call.id for i in state.items.values())


def _abandoned(state: Conversation, call: OpenCall, why: str) -> ev.ToolEnded:
    # opencode calls a tool started before it asks whether it may run.
    if not _may_have_run(state, call) and (call.started_at is None or not call.call.owned):
        return result(call.id, "cancelled", f"Not run. {why}")
    if state.phase in ("running", "paused") and call.call.owned:
        return result(
            call.id, "cancelled", f"Ended before it finished; it may have run in part. {why}"
        )
    return result(call.id, "unknown", f"Outcome unknown: it may or may not have happened. {why}")
