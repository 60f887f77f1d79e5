"""What agcon has to remember about a Codex thread."""

from typing import Self

from pydantic import Field

from agcon.model.base import EntryId, Frozen
from agcon.model.usage import Tokens
from agcon.model.values import Message
from agcon.model.world import World
from agcon.runtimes.interface import Turn
from agcon.runtimes.transport.memory import Checkpointing


class Checkpoint(Frozen):
    """Every field has a default, so `{"thread": ID}` adopts a thread that began elsewhere.

    Its history is then Codex's own, and what it spent before is not counted. It gets the agent's
    instructions with its next turn. Its last turn is neither replayed nor continued unasked.
    """

    thread: str | None = None
    borrowed: bool = False
    """The thread is another conversation's. The next run forks it, up to and including `turn`."""
    turn: str | None = None
    """The last turn that has ended and been dealt with."""
    unfinished: bool = False
    """A later turn may have begun, so the next run looks at what came of it."""
    unsent: tuple[Message, ...] = ()
    """Delivered by the host, and not yet echoed by Codex. It drops a steer that it has not read."""
    awaiting: EntryId | None = None
    """The `handoff` or `delegate` call whose result the model has yet to hear."""
    overflowed: bool = False
    """The history did not fit, so it is compacted before the next turn."""
    instructions: str | None = None
    """A digest of those that the thread was last given."""
    terms: str | None = None
    """A digest of the settings that it was last loaded with."""
    has_tools: bool = False
    """It was started with ours. Codex takes none later."""
    lent: str | None = None
    """A digest of the resolved tools that it was started with."""
    totals: dict[str, Tokens] = Field(default_factory=dict)
    """Without the relay: each thread's running total, as far as it has been counted."""
    model_calls: dict[str, EntryId] = Field(default_factory=dict)
    """Without the relay: each thread's open model call."""
    world: World | None = None
    long_rollout: bool = False
    """The server's file of this thread has grown too large to fetch."""

    def for_a_fork(self) -> Self | None:
        """Codex forks only between turns."""
        if not (self.thread and self.turn) or self.unfinished or self.awaiting:
            return None
        return self.model_copy(update={"borrowed": True, "model_calls": {}})


class Memory(Checkpointing[Checkpoint]):
    def __init__(self, turn: Turn) -> None:
        super().__init__(turn, Checkpoint, sparse=True)

    def owe(self, *messages: Message, first: bool = False) -> None:
        unsent = self.known.unsent
        self.keep(unsent=(*messages, *unsent) if first else (*unsent, *messages))

    def heard(self, message: str) -> None:
        """Messages go in order, and each batch carries the id of its last."""
        ids = [one.id for one in self.known.unsent]
        if message in ids:
            self.keep(unsent=self.known.unsent[ids.index(EntryId(message)) + 1 :])
