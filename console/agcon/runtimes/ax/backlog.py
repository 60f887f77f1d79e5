"""Catching up with a conversation from AX's log: after a cut, and after another client."""

import asyncio
from collections.abc import Callable

from agcon.model import events as ev
from agcon.runtimes.ax.checkpoint import Checkpoint
from agcon.runtimes.ax.log import EventLog, LogError, Row
from agcon.runtimes.ax.scribe import Scribe
from agcon.runtimes.interface import Turn
from agcon.runtimes.transport.memory import Checkpointing


class Backlog:
    def __init__(
        self,
        turn: Turn,
        log: EventLog | None,
        memory: Checkpointing[Checkpoint],
        scribe: Scribe,
        arrived: Callable[[], None],
    ) -> None:
        """`arrived` is called on meeting the input that was in doubt."""
        self._turn, self._log, self._memory = turn, log, memory
        self._scribe, self._arrived = scribe, arrived

    async def catch_up(self, before: int | None = None) -> bool:
        """Record the rows that are new. False if there is no log that has this conversation."""
        if not (self._log and (conversation := self._memory.known.conversation)):
            return False
        try:
            if not await asyncio.to_thread(self._log.page, conversation, 0, 1):
                if self._memory.known.step:
                    self._complain(f"{self._log.path} does not have this conversation.")
                return False
            while rows := await asyncio.to_thread(
                self._log.page, conversation, self._memory.known.step
            ):
                for row in rows:
                    if before and row.number >= before:
                        return True
                    self._take(row)
        except LogError as error:
            self._complain(str(error))
            return False
        return True

    def _take(self, row: Row) -> None:
        step, known = row.step(), self._memory.known
        if step is None:
            self._scribe.warn(f"Step {row.number} in AX's log is damaged, and is left out.")
        elif known.in_doubt and step.is_input("".join(known.unsent[-1:])):
            self._arrived()
        else:
            self._scribe.take(step)
        # Input that the log does not have yet may still be on its way.
        pending = self._memory.known.in_doubt or not (step and step.completes)
        self._memory.keep(step=row.number, pending=pending)
        if step and step.harness_id:
            self._memory.keep(harness=step.harness_id)

    def _complain(self, problem: str) -> None:
        text = f"{problem} Without it, agcon sees only what AX streams to it. Check event_log."
        self._turn.report(ev.Noted(text=text, level="warning", once=True))
