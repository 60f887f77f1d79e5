"""What the binary is still to be told. A message counts as heard once it has echoed it."""

from collections import deque
from collections.abc import Sequence

from agcon.model import events as ev
from agcon.model.base import EntryId, Frozen
from agcon.model.brief import before_messages, write_brief
from agcon.model.entries import Entry, ToolEntry
from agcon.runtimes import lost_session
from agcon.runtimes.guest import briefing
from agcon.runtimes.interface import Turn
from agcon.runtimes.transport.memory import Checkpointing


class Checkpoint(Frozen):
    heard: EntryId | None = None
    awaited: tuple[EntryId, ...] = ()
    """Calls to `handoff` and `delegate`, whose results come when the binary is not running."""


class Mail:
    def __init__(self, turn: Turn) -> None:
        self._turn = turn
        self._memory = Checkpointing(turn, Checkpoint)
        self._sent: deque[tuple[EntryId | None, tuple[EntryId, ...]]] = deque()

    async def opening(self, *, has_session: bool) -> str:
        """With nothing to say it is empty, on which the binary goes on where it stopped."""
        await self._turn.take_messages()
        job, history = self._turn.assignment, await self._turn.history()
        messages = briefing.unheard(job, history, self._memory.known.heard)
        parts = [*_results(history, self._memory.known.awaited), *(one.text for one in messages)]
        if self._memory.known.heard and not has_session:
            words = f"The session of {job.agent.id} is gone. It starts a new one, with a brief."
            self._turn.report(ev.Noted(text=words, level="warning"))
            brief = write_brief(before_messages(history, [one.text for one in messages]))
            parts.insert(0, lost_session.introduced(brief))
        self._sent.append((messages[-1].id if messages else None, self._memory.known.awaited))
        return "\n\n".join(parts)

    async def more(self, note: str | None = None) -> str | None:
        """Steering, after a note of ours, if there is either."""
        messages = await self._turn.take_messages()
        if not (messages or note):
            return None
        self._sent.append((messages[-1].id if messages else None, ()))
        return "\n\n".join(filter(None, [note, *(one.text for one in messages)]))

    def echoed(self) -> None:
        if self._sent:
            heard, told = self._sent.popleft()
            awaited = tuple(call for call in self._memory.known.awaited if call not in told)
            self._memory.keep(heard=heard or self._memory.known.heard, awaited=awaited)

    def expect(self, call: EntryId) -> None:
        self._memory.keep(awaited=(*self._memory.known.awaited, call))


def _results(history: Sequence[Entry], calls: Sequence[EntryId]) -> list[str]:
    return [
        f"The result of your {entry.call.name} call to {entry.call.title}: {entry.result.output}"
        for entry in history
        if entry.id in calls and isinstance(entry, ToolEntry) and entry.result
    ]
