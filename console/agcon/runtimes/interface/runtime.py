"""What an adapter implements."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import ClassVar, Literal, Self

from pydantic import BaseModel, ConfigDict

from agcon.model.agents import Agent, Capabilities, Member
from agcon.model.base import AgentId, EntryId, Environment, Frozen, JsonObject
from agcon.model.events import Event
from agcon.model.tools import ToolSpec
from agcon.model.values import Workspace
from agcon.model.world import World
from agcon.runtimes.elsewhere import Archive
from agcon.runtimes.interface.outcomes import Outcome
from agcon.runtimes.interface.turn import Turn
from agcon.runtimes.shelf import Shelf

Liveness = Literal["alive", "dead", "unknown"]


class RuntimeSettings(BaseModel):
    """The base of a runtime's settings: the keys of `[agents.ID]` that are its own."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    @classmethod
    def of(cls, agent: Agent) -> Self:
        return cls.model_validate(agent.settings)


class Saved(Frozen):
    """A run that another program saved, as the start of a conversation."""

    key: str
    """The same for every copy of it, so that it is claimed once."""
    agent: AgentId
    title: str
    events: tuple[Event, ...]
    approvals: tuple[EntryId, ...]
    """The proposed calls that wait for a decision."""
    files: dict[str, str]
    """Text by path, to be on disk before the events are."""


class Runtime(ABC):
    """One instance serves every conversation of a host. Keep its module quick to import.

    `survey`, `elsewhere`, `shelf`, `probe` and `stop` get its `credentials` in `environment`.
    """

    settings: ClassVar[type[RuntimeSettings]]
    capabilities: ClassVar[Capabilities]
    """What it can do at best. See `capabilities_of`."""

    @abstractmethod
    async def run(self, turn: Turn) -> Outcome:
        """Work until the turn ends or must pause. The host cancels the task to stop it."""

    def capabilities_of(self, agent: Agent) -> Capabilities:
        """One agent's own, where they depend on its settings. The host goes by these."""
        return self.capabilities

    def check(self, agent: Agent, environment: Environment) -> None:
        """Raise `SettingsError` if a key or a program is missing. It has to be quick."""
        return

    def cautions(self, agent: Agent) -> Sequence[str]:
        """Settings that only degrade here. Each is said once in a conversation, before the run.

        One that would give wrong results is refused instead, by `settings` or by `check`.
        """
        return ()

    async def survey(self, agent: Agent, environment: Environment) -> None:
        """A `check` that may be slow, and that brings `members` up to date."""
        return

    def members(self, agent: Agent) -> Sequence[Member] | None:
        """Its graph as it was last seen, itself included. None if it has not been seen yet."""
        return ()

    def read_saved(self, agent: Agent, format: str, text: str, output_dir: str) -> Saved:
        """For a format in `imports`. Called on a thread. Raises `UsageError` to refuse it."""
        raise NotImplementedError

    def elsewhere(self, agent: Agent, environment: Environment) -> Archive:
        """For `lists_elsewhere`. It has to be quick: the archive's methods do the reading."""
        raise NotImplementedError

    def shelf(self, agent: Agent, environment: Environment, checkpoint: JsonObject) -> Shelf:
        """For a `served` workspace. It has to be quick: the shelf's methods do the fetching."""
        raise NotImplementedError

    def key_variables(self, agent: Agent) -> set[str]:
        """The variables that may hold this agent's key. Built-in commands never inherit them."""
        return set()

    def own_tools(self, agent: Agent) -> Sequence[ToolSpec]:
        """Tools that it runs itself, if `tools` can choose among them."""
        return ()

    def secrets(self, agent: Agent) -> Iterable[str]:
        """The secrets that its own settings name. They join `Agent.secrets`."""
        return ()

    def credentials(self, agent: Agent) -> Iterable[str]:
        """Those of its `secrets` by which its server is reached, and so are needed between runs."""
        return ()

    def confinement(self, agent: Agent) -> str:
        """The sandbox in force, in a few words, for the console's header."""
        return "no sandbox"

    def writable(self, agent: Agent, environment: Environment) -> Iterable[str]:
        """What its sandbox lets it change besides the workspace, where relative paths start."""
        return ()

    def model(self, agent: Agent) -> str | None:
        """The model's name as calls are priced under it, if the settings tell."""
        return None

    def world(self, agent: Agent, workspace: Workspace, environment: Environment) -> World | None:
        """What the agent would be told of its surroundings now, if agcon is the teller."""
        return None

    async def warm(self, agent: Agent, environment: Environment) -> None:
        """The operator is typing to this agent: get slow start-up out of the way."""
        return

    async def prestart(self, agent: Agent, environment: Environment, workspace: str) -> None:
        """A first message is being typed for this directory. It may never be sent."""
        return

    async def furnish(self, workspace: Workspace) -> None:
        """Called before each run. Files added before the first do not count as changes."""
        return

    def fork(self, checkpoint: JsonObject) -> JsonObject | None:
        """The checkpoint for a fork made at this one. On None, the fork gets a brief."""
        return None

    async def probe(
        self, agent: Agent, environment: Environment, checkpoint: JsonObject | None
    ) -> Liveness:
        """After a host died: is its work still going? If so, `run` is called to reattach."""
        return "dead"

    async def stop(self, agent: Agent, environment: Environment, checkpoint: JsonObject) -> None:
        """End what its server still has of a turn that was stopped, in a run or between two.

        Any run has been cancelled by now. Raise an `AgconError` if the work may go on.
        """
        return

    async def close(self) -> None:
        """The host is exiting, and every run has been cancelled."""
        return
