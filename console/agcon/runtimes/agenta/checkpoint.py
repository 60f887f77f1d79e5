"""What a conversation keeps of its Agenta session between runs."""

from agcon.model.base import EntryId, Frozen
from agcon.model.events import Checkpointed
from agcon.model.values import ToolCall
from agcon.runtimes.ids import OURS, digest_of
from agcon.runtimes.interface import Assignment


class Gate(Frozen):
    """A call at which the runner has ended its turn, to be answered in the next."""

    entry: EntryId
    call: ToolCall
    """With the name and the arguments by which the runner will know the answer."""
    announced: str
    """The name under which the harness told of it, which may be another."""
    token: str
    is_approval: bool
    """Otherwise the answer is the call's result."""
    approved: bool | None = None
    """The decision that was sent."""


class Flight(Frozen):
    """One turn of the runner that may be under way. It is on disk before it is asked for."""

    model_call: EntryId
    turn: str | None
    """None if the platform starts it. It is then the first after `answered`."""
    answered: tuple[Gate, ...] = ()


class Checkpoint(Frozen):
    session: str | None = None
    execution: EntryId | None = None
    """The one that the rest belongs to."""
    gates: tuple[Gate, ...] = ()
    foreign: bool = False
    """The gates arose under another client's settings, which only the platform can go on with."""
    flight: Flight | None = None
    broken: EntryId | None = None
    """The model call of the latest turn that may have begun, and whose end was never heard."""

    @classmethod
    def of(cls, job: Assignment) -> "Checkpoint":
        known = cls.model_validate(job.checkpoint or {})
        if known.session and known.execution == job.execution:
            return known
        session = known.session or f"{OURS}{job.conversation}-{digest_of(job.agent.id)}"
        return cls(session=session, execution=job.execution, broken=known.unheard)

    @property
    def unheard(self) -> EntryId | None:
        """`broken`, once any flight is given up."""
        return self.flight.model_call if self.flight else self.broken

    @property
    def event(self) -> Checkpointed:
        return Checkpointed(data=self.model_dump(mode="json", exclude_defaults=True))
