"""Decisions that wait for the operator, and the operator's answers."""

from typing import Literal

from pydantic import Field

from agcon.model.arguments import shown_arguments
from agcon.model.base import AgentId, ConversationId, EntryId, Frozen, JsonObject
from agcon.model.usage import Caps, CapUse

ItemKind = Literal[
    "approval",
    "question",
    "unknown_outcome",
    "interrupted",
    "failed",
    "handoff",
    "budget",
    "loop",
    "stalled",
    "rate_limited",
    "refused_history",
    "context_full",
]
Action = Literal[
    "allow",
    "always",
    "deny",
    "edit",
    "reply",
    "rerun",
    "done",
    "failed",
    "kill",
    "resume",
    "dismiss",
    "accept",
    "redirect",
    "raise",
    "stop",
    "continue",
    "steer",
    "wait",
    "retry",
    "drop",
    "compact",
    "trim",
    "rewind",
]

BARE_DENIAL = "The operator denied this."


class Item(Frozen):
    id: EntryId
    conversation: ConversationId
    agent: AgentId
    kind: ItemKind
    title: str
    actions: tuple[Action, ...]
    opened_at: float
    detail: str | None = None
    call: EntryId | None = None
    tool: str | None = None
    arguments: JsonObject | None = None
    diff: str | None = None
    target: AgentId | None = None
    fingerprint: str | None = None
    """The definition of `target` that the operator is being asked about."""
    entry: EntryId | None = None
    """The part of the history that a provider objects to, if it said."""
    retry_at: float | None = None
    caps: tuple[CapUse, ...] = ()
    """Those that a `budget` item has reached. All are of one scope, which `raise` acts on."""
    held: bool = False
    """A live runtime holds the question, so the item expires if that runtime dies."""
    reruns: bool = False
    """A plain `resume` would run the calls that `detail` names again, so it needs force."""

    @property
    def blocks(self) -> bool:
        """Whether work stands still until it is settled."""
        return self.kind != "stalled"

    @property
    def is_decision(self) -> bool:
        """Whether a plain `resume` has to leave it to the operator."""
        return "resume" not in self.actions

    def shown_arguments(self) -> list[tuple[str, str]]:
        return shown_arguments(self.arguments, self.diff)


class Decision(Frozen):
    """An answer to an item. Each action reads the fields that it needs."""

    action: Action
    text: str | None = None
    arguments: JsonObject | None = None
    pattern: str | None = None
    agent: AgentId | None = None
    model: str | None = None
    caps: Caps | None = None
    entry: EntryId | None = None
    limit: int | None = Field(default=None, gt=0)
    force: bool = False

    @property
    def denial(self) -> str:
        """What the model is told of a `deny`."""
        return f"{BARE_DENIAL} {self.text or ''}".strip()
