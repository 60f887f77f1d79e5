"""One prompt in flight: pi's events go to the host, and its questions to the operator."""

import asyncio
import contextlib
from collections.abc import Coroutine, Iterable
from pathlib import Path
from typing import Any

from agcon.model import events as ev
from agcon.model.base import EntryId, JsonObject
from agcon.model.deadlines import within
from agcon.model.values import ToolCall
from agcon.runtimes.attachments import saver
from agcon.runtimes.interface import Approval, Turn
from agcon.runtimes.pi import dialogs, wire
from agcon.runtimes.pi.checkpoint import Memory
from agcon.runtimes.pi.connection import Connection
from agcon.runtimes.pi.spend import Spend
from agcon.runtimes.pi.translation import Output, Translation
from agcon.runtimes.progress import Progress, Text
from agcon.runtimes.ruling import Ruling
from agcon.runtimes.transport.jsonrpc import PeerGoneError, RpcError

ABORT_SECONDS = 5.0
RETRY_SECONDS = 15.0
"""pi's retries are over by then, so they cannot outwait a limit that lasts longer."""
_ALIVE_SECONDS = 0.2


class Prompt:
    def __init__(self, turn: Turn, connection: Connection, memory: Memory, spend: Spend) -> None:
        self._folder = Path(turn.assignment.output_dir)
        self.translation = Translation(connection.launch.cwd, saver(self._folder))
        self.settled = False
        """pi has come to rest, and could take another prompt."""
        self.handed_over: dict[EntryId, ToolCall] = {}
        self._turn, self._connection, self._memory, self._spend = turn, connection, memory, spend
        self._over, self._stopped = asyncio.Event(), asyncio.Event()
        self._progress = Progress(turn)
        self._closed = False
        self._tasks: set[asyncio.Task[Any]] = set()

    async def send(self, text: str) -> bool:
        """Return once pi rests or waits only for agcon's own tools. False if no turn began."""
        try:
            began = await self._begin(text)
            while began and not self._over.is_set():
                with contextlib.suppress(TimeoutError):
                    await within(self._over.wait(), _ALIVE_SECONDS)
                if not (self._over.is_set() or self._connection.child.alive):
                    raise PeerGoneError
            self.settled = self.settled or not began
            return began
        except PeerGoneError:
            self._pass_on(self.translation.not_run("pi ended while it waited for approval."))
            raise
        except asyncio.CancelledError:
            if self._turn.stopping:
                await self._stop()
            raise
        finally:
            self._withdraw()
            self._progress.flush()

    async def _begin(self, text: str) -> bool:
        accepted = await self._connection.command("prompt", message=text)
        if accepted["disposition"] != "handled":
            return True
        self._memory.keep(unsent=())  # An extension took it as a command, and may start a turn.
        return bool((await self._connection.command("get_state"))["isStreaming"]) or self.settled

    # What pi says

    def event(self, event: wire.Event | None) -> None:
        self._turn.pulse()
        if event is None:
            return
        if isinstance(event, wire.MessageStarted):
            self.translation.model_call = self._spend.call
        self._spend.hear(event)
        if isinstance(event, wire.Retrying) and self._is_futile_to_retry():
            self._connection.child.peer.notify("abort_retry", {})
        elif not (isinstance(event, wire.Compacted) and not event.result and self._spend.paused):
            self._pass_on(self.translation.event(event))
        if isinstance(event, wire.Settled):
            self.settled = True
            self._over.set()
        elif isinstance(event, wire.ToolFinished):
            self._end_if_only_ours_are_left()

    async def request(self, request: wire.Request) -> JsonObject | None:
        if not isinstance(request, wire.HandOver):
            return await self._unless_withdrawn(self._answer(request))
        call = self.translation.calls[request.id]
        self.handed_over[call.id] = call.describe()
        self._end_if_only_ours_are_left()
        await self._stopped.wait()  # Any answer would become the call's result.
        return None

    async def dialog(self, dialog: wire.Dialog) -> JsonObject | None:
        return await self._unless_withdrawn(dialogs.put_to_operator(self._turn, dialog))

    async def _answer(self, request: wire.Request) -> JsonObject:
        match request:
            case wire.MayRun():
                return await self._may_run(request)
            case wire.MayCallModel():
                return await self._may_call_model(request)
            case wire.Edited():
                self.translation.calls[request.id].expect(
                    request.change, self._connection.launch.cwd
                )
            case wire.Plain(kind="mail"):
                await self._steer()
        return {}

    async def _may_run(self, request: wire.MayRun) -> JsonObject:
        if request.origin == "agcon" and request.parent:
            return {"refusal": f"Call {request.name} directly, not from another tool."}
        call = self.translation.asked(request)
        self._turn.report(ev.ToolProposed(id=call.id, call=call.describe()))
        if not call.nested:
            self._memory.keep(calls=(self._memory.known.calls or {}) | {call.provider_id: call.id})
        verdict: JsonObject = {"allow": True}
        ruled = Ruling.within(self._turn.assignment).restrict(call.describe())
        if not call.owned and (ruled or not call.reads_inside(self._connection.launch.cwd)):
            diff = call.diff.patch if call.diff else None
            decision = await self._turn.ask(Approval(call=call.id, diff=diff or None))
            if decision.action == "deny":
                return {"refusal": decision.denial}
            if decision.arguments is not None:
                call.arguments = verdict["input"] = decision.arguments
        self._pass_on(self.translation.cleared(call))
        await self._turn.record()
        return verdict

    async def _may_call_model(self, request: wire.MayCallModel) -> JsonObject:
        self.translation.context_window = request.context_window
        if request.session and not request.compaction:  # pi may compact before it takes a prompt.
            self._connection.session = Path(request.session)
            self._memory.keep(session_file=request.session, unsent=(), calls={})
            await self._turn.record()
        return {"allow": await self._spend.allows(request)}

    async def _steer(self) -> None:
        """Messages stay in the host's queue until pi is about to call the model."""
        if text := await self._memory.collect_mail():
            await self._connection.command("prompt", message=text, streamingBehavior="steer")

    def _is_futile_to_retry(self) -> bool:
        failure = self._spend.failure
        return self._spend.paused or bool(failure and (failure.retry_after or 0) > RETRY_SECONDS)

    def _end_if_only_ours_are_left(self) -> None:
        waiting = self.translation.calls.values()
        if waiting and all(call.id in self.handed_over for call in waiting):
            self._over.set()

    # Ending

    async def _unless_withdrawn(self, work: Coroutine[Any, Any, JsonObject]) -> JsonObject | None:
        """If pi dies this task is cancelled, and the work goes on until `send` withdraws it."""
        if self._closed:
            work.close()
            return None
        self._tasks.add(task := asyncio.create_task(work))
        await asyncio.wait([task])
        self._tasks.discard(task)
        if task.cancelled() or isinstance(task.exception(), PeerGoneError):
            return None
        return task.result()

    def _withdraw(self) -> None:
        self._closed = True
        for task in self._tasks:
            task.cancel()

    async def _stop(self) -> None:
        self.translation.stopping = True
        self._pass_on(self.translation.not_run("The turn was stopped."))
        self._withdraw()
        self._stopped.set()
        with contextlib.suppress(TimeoutError, RpcError, PeerGoneError):
            # pi kills the command's process group, and replies after the turn's last event.
            await within(self._connection.command("abort"), ABORT_SECONDS)

    def _pass_on(self, outputs: Iterable[Output]) -> None:
        for output in outputs:
            match output:
                case Text(block, channel, text):
                    self._turn.write(block, channel, text, self.translation.model_call)
                case ev.ToolEnded(result=result) if result.output_file:
                    kept = _keep(Path(result.output_file), self._folder / f"{output.id}.out")
                    result = result.model_copy(update={"output_file": kept})
                    self._progress.report(output.model_copy(update={"result": result}))
                case _:
                    self._progress.report(output)


def _keep(output: Path, link: Path) -> str:
    """pi leaves long output among the system's temporary files, which do not last."""
    try:
        link.hardlink_to(output)
    except OSError:
        return str(output)
    return str(link)
