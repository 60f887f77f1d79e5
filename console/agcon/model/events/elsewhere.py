"""Events of conversations that started in another program, or in another home."""

from typing import Literal

from agcon.model.base import AgentId, EntryId, Frozen
from agcon.model.elsewhere import Sighting
from agcon.model.events.work import ToolProposed
from agcon.model.values import (
    Ending,
    Message,
    Process,
    Workspace,
)


class SeenElsewhere(Frozen):
    """How a conversation stands that agcon only follows. Its history is all inherited."""

    type: Literal["seen_elsewhere"] = "seen_elsewhere"
    sighting: Sighting


class LastTurn(Frozen):
    """The execution with which an inherited history ends."""

    id: EntryId
    ending: Ending | None = None
    answer: str | None = None
    error: str | None = None
    calls: tuple[ToolProposed, ...] = ()
    """Those with no result."""
    survivor: Process | None = None
    """The command of one of them, which has outlived its owner."""


class Adopted(Frozen):
    """From here on the conversation is agcon's own, and so is its last turn."""

    type: Literal["adopted"] = "adopted"
    agent: AgentId
    workspace: Workspace
    turn: LastTurn | None


class Imported(Frozen):
    """All before it came from an export. Its grants, processes and sessions are void here."""

    type: Literal["imported"] = "imported"
    workspace: Workspace
    brief: Message | None = None
    """For an agent that cannot read the history, and whose own session stayed behind."""
