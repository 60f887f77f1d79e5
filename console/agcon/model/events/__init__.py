"""Everything that can happen to a conversation. These shapes are the stored format.

An event with an `id` belongs to the timeline entry of that id, and an `Opening` creates the
entry. An entry is a fold over its own events alone, which lets history be paged.
"""

from typing import Annotated

from pydantic import Field

from agcon.model.base import AgentId, ConversationId, EntryId, Frozen
from agcon.model.events.base import Opening, Update
from agcon.model.events.conversation import (
    ArchivedSet,
    BudgetSet,
    CapNoted,
    Checkpointed,
    ContextMeasured,
    ConversationCreated,
    ConversationDeleted,
    DayBudgetRaised,
    Granted,
    GrantRevoked,
    HandedOff,
    HistoryRepaired,
    ModelSwitched,
    Noted,
    PlanUpdated,
    Renamed,
    RepairUndone,
    SpanReported,
    WorldShown,
)
from agcon.model.events.elsewhere import Adopted, Imported, LastTurn, SeenElsewhere
from agcon.model.events.work import (
    ExecutionEnded,
    ExecutionLost,
    ExecutionPaused,
    ExecutionResumed,
    ExecutionStarted,
    ItemExpired,
    ItemOpened,
    ItemSettled,
    MessageDelivered,
    MessageQueued,
    MessageWithdrawn,
    ModelCallEnded,
    ModelCallStarted,
    TextAppended,
    TextStarted,
    ToolCleared,
    ToolEnded,
    ToolProgressed,
    ToolProposed,
    ToolRevised,
    ToolStarted,
)

__all__ = [
    "Adopted",
    "ArchivedSet",
    "BudgetSet",
    "CapNoted",
    "Checkpointed",
    "ContextMeasured",
    "ConversationCreated",
    "ConversationDeleted",
    "DayBudgetRaised",
    "Event",
    "ExecutionEnded",
    "ExecutionLost",
    "ExecutionPaused",
    "ExecutionResumed",
    "ExecutionStarted",
    "GrantRevoked",
    "Granted",
    "HandedOff",
    "HistoryRepaired",
    "Imported",
    "ItemExpired",
    "ItemOpened",
    "ItemSettled",
    "LastTurn",
    "MessageDelivered",
    "MessageQueued",
    "MessageWithdrawn",
    "ModelCallEnded",
    "ModelCallStarted",
    "ModelSwitched",
    "Noted",
    "Opening",
    "PlanUpdated",
    "Record",
    "Renamed",
    "RepairUndone",
    "RuntimeEvent",
    "SeenElsewhere",
    "SpanReported",
    "TextAppended",
    "TextStarted",
    "ToolCleared",
    "ToolEnded",
    "ToolProgressed",
    "ToolProposed",
    "ToolRevised",
    "ToolStarted",
    "Update",
    "WorldShown",
]

RuntimeEvent = Annotated[
    Checkpointed
    | Noted
    | PlanUpdated
    | ContextMeasured
    | SpanReported
    | WorldShown
    | ModelCallStarted
    | ModelCallEnded
    | ToolProposed
    | ToolRevised
    | ToolStarted
    | ToolProgressed
    | ToolEnded,
    Field(discriminator="type"),
]
"""What a runtime may record by itself. The host writes the rest."""

Event = Annotated[
    RuntimeEvent
    | ConversationCreated
    | Renamed
    | ArchivedSet
    | ConversationDeleted
    | Imported
    | SeenElsewhere
    | Adopted
    | BudgetSet
    | DayBudgetRaised
    | CapNoted
    | Granted
    | GrantRevoked
    | ModelSwitched
    | HandedOff
    | HistoryRepaired
    | RepairUndone
    | ExecutionStarted
    | ExecutionPaused
    | ExecutionLost
    | ExecutionResumed
    | ExecutionEnded
    | MessageQueued
    | MessageWithdrawn
    | MessageDelivered
    | TextStarted
    | TextAppended
    | ToolCleared
    | ItemOpened
    | ItemSettled
    | ItemExpired,
    Field(discriminator="type"),
]


class Record(Frozen):
    """An event in its place in the log."""

    seq: int
    """Rises over the whole log. It is 0 on what is only sent live."""
    conversation: ConversationId
    at: float
    agent: AgentId
    execution: EntryId | None = None
    by: str | None = None
    """The operator whose command caused it."""
    inherited: bool = False
    """Copied by a fork, or from another program: history, but neither state nor spend."""
    event: Event
