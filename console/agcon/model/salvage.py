"""What a salvage kept, and what it could not."""

from typing import Literal

from agcon.model.base import ConversationId, Frozen

Loss = Literal["request_ids", "deleted_spend", "workspace_copies"]


class Harm(Frozen):
    id: ConversationId
    title: str | None
    """None if nothing is left of it."""
    lost_events: int
    """Those of which a trace was found."""
    halted: bool
    """Its turn was open, and goes on only by `resume --force`."""


class Report(Frozen):
    damaged: bool
    dry_run: bool = False
    original: str | None = None
    """The folder that holds the damaged files, byte for byte."""
    kept_events: int
    lost_events: int = 0
    exact: bool = True
    """Otherwise more may be lost, of any conversation, and have left no trace."""
    last_event_at: float | None
    conversations: tuple[Harm, ...] = ()
    also_lost: tuple[Loss, ...] = ()
    """In part, at least."""
