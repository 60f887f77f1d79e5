"""What the host gives a runtime for one run: the assignment, and the ways to answer."""

from collections.abc import Iterable, Sequence
from typing import Annotated, Literal, Protocol

from pydantic import Field

from agcon.model.agents import Agent
from agcon.model.base import AgentId, ConversationId, EntryId, Environment, Frozen, JsonObject
from agcon.model.entries import Entry
from agcon.model.errors import SettingsError
from agcon.model.events import RuntimeEvent
from agcon.model.execution import OpenCall
from agcon.model.inbox import Decision
from agcon.model.tools import ToolSpec
from agcon.model.values import Channel, Message, ToolResult, Workspace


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

    def directory(self) -> str:
        """The workspace, for a runtime that works on the host. Raises `SettingsError` if none."""
        if self.workspace.path is None:
            raise SettingsError(f"Agent {self.agent.id} needs a workspace directory on the host.")
        return self.workspace.path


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
