"""Questions that a running program waits on, and that it may take back or outlive."""

import asyncio
from collections.abc import Callable
from typing import Generic, TypeVar

from agcon.model.base import EntryId
from agcon.model.inbox import Decision
from agcon.runtimes.interface import Ask, Turn

Subject = TypeVar("Subject")


class Asking(Generic[Subject]):
    """Each is about one call, and its subject is whatever the adapter knows that call by."""

    def __init__(self, turn: Turn) -> None:
        self.closed = False
        self._turn = turn
        self._open: dict[EntryId, tuple[Subject, asyncio.Task[Decision]]] = {}

    def __contains__(self, call: EntryId) -> bool:
        return call in self._open

    async def ask(self, call: EntryId, subject: Subject, question: Ask) -> Decision | None:
        """None if it is withdrawn first, even if the answer had just come."""
        if self.closed:
            return None
        asking = asyncio.create_task(self._turn.ask(question))
        self._open[call] = subject, asking
        # If the program dies this task is cancelled, and `close` withdraws what stays listed.
        await asyncio.wait([asking])
        still_open = self._open.pop(call, None)
        return asking.result() if still_open and not asking.cancelled() else None

    def withdraw(self, call: EntryId) -> None:
        if call in self._open:
            self._open.pop(call)[1].cancel()

    def withdraw_those(self, wanted: Callable[[Subject], bool]) -> list[Subject]:
        gone = {call: subject for call, (subject, _) in self._open.items() if wanted(subject)}
        for call in gone:
            self.withdraw(call)
        return list(gone.values())

    def close(self) -> list[Subject]:
        """Withdraw all, and ask no more."""
        self.closed = True
        return self.withdraw_those(lambda _: True)
