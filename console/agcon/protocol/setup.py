"""Reading, changing and checking what a host's settings say."""

from collections.abc import Mapping
from typing import Literal

from pydantic import Field

from agcon.model.base import AgentId, Frozen
from agcon.protocol.base import Returns
from agcon.protocol.hosting import Check

Kind = Literal["text", "number", "switch", "list", "table"]


class Entry(Frozen):
    """One key of a form."""

    key: str
    kind: Kind = "text"
    required: bool = False
    default: str = ""
    choices: tuple[str, ...] = ()
    about: str = ""


class Filled(Frozen):
    """An agent's or a host's table, with each value as it would be typed."""

    name: str
    values: Mapping[str, str]
    revision: str | None = None
    """None for an agent that was merely found."""


class RuntimeOffer(Frozen):
    name: str
    about: str


class Setup(Frozen):
    file: str
    agents: tuple[Filled, ...]
    runtimes: tuple[RuntimeOffer, ...]
    """The usual one first."""


class ReadSetup(Frozen, Returns[Setup]):
    """The file as it stands, even if it is not in force."""

    type: Literal["read_setup"] = "read_setup"


class AgentForm(Frozen):
    entries: tuple[Entry, ...]


class ReadAgentForm(Frozen, Returns[AgentForm]):
    type: Literal["read_agent_form"] = "read_agent_form"
    runtime: str


class Saved(Frozen):
    file: str
    notes: tuple[str, ...] = ()
    """What else has changed by it."""


class SaveAgent(Frozen, Returns[Saved]):
    type: Literal["save_agent"] = "save_agent"
    agent: AgentId
    new: bool = False
    values: Mapping[str, str] = Field(default_factory=dict)
    """As typed. A blank takes its key away, and a key that is not here stays as it is."""
    default: bool = False
    """Also make it `default_agent`."""
    revision: str | None = None
    """Refuse, unless its table is still this one."""


class RemoveAgent(Frozen, Returns[Saved]):
    type: Literal["remove_agent"] = "remove_agent"
    agent: AgentId
    revision: str | None = None


class Findings(Frozen):
    checks: tuple[Check, ...]


class CheckAgent(Frozen, Returns[Findings]):
    """All that can be found out without calling a model."""

    type: Literal["check_agent"] = "check_agent"
    agent: AgentId


class CheckStore(Frozen, Returns[Findings]):
    type: Literal["check_store"] = "check_store"


class CheckHooks(Frozen, Returns[Findings]):
    type: Literal["check_hooks"] = "check_hooks"


class TryHooks(Frozen, Returns[Findings]):
    """Send a notice through each, whoever is attached."""

    type: Literal["try_hooks"] = "try_hooks"


Editing = ReadSetup | ReadAgentForm | SaveAgent | RemoveAgent
SetupCommand = Editing | CheckAgent | CheckStore | CheckHooks | TryHooks
