"""Events that change a conversation's standing, or mark its timeline."""

import datetime as dt
from typing import Literal

from agcon.model.base import AgentId, ConversationId, EntryId, Frozen, JsonObject
from agcon.model.events.base import Opening, Update
from agcon.model.grants import Grant
from agcon.model.usage import Caps
from agcon.model.values import (
    ContextFill,
    Parent,
    PlanStep,
    Repair,
    Workspace,
)
from agcon.model.world import World


class ConversationCreated(Frozen):
    type: Literal["conversation_created"] = "conversation_created"
    agent: AgentId
    title: str
    workspace: Workspace
    parent: Parent | None = None
    forked_from: ConversationId | None = None


class Renamed(Frozen):
    type: Literal["renamed"] = "renamed"
    title: str


class ArchivedSet(Frozen):
    type: Literal["archived_set"] = "archived_set"
    archived: bool


class ConversationDeleted(Frozen):
    """The last that a follower hears. It is sent live and never stored."""

    type: Literal["conversation_deleted"] = "conversation_deleted"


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
    workspace: Workspace | None = None
    """A directory for the target, if the conversation had none."""


class Noted(Opening):
    """A line for the operator. No model sees it."""

    type: Literal["noted"] = "noted"
    text: str
    level: Literal["info", "warning"] = "info"
    once: bool = False
    """The host drops it if the conversation already has these words."""
    left_out_s: float | None = None
    """How far the host's clock has just jumped, or run on in an outage. It is not working time."""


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
