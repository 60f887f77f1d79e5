"""Agents, and what their runtimes can do. The host and the console decide by these alone."""

import hashlib
import json
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from agcon.model.base import AgentId, Frozen, JsonObject
from agcon.model.rules import Rules
from agcon.model.tools import Reference
from agcon.model.usage import CapName, Caps

_TIMED: frozenset[CapName] = frozenset({"working_time"})


class Capabilities(Frozen):
    """An adapter declares what it can do, and each promise of agcon's that it cannot keep."""

    steers: bool = False
    """Takes a message in mid-turn. Otherwise the message waits for the next turn."""
    asks: Literal["never", "some", "all"] = "never"
    """Which calls it asks about, which is how rules apply. `all` is all that they `restrict`."""
    never_asks_for: frozenset[str] = frozenset()
    """Tools of its own that run unasked, so that a rule which restricts one is refused."""
    edits_arguments: bool = False
    """Runs an approved call with the operator's arguments."""
    reads_history: bool = False
    """Builds each request from agcon's log, so repairs apply and a handoff carries it all."""
    proposes_handoffs: bool = False
    takes_tools: bool = False
    """Offers `Assignment.tools` to its model. Otherwise `tools` and `skills` are refused."""
    takes_guidance: bool = False
    """Is given the workspace's `AGENTS.md` and skills. Other runtimes may find them themselves."""
    switches_model: bool = False
    """Has a `model` setting that can be replaced in mid-conversation."""
    gates_model_calls: bool = False
    """Asks before each model call. Otherwise caps are soft: they are checked between turns."""
    caps: Annotated[frozenset[CapName], AfterValidator(lambda caps: caps | _TIMED)] = _TIMED
    """The caps that it reports enough for. The host measures working time itself."""
    workspace: Literal["directory", "served", "unavailable"] = "directory"
    private_workspace: bool = False
    """Works only in a directory made for the conversation, whichever one the caller names."""
    imports: frozenset[str] = frozenset()
    """The formats of saved runs that `agcon import` can give it."""
    lists_elsewhere: bool = False
    """Finds conversations that agcon did not start, to follow and to adopt."""
    has_tasks: bool = False
    """Its server runs tasks outside conversations, and its runtime is a `TaskServer`."""
    only_tasks: bool = False
    """Its server has no conversations, so none can be started on it or handed to it."""
    hides_calls: bool = False
    """Its tools run unseen: no call is shown, and none is asked about."""
    reruns: bool = False
    """A resume starts the broken turn over, calls and all, unless it comes with a message."""
    resume_warning: str | None = None
    """Shown before a resume, where the runtime cannot promise that nothing runs twice."""
    notice: str | None = None
    """Shown for as long as one of its agents has the conversation."""


class Agent(Frozen):
    id: AgentId
    runtime: str
    name: str
    approval: Literal["ask", "auto"] = "ask"
    rules: Rules = Field(default_factory=Rules)
    handoffs: tuple[AgentId, ...] = ()
    handoff_approval: Literal["ask", "auto"] = "ask"
    budget: Caps = Field(default_factory=Caps)
    stall_after_s: float = 300
    max_tool_rounds: int | None = None
    tools: tuple[Reference, ...] | None = None
    """None leaves it the runtime's own, and no others."""
    skills: tuple[str, ...] = ()
    secrets: tuple[str, ...] = ()
    """The names of all that its tools declare. It does not run without them."""
    settings: JsonObject = Field(default_factory=dict)
    """The runtime's own, already checked against its model."""

    @property
    def fingerprint(self) -> str:
        """Changes with anything but the display name and the order in which things are written."""
        definition = self.model_dump(mode="json", exclude={"name"}, exclude_defaults=True)
        definition["handoffs"] = sorted(self.handoffs)
        return hashlib.sha256(json.dumps(definition, sort_keys=True).encode()).hexdigest()[:16]


class Member(Frozen):
    """One of the agents in a graph that the user's own code defines. They share one history.

    The entry point has the id from the settings, and the others have `THAT_ID/NAME`.
    """

    id: AgentId
    name: str
    model: str | None = None
    handoffs: tuple[AgentId, ...] = ()


def root_of(agent: str) -> AgentId:
    """The agent in the settings that an id names, or that it is a member of."""
    return AgentId(agent.partition("/")[0])


class AgentInfo(Frozen):
    """An agent as clients see it."""

    id: AgentId
    name: str
    runtime: str
    model: str | None
    source: Literal["settings", "found", "demo"]
    default: bool
    handoffs: tuple[AgentId, ...]
    ready: bool
    problem: str | None
    confinement: str = "no sandbox"
    """What is in force, in a few words."""
    capabilities: Capabilities
