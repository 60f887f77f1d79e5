"""Everything that can happen to a conversation. These shapes are the stored format.

An event with an `id` belongs to the timeline entry of that id, and an `Opening` creates the
entry. An entry is a fold over its own events alone, which lets history be paged.
"""

import datetime as dt
from decimal import Decimal
from typing import Annotated, Literal

from pydantic import Field

from agcon.model.base import AgentId, ConversationId, EntryId, Frozen, JsonObject, new_entry_id
from agcon.model.elsewhere import Sighting
from agcon.model.grants import Grant
from agcon.model.inbox import Decision, Item
from agcon.model.usage import Caps, Tokens
from agcon.model.values import (
    Channel,
    ContextFill,
    Ending,
    Message,
    Parent,
    PlanStep,
    Process,
    Repair,
    ToolCall,
    ToolResult,
    Workspace,
)
from agcon.model.world import World


class Opening(Frozen):
    id: EntryId = Field(default_factory=new_entry_id)


class Update(Frozen):
    id: EntryId


# The conversation


class ConversationCreated(Frozen):
    type: Literal["conversation_created"] = "conversation_created"
    agent: AgentId
    title: str
    workspace: Workspace
    parent: Parent | None = None
    forked_from: ConversationId | None = None


class BudgetSet(Frozen):
    """An operator's cap replaces any other. An agent's own can only tighten other agents'."""

    type: Literal["budget_set"] = "budget_set"
    caps: Caps
    source: Literal["operator", "agent"]


class DayBudgetRaised(Frozen):
    """For the whole host, and for that day alone."""

    type: Literal["day_budget_raised"] = "day_budget_raised"
    day: dt.date
    caps: Caps


class CapNoted(Frozen):
    """The operator has been warned of this about a cap: the conversation's, or else a day's."""

    type: Literal["cap_noted"] = "cap_noted"
    subject: str
    day: dt.date | None = None


class Granted(Frozen):
    type: Literal["granted"] = "granted"
    grant: Grant


class GrantRevoked(Frozen):
    type: Literal["grant_revoked"] = "grant_revoked"
    grant: str


class ModelSwitched(Frozen):
    """The current agent uses this model in this conversation, in place of its own."""

    type: Literal["model_switched"] = "model_switched"
    model: str


class Checkpointed(Frozen):
    """What the current agent's runtime needs in order to find its own session again."""

    type: Literal["checkpointed"] = "checkpointed"
    data: JsonObject


class HandedOff(Opening):
    type: Literal["handed_off"] = "handed_off"
    source: AgentId
    target: AgentId
    fingerprint: str


class Noted(Opening):
    """A line for the operator. No model sees it."""

    type: Literal["noted"] = "noted"
    text: str
    level: Literal["info", "warning"] = "info"
    once: bool = False
    """The host drops it if the conversation already has these words."""


class PlanUpdated(Opening):
    type: Literal["plan_updated"] = "plan_updated"
    steps: tuple[PlanStep, ...]


class ContextMeasured(Frozen):
    type: Literal["context_measured"] = "context_measured"
    fill: ContextFill


class SpanReported(Frozen):
    """Finished work that only the runtime's own trace shows, such as a guardrail."""

    type: Literal["span_reported"] = "span_reported"
    name: str
    title: str = ""
    start: float
    end: float
    error: str | None = None
    within: EntryId | None = None
    """The tool call that it was part of."""


class WorldShown(Opening):
    """`text` is what the model was told, and `world` the very state that it was made from."""

    type: Literal["world_shown"] = "world_shown"
    world: World
    text: str


class HistoryRepaired(Opening):
    type: Literal["history_repaired"] = "history_repaired"
    repair: Repair


class RepairUndone(Update):
    type: Literal["repair_undone"] = "repair_undone"


# Executions


class ExecutionStarted(Opening):
    type: Literal["execution_started"] = "execution_started"


class ExecutionPaused(Update):
    """The runtime has let go. All that it needs in order to go on is in the log."""

    type: Literal["execution_paused"] = "execution_paused"
    resume_at: float | None = None


class ExecutionLost(Update):
    type: Literal["execution_lost"] = "execution_lost"
    state: Literal["pending", "unknown"]
    reason: str
    last_seen_at: float


class ExecutionResumed(Update):
    type: Literal["execution_resumed"] = "execution_resumed"


class ExecutionEnded(Update):
    type: Literal["execution_ended"] = "execution_ended"
    state: Ending
    answer: str | None = None
    error: str | None = None


# Messages and text


class MessageQueued(Frozen):
    type: Literal["message_queued"] = "message_queued"
    message: Message


class MessageDelivered(Opening):
    """The agent has taken the message, so this is its place in the history."""

    type: Literal["message_delivered"] = "message_delivered"
    text: str
    origin: Literal["operator", "note"]


class TextStarted(Opening):
    type: Literal["text_started"] = "text_started"
    channel: Channel
    text: str
    model_call: EntryId | None = None


class TextAppended(Update):
    """`offset` makes it harmless to meet the same text twice, live and then stored."""

    type: Literal["text_appended"] = "text_appended"
    offset: int
    text: str


# Model calls


class ModelCallStarted(Opening):
    """A runtime reports one itself only for a call that it had no chance to ask about."""

    type: Literal["model_call_started"] = "model_call_started"
    model: str
    inferred: bool = False


class ModelCallEnded(Update):
    type: Literal["model_call_ended"] = "model_call_ended"
    tokens: Tokens | None = None
    cost: Decimal | None = None
    error: str | None = None
    first_token_after: float | None = None
    native: str | None = None
    """The reply in the runtime's own form, for replaying it exactly."""


# Tool calls


class ToolProposed(Opening):
    type: Literal["tool_proposed"] = "tool_proposed"
    call: ToolCall


class ToolRevised(Update):
    """A runtime has learnt more about a call that it announced early."""

    type: Literal["tool_revised"] = "tool_revised"
    call: ToolCall


class ToolCleared(Update):
    """Permission for one start, with the operator's arguments if they were edited."""

    type: Literal["tool_cleared"] = "tool_cleared"
    arguments: JsonObject | None = None


class ToolStarted(Update):
    type: Literal["tool_started"] = "tool_started"
    process: Process | None = None
    output_file: str | None = None
    child: ConversationId | None = None


class ToolProgressed(Update):
    """The end of a running call's output. It is sent live and never stored."""

    type: Literal["tool_progressed"] = "tool_progressed"
    tail: str


class ToolEnded(Update):
    type: Literal["tool_ended"] = "tool_ended"
    result: ToolResult


# Conversations that started elsewhere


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


# The inbox


class ItemOpened(Opening):
    type: Literal["item_opened"] = "item_opened"
    item: Item


class ItemSettled(Update):
    type: Literal["item_settled"] = "item_settled"
    decision: Decision


class ItemExpired(Update):
    type: Literal["item_expired"] = "item_expired"
    reason: str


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
