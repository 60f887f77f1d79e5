"""The tools by which an agent reaches the agents that `handoffs` names in the settings."""

from collections.abc import Awaitable, Callable
from typing import Any

from agents import FunctionTool

from agcon.runtimes.guest.inside.turn import PAUSED, Turn
from agcon.runtimes.moves import MOVES
from agcon.runtimes.openai_agents.inside import items
from agcon.runtimes.openai_agents.inside.flow import Flow, scope
from agcon.runtimes.openai_agents.inside.graph import Graph
from agcon.runtimes.openai_agents.inside.journal import Journal
from agcon.runtimes.openai_agents.inside.snapshot import OWN, Call


class Targets:
    def __init__(self, turn: Turn, journal: Journal, flow: Flow, graph: Graph) -> None:
        self._turn, self._journal, self._flow, self._graph = turn, journal, flow, graph
        self._names = {one["id"]: one["name"] for one in turn.assignment["targets"]}
        self._made: dict[str, Any] = {}

    async def stand_in(
        self, get_all_tools: Callable[..., Awaitable[list[Any]]], agent: Any, run_context: Any
    ) -> list[Any]:
        tools = await get_all_tools(agent, run_context)
        if not self._names or scope.get() != OWN or not self._graph.has(agent):
            return tools
        taken = {getattr(tool, "name", None) for tool in tools}
        return [*tools, *(self._tool(f"agcon_{n}" if n in taken else n) for n in MOVES)]

    def owns(self, tool: Any) -> bool:
        return self._made.get(tool.name) is tool

    async def carry_out(self, call: Call) -> str:
        """Unless the call is wrong, the run ends with its step and no model sees this result."""
        kind, given = items.name_of(call.raw).removeprefix("agcon_"), items.arguments_of(call.raw)
        target, words = given.get("target"), given.get(MOVES[kind].words, "")
        if not (isinstance(target, str) and target in self._names and isinstance(words, str)):
            refusal = f"Not done. Give text, and one of these targets: {', '.join(self._names)}."
            await self._journal.commit(self._journal.end(call, "error", refusal))
            return refusal
        if kind == "delegate":
            await self._turn.delegate(call.entry, target, words)
        wish = {"kind": "hand_off", "target": target, "note": words, "call": call.entry}
        self._flow.wishes.append(PAUSED if kind == "delegate" else wish)
        return ""

    def _tool(self, name: str) -> Any:
        if name not in self._made:
            move = MOVES[name.removeprefix("agcon_")]
            schema = move.schema(self._names)
            self._made[name] = FunctionTool(name, move.description, schema, _never_invoked)
        return self._made[name]


async def _never_invoked(context: Any, arguments: str) -> str:
    return "This tool works only for the agent that has the conversation."
