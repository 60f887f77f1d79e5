"""Where a conversation stands in its session."""

from agcon.model.base import AgentId, EntryId, Frozen


class Offer(Frozen):
    """A prompt that was sent, and has not been seen in the session yet."""

    last: EntryId | None
    """The last of the conversation's messages in it."""


class Checkpoint(Frozen):
    user: str
    session: str
    member: AgentId
    """Who has it, as the host knows. A run for another one follows an operator's handoff."""
    base: int = 0
    """How many events the session had at the last request. All of them are in the log."""
    told: tuple[str, ...] = ()
    """The digests of the later ones that are. The store's order is not the stream's."""
    heard: EntryId | None = None
    """The last message that the session is known to have."""
    offer: Offer | None = None
    owed: tuple[str, ...] = ()
    """Words for the agent that have to wait for a prompt."""
    in_flight: bool = False
    warned: bool = False
    """The operator has been told what a resume will do, and the work has not moved since."""
