"""Reading a `RunState` that the user's own program saved. It takes neither the SDK nor the code."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from agcon.model import events as ev
from agcon.model.agents import Member, root_of
from agcon.model.base import AgentId, EntryId, new_entry_id
from agcon.model.errors import UsageError
from agcon.model.text import one_line
from agcon.model.values import Message, ToolCall, ToolResult
from agcon.runtimes.interface import Saved
from agcon.runtimes.openai_agents.inside import items
from agcon.runtimes.openai_agents.inside.items import Json
from agcon.runtimes.openai_agents.inside.snapshot import OWN, Call, Snapshot, key_of

SCHEMAS = tuple(f"1.{minor}" for minor in (*range(23), 25, 26, 27))
"""Those that openai-agents 0.28 reads. They are names, not numbers: 1.10 is not 1.1."""
_UNSUPPORTED = {
    "conversation_id": "keeps its history on OpenAI's servers",
    "previous_response_id": "keeps its history on OpenAI's servers",
    "auto_previous_response_id": "keeps its history on OpenAI's servers",
    "sandbox": "works in a sandbox",
    "terminal_unrecoverable": "is marked by the SDK as one that cannot go on",
    "requires_handoff_input_guardrails": "needs guardrails at each handoff",
}


class _Item(BaseModel):
    type: str
    raw_item: Json


class _Response(BaseModel):
    output: list[Json]
    response_id: str | None = None


class _Interruptions(BaseModel):
    interruptions: list[_Item] = Field(default_factory=list)


class _Step(BaseModel):
    type: str
    data: _Interruptions = Field(default_factory=_Interruptions)


class _Name(BaseModel):
    name: str


class _RunState(BaseModel):
    current_agent: _Name
    original_input: str | list[Json]
    pending_input: list[Json] = Field(default_factory=list)
    generated_items: list[_Item]
    model_responses: list[_Response]
    current_step: _Step | None = None
    context: Json
    trace: Json | None = None


def read(text: str, agent: AgentId, members: Sequence[Member] | None, folder: Path) -> Saved:
    state = _parse(text)
    holder = _holder(state.current_agent.name, agent, members)
    try:
        return _converted(state, holder, folder)
    except (LookupError, TypeError, AttributeError, ValidationError) as error:
        raise UsageError(f"The RunState is damaged: {one_line(repr(error), 200)}.") from None


def _parse(text: str) -> _RunState:
    try:
        raw = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"The file is not JSON: {error}.") from None
    schema = raw.get("$schemaVersion") if isinstance(raw, dict) else None
    if schema not in SCHEMAS:
        raise UsageError(
            f"The RunState has the schema {one_line(json.dumps(schema), 40)}, which agcon does not "
            f"know. It reads {SCHEMAS[0]} to {SCHEMAS[-1]}, as openai-agents 0.28 does."
        )
    for key, what in _UNSUPPORTED.items():
        if raw.get(key):
            raise UsageError(f"This run {what} ({key}), so agcon cannot go on with it.")
    try:
        return _RunState.model_validate(raw)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise UsageError(f"The RunState is damaged at {place}: {first['msg']}.") from None


def _holder(name: str, agent: AgentId, members: Sequence[Member] | None) -> AgentId:
    """The file's own mark for a twin is its place in a sorted list, which any edit can move."""
    if members is None:
        raise UsageError(f"The code of {root_of(agent)} is still loading. Try again.")
    named = [one.id for one in members if one.name == name]
    if agent in named or (len(named) == 1 and agent == root_of(agent)):
        return agent if agent in named else named[0]
    if not named:
        raise UsageError(f"The run stopped in '{name}', and {agent} has no agent of that name.")
    raise UsageError(
        f"The run stopped in an agent named '{name}'. Say with --agent which one that was: "
        f"{', '.join(named)}."
    )


def _converted(state: _RunState, holder: AgentId, folder: Path) -> Saved:
    given = state.original_input
    history = [items.user_message(given)] if isinstance(given, str) else list(given)
    history += [one.raw_item for one in state.generated_items if one.type != "tool_approval_item"]
    asked = state.current_step.data.interruptions if state.current_step else []
    reply = state.model_responses[-1].output if asked else []
    ids = [items.call_id(item) for item in reply if items.is_call(item)]
    if any(items.call_id(one.raw_item) not in ids for one in asked):
        raise UsageError("This run is paused inside an agent used as a tool, which is not read.")
    if not asked and history and history[-1].get("role") == "assistant":
        raise UsageError("This run has finished, so there is nothing to go on with.")
    cut = _start_of(reply, history)
    outputs = {items.call_id(item): item for item in history[cut:] if items.is_output(item)}
    context = state.context.get("context")
    snapshot = Snapshot(
        holder, items=history[:cut], context=context if type(context) is dict else {}
    )
    snapshot.replies = {OWN: [reply]} if reply else {}
    events = list(_told(history[:cut]))
    snapshot.heard = next((e.id for e in reversed(events) if type(e) is ev.MessageDelivered), None)
    events += _told([item for item in reply if not items.is_call(item)])
    approvals = []
    for raw in filter(items.is_call, reply):
        call_id, entry = items.call_id(raw), new_entry_id()
        snapshot.calls[key_of(OWN, call_id)] = Call(entry, raw, outputs.get(call_id))
        events.append(_proposed(entry, raw))
        if call_id in outputs:
            events += _ran(entry, outputs[call_id])
        elif refusal := _rejection(state.context, call_id):
            events.append(
                ev.ToolEnded(id=entry, result=ToolResult(outcome="denied", output=refusal))
            )
        elif state.context.get("tool_invocations", {}).get(call_id, {}).get("executed"):
            events.append(ev.ToolStarted(id=entry))
        elif any(items.call_id(one.raw_item) == call_id for one in asked):
            approvals.append(entry)
    waiting = (Message(text=items.text_of(item)) for item in state.pending_input)
    name, text, checkpoint = snapshot.filed()
    note = "Imported from a saved RunState. What it spent before is not counted here."
    asks = (e.text for e in events if isinstance(e, ev.MessageDelivered))
    same = [
        given,
        [one.model_dump() for one in state.model_responses],
        (state.trace or {}).get("id"),
    ]
    return Saved(
        key=hashlib.sha256(json.dumps(same, sort_keys=True).encode()).hexdigest(),
        agent=holder,
        title=next(asks, "Imported run"),
        events=(
            ev.Noted(text=note),
            *events,
            *(ev.MessageQueued(message=message) for message in waiting),
            ev.Checkpointed(data=checkpoint),
        ),
        approvals=tuple(approvals),
        files={str(folder / name): text},
    )


def _start_of(reply: list[Json], history: list[Json]) -> int:
    """Where the paused step begins: its items, and then its outputs, end the history."""
    ids, cut = {items.call_id(item) for item in reply}, len(history)
    while cut and items.is_output(history[cut - 1]) and items.call_id(history[cut - 1]) in ids:
        cut -= 1
    tail = history[max(cut - len(reply), 0) : cut]
    if sorted(map(items.call_id, tail)) != sorted(map(items.call_id, reply)):
        raise LookupError("the last reply does not end the history")
    return cut - len(reply) if reply else len(history)


def _told(history: list[Json]) -> Iterator[ev.Event]:
    """The history as the transcript shows it."""
    entries: dict[str, EntryId] = {}
    for item in history:
        if items.is_call(item):
            entries[items.call_id(item)] = entry = new_entry_id()
            yield _proposed(entry, item)
        elif items.is_output(item) and items.call_id(item) in entries:
            yield from _ran(entries.pop(items.call_id(item)), item)
        elif item.get("role") == "assistant":
            yield ev.TextStarted(channel="text", text=items.text_of(item))
        elif role := item.get("role"):
            origin: Any = "operator" if role == "user" else "note"
            yield ev.MessageDelivered(text=items.text_of(item), origin=origin)
    for entry in entries.values():
        yield ev.ToolEnded(id=entry, result=ToolResult(outcome="unknown"))


def _proposed(entry: EntryId, raw: Json) -> ev.ToolProposed:
    return ev.ToolProposed(id=entry, call=ToolCall(**items.tool_call(raw), owned=True))


def _ran(entry: EntryId, output: Json) -> list[ev.Event]:
    result = ToolResult(outcome="ok", output=items.text_of(output))
    return [ev.ToolStarted(id=entry), ev.ToolEnded(id=entry, result=result)]


def _rejection(context: Json, call_id: str) -> str | None:
    """Newer schemas keep decisions by agent, and older ones by tool."""
    decisions = [one["decision"] for one in context.get("function_tool_approvals", ())]
    for decision in (*decisions, *context.get("approvals", {}).values()):
        if isinstance(rejected := decision.get("rejected"), list) and call_id in rejected:
            reason = decision.get("rejection_messages", {}).get(call_id)
            return str(reason or "This call was denied.")
    return None
