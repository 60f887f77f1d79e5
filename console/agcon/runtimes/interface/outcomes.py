"""How things stand when a run returns."""

from typing import Annotated, Literal

from pydantic import Field

from agcon.model.base import AgentId, EntryId, Frozen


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
