"""Handoffs within the graph. Each is bound to a member when the model asks, and goes to the host.

The SDK finds a target by the name of its tool, which after an edit may lead to another agent.
"""

import copy
import inspect
import json
from collections.abc import Awaitable, Callable
from typing import Any

from agents import Agent, handoff

from agcon.runtimes.guest.inside.turn import Json, Turn, new_entry, noted
from agcon.runtimes.openai_agents.inside import items
from agcon.runtimes.openai_agents.inside.flow import Flow, scope
from agcon.runtimes.openai_agents.inside.graph import Graph, Member, edges_of, target_of
from agcon.runtimes.openai_agents.inside.journal import Journal
from agcon.runtimes.openai_agents.inside.snapshot import OWN, Call, key_of


class _DeclinedError(Exception):
    """The conversation stays. The message is the call's result."""


def hand_off(target: str, call: Call | None = None, doubt: str | None = None) -> Json:
    note = json.dumps(given) if call and (given := items.arguments_of(call.raw)) else ""
    wish = {"target": target, "call": call and call.entry, "note": note, "doubt": doubt}
    return {"kind": "hand_off", **wish}


def is_granted(journal: Journal, call: Call, holder: str) -> bool:
    result = journal.result(call)
    return call.target == holder and (not call.entry or bool(result and result["outcome"] == "ok"))


def force(journal: Journal, source: Member, target: Member) -> None:
    """Take the edge between them, if there is one, so that its callback and its filter apply."""
    for edge, agent in edges_of(source.agent):
        if agent is target.agent:
            call_id = f"call_{new_entry()}"
            raw = {"type": "function_call", "call_id": call_id, "name": edge.tool_name}
            raw["arguments"] = "{}"
            journal.snapshot.replies = {OWN: [[raw]]}
            bound = Call("", raw, target=target.id, fingerprint=target.fingerprint)
            journal.snapshot.calls = {key_of(OWN, call_id): bound}
            return


class Handoffs:
    def __init__(
        self, turn: Turn, journal: Journal, flow: Flow, graph: Graph, warned: set[str]
    ) -> None:
        self.graph = graph
        self._turn, self._journal, self._flow, self._warned = turn, journal, flow, warned
        self._holder: str = turn.assignment["agent"]["id"]
        self._leads: dict[str, Member] = {}
        """Where each tool name leads in the code as it is now."""
        self._playing_back = journal.snapshot.reply is not None

    async def stand_in(
        self, get_handoffs: Callable[..., Awaitable[list[Any]]], agent: Any, context_wrapper: Any
    ) -> list[Any]:
        edges = await get_handoffs(agent, context_wrapper)
        if scope.get() != OWN or not self.graph.has(agent):
            return edges
        by_name: dict[str, Any] = {}
        for edge in edges:
            if edge.tool_name in by_name and target_of(by_name[edge.tool_name]) is not target_of(
                edge
            ):
                self._warn_of_shadow(by_name[edge.tool_name], edge)
            by_name[edge.tool_name] = edge
        self._leads = {name: self.graph.of(target_of(edge)) for name, edge in by_name.items()}
        if self._playing_back:
            for call in self._own_calls():
                if call.target:
                    by_name[items.name_of(call.raw)] = self._edge_meant(agent, call)
        return [self._gated(edge) for edge in by_name.values()]

    def bind(self, call: Call) -> bool:
        """Whether a call is a handoff. If so, its target is fixed here and now."""
        if member := self._leads.get(items.name_of(call.raw)):
            call.target, call.fingerprint = member.id, member.fingerprint
        return member is not None

    def step_is_new(self) -> None:
        self._playing_back = False

    async def require_holder(self, member: Member) -> None:
        if member.id != self._holder:  # The edge's own failure function has kept it back.
            doubt = f"The handoff to {self._holder} failed in your code. Go back to {member.id}"
            await self._flow.halt(hand_off(member.id, doubt=doubt))

    def _own_calls(self) -> list[Call]:
        reply = self._journal.snapshot.reply or []
        calls = (self._journal.call(OWN, items.call_id(one)) for one in reply if items.is_call(one))
        return [call for call in calls if call]

    def _edge_meant(self, source: Any, call: Call) -> Any:
        name, member = items.name_of(call.raw), self.graph.members.get(call.target or "")
        agent = member.agent if member else Agent(name="gone")
        edges = [edge for edge, target in edges_of(source) if target is agent]
        edges.sort(key=lambda edge: edge.tool_name != name)
        edge = copy.copy(edges[0]) if edges else handoff(agent)
        edge.tool_name, edge._default_tool_identity = name, None
        return edge

    def _gated(self, edge: Any) -> Any:
        async def invoke(context: Any, arguments: str) -> Any:
            call = next(c for c in self._own_calls() if items.name_of(c.raw) == edge.tool_name)
            await self._require_leave(call)
            if call.entry or not edge.input_json_schema.get("properties"):
                return await edge.on_invoke_handoff(context, arguments)
            words = f"on_handoff of {edge.tool_name} was not called: only a model gives its input."
            self._turn.report(noted(words, "warning"))
            return target_of(edge)

        async def on_failure(context: Any, error: Exception) -> Any:
            if isinstance(error, _DeclinedError):
                return str(error)
            if edge.failure_error_function is None:
                raise error
            output = edge.failure_error_function(context, error)
            return await output if inspect.isawaitable(output) else output

        gated = copy.copy(edge)
        gated.on_invoke_handoff, gated.failure_error_function = invoke, on_failure
        return gated

    async def _require_leave(self, call: Call) -> None:
        await self._flow.grant_wishes()
        if is_granted(self._journal, call, self._holder):
            return
        if result := self._journal.result(call):
            raise _DeclinedError(result["output"])
        imported = call.target is None and self.bind(call)
        assert call.target
        if call.target == self._holder:  # An edge to itself moves nothing.
            await self._journal.commit(self._journal.end(call, "ok", "It stays with this agent."))
            return
        doubt = self._doubt(call, imported=imported)
        if member := self.graph.members.get(call.target):
            call.fingerprint = member.fingerprint
        others = [one for one in self._journal.open_calls() if one is not call]
        ignored = f"Not done: the conversation is already being handed to {call.target}."
        await self._journal.commit(*(self._journal.end(one, "error", ignored) for one in others))
        await self._flow.halt(hand_off(call.target, call, doubt))

    def _doubt(self, call: Call, *, imported: bool) -> str | None:
        name, meant = items.name_of(call.raw), self.graph.members.get(call.target or "")
        now = self._leads.get(name)
        if meant is None:
            return self.graph.gone(call.target or "", call.fingerprint)
        if now is not meant:
            where = f"now leads to {now.id}" if now else "is gone"
            return f"{name} {where}. When the model called it, it meant {meant.id}"
        if meant.fingerprint != call.fingerprint:
            return f"The code of {meant.id} has changed since the model chose it"
        if imported and len(twins := self.graph.twins(meant)) > 1:
            return f"The saved run does not say which of {', '.join(twins)} it meant by {name}"
        return None

    def _warn_of_shadow(self, hidden: Any, shown: Any) -> None:
        if hidden.tool_name not in self._warned:
            self._warned.add(hidden.tool_name)
            lost, kept = (self.graph.of(target_of(edge)).id for edge in (hidden, shown))
            words = f"{lost} and {kept} share the tool {shown.tool_name}, so the model reaches"
            advice = "Give one a tool_name_override."
            self._turn.report(noted(f"{words} only the second. {advice}", "warning"))
