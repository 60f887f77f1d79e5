"""Events of a turn: its execution, messages, calls and inbox items."""

from decimal import Decimal
from typing import Literal

from agcon.model.base import ConversationId, EntryId, Frozen, JsonObject
from agcon.model.events.base import Opening, Update
from agcon.model.inbox import Decision, Item
from agcon.model.usage import Tokens
from agcon.model.values import (
    Channel,
    Ending,
    Message,
    Process,
    ToolCall,
    ToolResult,
)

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
    answer_in: EntryId | None = None
    """The text that holds all of a very long answer, of which `answer` has only the two ends."""
    error: str | None = None


# Messages and text


class MessageQueued(Frozen):
    type: Literal["message_queued"] = "message_queued"
    message: Message


class MessageWithdrawn(Frozen):
    """The operator took it back before the agent had it."""

    type: Literal["message_withdrawn"] = "message_withdrawn"
    message: EntryId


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
