"""What a runtime remembers about its program's session, kept as the agent's checkpoint."""

from typing import Generic, TypeVar

from agcon.model.base import Frozen
from agcon.model.events import Checkpointed
from agcon.runtimes.interface import Turn

Checkpoint = TypeVar("Checkpoint", bound=Frozen)


class Checkpointing(Generic[Checkpoint]):
    """The checkpoint of one run. A change goes on record together with what is reported next."""

    def __init__(self, turn: Turn, form: type[Checkpoint], *, sparse: bool = False) -> None:
        """A `sparse` one leaves defaults out of the record."""
        self.known = form.model_validate(turn.assignment.checkpoint or {})
        self._turn, self._sparse = turn, sparse

    def keep(self, **changes: object) -> None:
        if (known := self.known.model_copy(update=changes)) != self.known:
            self.known = known
            data = known.model_dump(mode="json", exclude_defaults=self._sparse)
            self._turn.report(Checkpointed(data=data))
