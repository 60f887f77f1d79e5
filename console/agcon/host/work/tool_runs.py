"""The calls to resolved tools in one run. The host runs them, so they outlast a runtime's death."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from agcon.host.recording.journal import Live
from agcon.host.work import loose_ends
from agcon.model import events as ev
from agcon.model.base import EntryId
from agcon.model.errors import AgconError
from agcon.model.execution import OpenCall
from agcon.model.text import excerpt
from agcon.model.values import ToolCall, ToolResult
from agcon.runtimes.interface import Approval, Lost, Outcome
from agcon.runtimes.secrets import known
from agcon.runtimes.tools.faults import UnansweredError
from agcon.runtimes.tools.lending import needs_approval
from agcon.runtimes.tools.toolbox import Toolbox

if TYPE_CHECKING:
    from agcon.host.work.turn import HostTurn

CANCEL_SECONDS = 5.0
NOTED_ARGUMENT_CHARACTERS = 1_000


class ToolRuns:
    def __init__(self, live: Live, turn: "HostTurn", toolbox: Toolbox) -> None:
        self._live, self._turn, self._toolbox = live, turn, toolbox
        self._tasks: dict[EntryId, asyncio.Task[ToolResult | None]] = {}
        self._lost: Lost | None = None
        self._cutoff: asyncio.Timeout | None = None

    async def around(self, work: Callable[[], Awaitable[Outcome]]) -> Outcome:
        """Do the runtime's work, and cut it short if a call's outcome turns out to be unknown."""
        try:
            try:
                async with asyncio.timeout(None) as self._cutoff:
                    await self._catch_up()
                    outcome = await work()
            except TimeoutError:
                if self._lost is None:
                    raise
            finally:
                self._cutoff = None
            if self._tasks:
                await asyncio.wait(self._tasks.values())
            return self._lost or outcome
        finally:
            if busy := [task for task in self._tasks.values() if task.cancel()]:
                await asyncio.wait(busy, timeout=CANCEL_SECONDS)

    async def run(self, call: EntryId) -> ToolResult:
        waiting = self._live.state.turn.calls.get(call)
        if waiting is None or call in self._tasks:
            raise AgconError("This call has been run already.")
        if (spec := self._toolbox.specs.get(waiting.call.name)) is None:
            raise AgconError(f"There is no tool '{waiting.call.name}'.")
        if not waiting.cleared and needs_approval(self._turn.assignment, spec, waiting.call):
            raise AgconError(f"{spec.name} was not run. It has not been approved.")
        asked = waiting.call
        task = self._tasks[call] = asyncio.create_task(self._carry_out(call, asked))
        try:
            result = await asyncio.shield(task)
        except asyncio.CancelledError:
            if asked.lent:
                task.add_done_callback(lambda _: self._tell_late(asked, task))
            raise
        # With no result, the agent must hear nothing that it could act on. Its run is ending.
        return result or await asyncio.Future[ToolResult]()

    async def _carry_out(self, call: EntryId, asked: ToolCall) -> ToolResult | None:
        try:
            if self._lost:
                return None
            result = await self._toolbox.run(self._turn, call, asked.name, asked.arguments)
        except UnansweredError as error:
            self._lose(f"{asked.name} gave no result: {str(error).rstrip('.')}.")
        except Exception as error:
            self._lose(f"{asked.name} broke off: {type(error).__name__}: {error}.")
        else:
            del self._tasks[call]
            return result
        return None

    def _lose(self, why: str) -> None:
        if self._lost is None:
            self._lost = Lost(reason=known.mask().text(why))
            if self._cutoff:
                self._turn.stopping = True
                self._cutoff.reschedule(0)

    async def _catch_up(self) -> None:
        """Lent calls that an earlier run left open. Their agent no longer waits for them."""
        for call in [call for call in self._live.state.open_calls if call.call.lent]:
            if result := await self._again(call):
                self._tell(call.call, result)

    async def _again(self, call: OpenCall) -> ToolResult | None:
        spec = self._toolbox.specs.get(call.call.name)
        if spec and call.started_at and (call.cleared or spec.read_only):
            if not call.cleared and needs_approval(self._turn.assignment, spec, call.call):
                decision = await self._turn.ask(Approval(call=call.id))
                if decision.action == "deny":  # The host has recorded that.
                    return ToolResult(outcome="denied", output=decision.text or "Not run again.")
            return await self.run(call.id)
        why = "It was interrupted" if spec else "The agent no longer has this tool"
        ending = "is not run again" if call.started_at else "was not run"
        result = ToolResult(outcome="cancelled", output=f"{why}, and it {ending}.")
        await self._turn.record(ev.ToolEnded(id=call.id, result=result))
        return result

    def _tell_late(self, call: ToolCall, task: asyncio.Task[ToolResult | None]) -> None:
        if not task.cancelled() and (result := task.result()):
            self._tell(call, result)

    def _tell(self, call: ToolCall, result: ToolResult) -> None:
        given = excerpt(json.dumps(call.arguments, ensure_ascii=False), NOTED_ARGUMENT_CHARACTERS)
        text = (
            f"Whatever you were told before, your call {call.name} {given} has now ended "
            f"({result.outcome}). Its result:\n\n{result.output}"
        )
        self._live.commit(loose_ends.note(text))
        self._turn.message_queued()
