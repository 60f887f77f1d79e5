"""What agcon has to remember about an agent's pi session."""

from agcon.model.base import EntryId, Frozen
from agcon.model.values import Message
from agcon.runtimes.interface import Turn
from agcon.runtimes.transport.memory import Checkpointing


class Checkpoint(Frozen):
    """To adopt a session that started elsewhere, record `{"session_file": PATH}` and no more.

    A file outside the conversation's own folder is copied there on the next run, and is never
    written to. Calls that it leaves without a result are reported to the model as unknown.
    """

    session_file: str | None = None
    """pi's JSON Lines file, by its full path. It is set once pi has written to it."""
    unsent: tuple[str, ...] = ()
    """Messages that the host has delivered, and the session does not hold yet."""
    calls: dict[str, EntryId] | None = None
    """The entries of the latest reply's calls, by pi's ids. A call not among them never ran.

    It is None until agcon has watched a reply in this session.
    """


class Memory(Checkpointing[Checkpoint]):
    def __init__(self, turn: Turn) -> None:
        super().__init__(turn, Checkpoint)

    async def collect_mail(self) -> str:
        """Take the queued messages, and return all that pi has yet to be sent."""
        if messages := await self._turn.take_messages():
            self.keep(unsent=(*self.known.unsent, *map(_as_prompt, messages)))
        return "\n\n".join(self.known.unsent)


def _as_prompt(message: Message) -> str:
    """Only the operator may run pi's commands. A task from another agent is just words."""
    is_command = message.text.startswith("/") and message.origin != "operator"
    return f" {message.text}" if is_command else message.text
