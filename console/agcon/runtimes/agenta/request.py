"""The body of `/invoke`. The service keeps no history, so each request holds all of it. Pure."""

from collections.abc import Sequence
from typing import Any

from agcon.model.agents import Agent
from agcon.model.base import EntryId
from agcon.model.entries import Entry, MessageEntry, TextEntry, ToolEntry
from agcon.runtimes.agenta.checkpoint import Gate
from agcon.runtimes.agenta.settings import AgentaSettings
from agcon.runtimes.interface import Target
from agcon.runtimes.moves import MOVES

Json = dict[str, Any]

GO_ON = "Your turn was interrupted. Go on from where it stopped, and repeat no call that has run."
"""With no new message, the runner would put the last one to the model again."""
BROKE_OFF = "(This turn broke off. It may have been carried out, in part or in full.)"


def invocation(
    settings: AgentaSettings,
    agent: Agent,
    targets: Sequence[Target],
    *,
    session: str,
    turn: str,
    messages: list[Json],
) -> Json:
    body: Json = {"session_id": session, "meta": {"run_id": turn}}
    if settings.platform_url:  # Only the platform can stop such a turn, or tell how it went.
        body["flags"] = {"detached": True}
    body["data"] = {"inputs": {"messages": messages}}
    if settings.revision:
        return body | {"references": {"workflow_revision": {"id": settings.revision}}}
    template = settings.whole_template()
    permissions = template.setdefault("runner", {}).setdefault("permissions", {})
    permissions["default"] = permissions_of(settings, agent)
    template["tools"] = [*template.get("tools", []), *_client_tools(targets)]
    body["data"]["parameters"] = {"agent": template}
    return body


def permissions_of(settings: AgentaSettings, agent: Agent) -> str:
    """Each question costs a request, so the runner is told to ask no more than is of use."""
    if settings.permissions:
        return settings.permissions
    if agent.rules.restricting:
        return "ask"
    return "allow" if agent.approval == "auto" else "allow_reads"


def messages_of(
    history: Sequence[Entry], answers: Sequence[Gate], broken: EntryId | None = None
) -> list[Json]:
    """Earlier approvals are left out: the runner would apply them to any call like theirs.

    A prompt that went out with the model call `broken` never becomes part of a later one.
    """
    messages: list[Json] = []
    gates = {gate.entry: gate for gate in answers}
    results: list[Json] = []
    reasons: list[Json] = []
    in_doubt = False
    for entry in history:
        if in_doubt and isinstance(entry, MessageEntry) and messages[-1]["role"] == "user":
            _reply(messages).append({"type": "text", "text": BROKE_OFF})
        if entry.id == broken or isinstance(entry, MessageEntry):
            in_doubt = entry.id == broken and bool(messages)
        match entry:
            case MessageEntry() if messages and messages[-1]["role"] == "user":
                messages[-1]["content"] += f"\n\n{entry.text}"  # Only the last is the prompt.
            case MessageEntry():
                messages.append({"role": "user", "content": entry.text})
            case TextEntry(channel="text") if entry.text:
                _reply(messages).append({"type": "text", "text": entry.text})
            case ToolEntry():
                gate = gates.get(entry.id)
                _reply(messages).append(_block(entry, "tool_call", input=entry.arguments))
                (results if gate else _reply(messages)).append(_result(entry, gate))
                if gate and gate.approved is False and entry.result:
                    reasons.append({"role": "user", "content": entry.result.output})
    if results:
        _reply(messages).extend(results)
    elif not messages or messages[-1]["role"] != "user":
        messages.append({"role": "user", "content": GO_ON})
    return messages + reasons


def _reply(messages: list[Json]) -> list[Json]:
    if not messages or messages[-1]["role"] != "assistant":
        messages.append({"role": "assistant", "content": []})
    blocks: list[Json] = messages[-1]["content"]
    return blocks


def _block(entry: ToolEntry, kind: str, **fields: object) -> Json:
    call = entry.call
    return {
        "type": kind,
        "toolCallId": call.provider_id or entry.id,
        "toolName": call.name,
    } | fields


def _result(entry: ToolEntry, gate: Gate | None) -> Json:
    if gate and gate.is_approval:
        decision = {"approved": bool(gate.approved), "interactionToken": gate.token}
        return _block(entry, "tool_result", output=decision)
    result = entry.result
    output = result.output if result else "Not run."
    return _block(entry, "tool_result", output=output, isError=not result or result.outcome != "ok")


def _client_tools(targets: Sequence[Target]) -> list[Json]:
    """The runner ends its turn at a call to one of these, and leaves the result to us."""
    fields = {"question": {"type": "string"}}
    asking = {"type": "object", "properties": fields, "required": list(fields)}
    tools = [_tool("ask_operator", "Ask the operator, and wait for the reply.", asking)]
    if targets:
        move = MOVES["handoff"]
        schema = move.schema({one.id: one.name for one in targets})
        tools.append(_tool("handoff", move.description, schema))
    return tools


def _tool(name: str, description: str, schema: Json) -> Json:
    return {
        "type": "client",
        "name": name,
        "description": description,
        "input_schema": schema,
        "permission": "allow",
    }
