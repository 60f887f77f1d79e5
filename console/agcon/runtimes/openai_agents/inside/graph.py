"""The agents that handoffs reach, each with an id that does not depend on their order."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from agents import Agent, handoff

from agcon.runtimes.guest.inside.turn import Json, UnfitError
from agcon.runtimes.openai_agents.inside.loading import variable_names
from agcon.runtimes.openai_agents.inside.naming import model_name


@dataclass(frozen=True)
class Member:
    id: str
    agent: Any
    fingerprint: str


class Graph:
    def __init__(self, root_id: str, root: Any) -> None:
        agents = [root]
        for agent in agents:
            for _, target in edges_of(agent):
                if not any(target is known for known in agents):
                    agents.append(target)
        prints = [_fingerprint(agent) for agent in agents]
        ids = [root_id, *(f"{root_id}/{name}" for name in _names(agents[1:], prints[1:]))]
        self.root = root_id
        self.members = {one[0]: Member(*one) for one in zip(ids, agents, prints, strict=True)}

    def has(self, agent: Any) -> bool:
        return any(member.agent is agent for member in self.members.values())

    def of(self, agent: Any) -> Member:
        for member in self.members.values():
            if member.agent is agent:
                return member
        raise UnfitError(
            f"The agent '{agent.name}' was not among the handoffs when the code was loaded. "
            "List it there, and switch it on and off with is_enabled."
        )

    def twins(self, member: Member) -> list[str]:
        """Those with its display name, itself included."""
        return [one.id for one in self.members.values() if one.agent.name == member.agent.name]

    def gone(self, member: str, fingerprint: str | None) -> str:
        same = [one.id for one in self.members.values() if one.fingerprint == fingerprint]
        hint = f", though {same[0]} has the same definition" if same else ""
        return f"{member} is no longer among the agents in the code{hint}"

    def lacks(self, names: Iterable[str]) -> list[str]:
        """The names that are sure to be no tool's. MCP servers and nested agents may bring any."""
        agents = [one.agent for one in self.members.values()]
        tools = [tool for agent in agents for tool in agent.tools]
        nests = any(getattr(tool, "_is_agent_tool", False) for tool in tools)
        if nests or any(agent.mcp_servers for agent in agents):
            return []
        known = {tool.name for tool in tools}
        return [name for name in names if name not in known]

    def describe(self) -> list[Json]:
        return [
            {
                "id": one.id,
                "name": one.agent.name,
                "model": model_name(one.agent.model),
                "handoffs": [*{self.of(target).id: 0 for _, target in edges_of(one.agent)}],
            }
            for one in self.members.values()
        ]


def edges_of(agent: Any) -> Iterator[tuple[Any, Any]]:
    """Each `Handoff`, enabled or not, with the agent that it leads to."""
    for listed in agent.handoffs:
        edge = handoff(listed) if isinstance(listed, Agent) else listed
        yield edge, target_of(edge)


def target_of(edge: Any) -> Any:
    if (target := edge._agent_ref and edge._agent_ref()) is None:
        raise UnfitError(
            f"The handoff {edge.tool_name} does not say which agent it leads to. "
            "Make it with agents.handoff()."
        )
    return target


def _names(agents: list[Any], prints: list[str]) -> list[str]:
    """The display name. Where that repeats, the variable's name, or else the fingerprint."""
    names = [_slug(agent.name) for agent in agents]
    variables, seen = variable_names(), Counter(names)
    names = [
        _slug(variables.get(id(agent), name)) if seen[name] > 1 else name
        for agent, name in zip(agents, names, strict=True)
    ]
    seen = Counter(names)
    names = [f"{n}-{p[:6]}" if seen[n] > 1 else n for n, p in zip(names, prints, strict=True)]
    for agent, name in zip(agents, names, strict=True):
        if names.count(name) > 1:
            raise UnfitError(
                f"Nothing tells the agents named '{agent.name}' apart, so work could resume on "
                "the wrong one. Give each a name, or a variable, of its own."
            )
    return names


def _slug(name: str) -> str:
    return re.sub(r"[^\w.-]+", "_", name.lower()).strip("_") or "agent"


def _fingerprint(agent: Any) -> str:
    definition = [
        agent.name,
        agent.handoff_description,
        _plain(agent.instructions),
        _plain(agent.prompt),
        agent.model if isinstance(agent.model, str) else getattr(agent.model, "model", None),
        sorted(str(getattr(tool, "name", "")) for tool in agent.tools),
        sorted(server.name for server in agent.mcp_servers),
        _plain(agent.output_type),
    ]
    text = json.dumps(definition, sort_keys=True, default=lambda value: type(value).__name__)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _plain(value: Any) -> object:
    """A function is known by its name, its texts and the plain values that it closes over."""
    if not callable(value):
        return value
    held = list(getattr(getattr(value, "__code__", None), "co_consts", ()))
    held += getattr(value, "__defaults__", None) or ()
    held += [cell.cell_contents for cell in getattr(value, "__closure__", None) or ()]
    name = getattr(value, "__qualname__", type(value).__name__)
    return [name, *(one for one in held if isinstance(one, str | int | float))]
