"""What a conversation keeps of its place on an A2A server."""

from typing import Self

from agcon.model.base import EntryId, Frozen, JsonObject
from agcon.runtimes.a2a import wire
from agcon.runtimes.a2a.link import Link


class Letter(Frozen):
    """A message that the server is not known to have."""

    id: str
    text: str
    in_doubt: bool = False
    """It went out, and may have arrived."""


class Pause(Frozen):
    """One wait of a task's. A server goes on showing it for a moment after it is answered."""

    message: str | None
    at: str | None

    @classmethod
    def of(cls, status: wire.Status) -> Self:
        return cls(message=status.message and status.message.message_id, at=status.timestamp)

    def is_shown_by(self, status: wire.Status) -> bool:
        if not status.waits:
            return False
        if status.message:
            return status.message.message_id == self.message and (
                bool(self.message) or status.timestamp == self.at
            )
        return status.timestamp == self.at


class Checkpoint(Frozen):
    folder: str | None = None
    """On the host, with the files that the agent has sent."""
    context: str | None = None
    task: str | None = None
    is_open: bool = False
    """The end of that task has not been seen."""
    letter: Letter | None = None
    question: EntryId | None = None
    """The call whose result is the operator's reply to `pause`."""
    pause: Pause | None = None
    answered: bool = False
    """The server has the reply to `pause`."""
    prompt: EntryId | None = None
    """The inferred model call that is open."""

    @property
    def data(self) -> JsonObject:
        return self.model_dump(mode="json", exclude_defaults=True)

    @property
    def may_be_running(self) -> bool:
        return self.is_open or bool(self.letter and self.letter.in_doubt)

    async def open_task(self, link: Link) -> wire.Task | None:
        """As it stands now. It may have begun with a message that got no reply."""
        if self.is_open and self.task:
            return await link.get(self.task)
        if self.letter and self.letter.in_doubt:
            listed = await link.task_with(self.letter.id, self.context)
            return listed and await link.get(listed.id)
        return None
