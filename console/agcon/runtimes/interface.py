"""The one narrow interface between the host and an engine.

The host calls `Runtime.run` with a `Turn`. The runtime tells the turn what happens, and returns
how things stand. The host does the rest: storage, approval policy, caps, recovery, handoffs.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Annotated, ClassVar, Literal, Protocol

from pydantic import BaseModel, ConfigDict, Field

from agcon.model.agents import Agent, Capabilities, Member
from agcon.model.base import AgentId, ConversationId, EntryId, Environment, Frozen, JsonObject
from agcon.model.entries import Entry
from agcon.model.events import Event, RuntimeEvent
from agcon.model.execution import OpenCall
from agcon.model.inbox import Decision
from agcon.model.tools import ToolSpec
from agcon.model.values import Channel, Message, ToolResult, Workspace
from agcon.model.world import World
from agcon.runtimes.elsewhere import Archive
from agcon.runtimes.shelf import Shelf


class RuntimeSettings(BaseModel):
    """The base of a runtime's settings: the keys of `[agents.ID]` that are its own."""

    model_config = ConfigDict(frozen=True, extra="forbid")


class Target(Frozen):
    id: AgentId
    name: str


class Assignment(Frozen):
    """All that a runtime is told as a run begins."""

    conversation: ConversationId
    execution: EntryId
    reason: Literal["start", "resume", "reattach"]
    agent: Agent
    targets: tuple[Target, ...]
    workspace: Workspace
    output_dir: str
    """A folder of this conversation's own, for large output. It may not exist yet."""
    environment: Environment = Field(repr=False)
    """The caller's. Never store it, and never fall back on `os.environ`."""
    key_variables: frozenset[str] = frozenset()
    """Those of its variables that hold a key of any agent in the settings."""
    secrets: dict[str, str] = Field(default_factory=dict, repr=False)
    """The values of `agent.secrets`, by name. Never store them. See `granted`."""
    private_paths: tuple[str, ...] = ()
    """The host's folders and the files of secrets, for a sandbox to hide."""
    tools: tuple[ToolSpec, ...] = ()
    """The agent's resolved tools, which the host runs. See `Turn.run_tool`."""
    own_tools: frozenset[str] | None = None
    """Those of `Runtime.own_tools` that the agent has. None means all."""
    guidance: str = ""
    """The text of the workspace's `AGENTS.md`."""
    checkpoint: JsonObject | None
    open_calls: tuple[OpenCall, ...]
    """Calls from an earlier run of this execution that still need a result."""

    def granted(self, declared: Iterable[str]) -> Environment:
        """The secrets that one tool declares, and no others, each under its own name."""
        return {name: self.secrets[name] for name in declared}


class Approval(Frozen):
    """May this proposed call run?"""

    kind: Literal["approval"] = "approval"
    call: EntryId
    diff: str | None = None


class Question(Frozen):
    """Asks for text. If `call` is set, the reply becomes that call's result."""

    kind: Literal["question"] = "question"
    text: str
    call: EntryId | None = None


Ask = Annotated[Approval | Question, Field(discriminator="kind")]


class Completed(Frozen):
    kind: Literal["completed"] = "completed"
    answer: str | None


class Paused(Frozen):
    """Waiting on a posted question, a cap or a child. `run` is called again afterwards."""

    kind: Literal["paused"] = "paused"


class Failed(Frozen):
    kind: Literal["failed"] = "failed"
    message: str
    cause: Literal["failed", "rate_limited", "refused_history", "context_full"] = "failed"
    retry_after: float | None = None
    entry: EntryId | None = None
    """The part of the history that was refused, if the provider said."""
    offers_handoff: bool = False
    """Resuming is unlikely to help, so the item also offers `redirect`."""


class Lost(Frozen):
    """Whatever did the work has died, or cannot be reached and may still be `running`."""

    kind: Literal["lost"] = "lost"
    reason: str
    running: bool = False


class HandOff(Frozen):
    """The agent wants to pass the conversation on. The host gives `call` its result."""

    kind: Literal["hand_off"] = "hand_off"
    target: AgentId
    note: str = ""
    call: EntryId | None = None
    doubt: str | None = None
    """Why the target may not be the one that was meant. The operator is then always asked."""


Outcome = Annotated[Completed | Paused | Failed | Lost | HandOff, Field(discriminator="kind")]
Liveness = Literal["alive", "dead", "unknown"]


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


class Turn(Protocol):
    """The host's side of one run."""

    assignment: Assignment
    stopping: bool
    """Once `run` is cancelled: true if the work is to end, false if only the host is leaving."""

    async def record(self, *events: RuntimeEvent) -> None:
        """Return once the events are on disk, all or none. Call it before acting on them."""

    def report(self, *events: RuntimeEvent) -> None:
        """Record what has already happened, in order, without waiting for the disk."""

    def write(
        self, block: EntryId, channel: Channel, text: str, model_call: EntryId | None = None
    ) -> None:
        """Stream text. The first use of an id opens a block, and later ones extend it."""

    def pulse(self) -> None:
        """Show a sign of life that has nothing to display."""

    async def history(self) -> Sequence[Entry]:
        """The conversation so far, with the operator's repairs applied."""

    async def take_messages(self, *, wait: bool = False) -> Sequence[Message]:
        """Deliver what is queued: the prompt, steering, notes. Each comes exactly once.

        With `wait` it is safe to cancel, and `record` has to come before acting on them.
        """

    async def begin_model_call(self, model: str, *, inferred: bool = False) -> EntryId | None:
        """Open a model call, to be closed by `ModelCallEnded`. On None, return `Paused`.

        A runtime that hides its calls opens one `inferred` call for each prompt.
        """

    async def may_spend(self, model: str) -> bool:
        """For a runtime that reports its own model calls: check the caps before a prompt.

        On False, return `Paused`.
        """

    async def ask(self, question: Ask) -> Decision:
        """Wait for the operator, or for the approval policy. It expires if this run ends."""

    async def post(self, question: Ask) -> Decision | None:
        """Like `ask`, but it survives restarts. On None, return `Paused`.

        On the next run the call has a result, or is `cleared` among the open calls.
        """

    async def run_tool(self, call: EntryId) -> ToolResult:
        """Have the host run an approved call to one of `Assignment.tools`, and record its result.

        If its outcome turns out to be unknown, the run is cancelled instead. `tools.lending.lend`
        also proposes the call and asks about it.
        """

    async def delegate(self, call: EntryId, target: AgentId, task: str) -> None:
        """Start a child, then return `Paused`. The child's answer becomes the call's result."""

    def moved_to(self, member: AgentId) -> None:
        """The work has passed to another of `Runtime.members`, within this run."""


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
