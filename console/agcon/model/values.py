"""Small values that events, timelines and summaries all carry."""

from typing import Literal

from pydantic import Field

from agcon.model.base import ConversationId, EntryId, Frozen, JsonObject, new_entry_id

Channel = Literal["text", "reasoning"]
Ending = Literal["completed", "failed", "cancelled"]
ToolOutcome = Literal["ok", "error", "denied", "cancelled", "unknown"]


class Message(Frozen):
    """Input for an agent: the operator's words, or a note that agcon writes for them."""

    id: EntryId = Field(default_factory=new_entry_id)
    text: str
    origin: Literal["operator", "note"] = "operator"


class Workspace(Frozen):
    kind: Literal["directory", "private", "served", "unavailable"]
    path: str | None = None
    """A directory on the host, for the first two kinds."""


class Parent(Frozen):
    """The `delegate` call that a child conversation answers."""

    conversation: ConversationId
    call: EntryId


class Process(Frozen):
    """A command's process group. The start time tells it from a later user of the pid."""

    pid: int
    started_at: float
    marker: str
    """The value of `AGCON_CALL` that its descendants inherit."""
    also: tuple[str, str] | None = None
    """Another variable and its value, where one marker stands for many commands."""
    boot: tuple[str, float] | None = None
    """The boot's id and its time by the same clock, since setting the clock moves start times."""


class ToolCall(Frozen):
    name: str
    arguments: JsonObject
    title: str = ""
    """One line on what the call does, such as its command or its path."""
    model_call: EntryId | None = None
    provider_id: str | None = None
    """The id by which the model or the runtime knows the call."""
    read_only: bool = False
    owned: bool = False
    """agcon runs it, and records its start first. Otherwise it may start at any moment."""
    lent: bool = False
    """It is owned, but its runtime keeps its own history. So a late result goes as a note."""


class FileDiff(Frozen):
    path: str
    patch: str
    """A unified diff."""
    added: int
    removed: int


class ToolResult(Frozen):
    outcome: ToolOutcome
    output: str = ""
    output_file: str | None = None
    """Holds all of the output, when `output` is only an excerpt."""
    diffs: tuple[FileDiff, ...] = ()
    by_operator: bool = False


class PlanStep(Frozen):
    text: str
    status: Literal["pending", "in_progress", "completed"]


class ContextFill(Frozen):
    used: int = Field(ge=0, lt=2**63)
    size: int | None = Field(default=None, ge=0, lt=2**63)


class Repair(Frozen):
    """A change to what future requests hold. The log keeps the original."""

    kind: Literal["drop", "edit", "trim", "compact", "rewind"]
    entry: EntryId | None = None
    """What to drop or edit; for a rewind, the last entry to keep."""
    text: str | None = None
    """The new text of an edit, or the summary of a compaction."""
    limit: int | None = Field(default=None, gt=0)
    """For a trim: the most characters that a tool result keeps."""
