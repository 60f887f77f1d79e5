"""One prompt in flight: its updates go to the host, and its questions to the operator."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path

from agcon.model import events as ev
from agcon.model.base import EntryId, JsonObject
from agcon.model.inbox import Decision
from agcon.model.text import one_line
from agcon.model.values import ToolResult
from agcon.runtimes.acp import wire
from agcon.runtimes.acp.calls import Call
from agcon.runtimes.acp.connection import Connection
from agcon.runtimes.acp.translation import Output, Translation
from agcon.runtimes.asking import Asking
from agcon.runtimes.attachments import saver
from agcon.runtimes.interface import Approval, Turn
from agcon.runtimes.progress import Progress, Text
from agcon.runtimes.tools.lending import Loans

CANCEL_SECONDS = 5.0


class Prompt:
    def __init__(
        self, turn: Turn, connection: Connection, model_call: EntryId, on_heard: Callable[[], None]
    ) -> None:
        self.translation = Translation(
            model_call,
            connection.launch.cwd,
            saver(Path(turn.assignment.output_dir)),
            connection.new_command,
            lent=[spec.name for spec in turn.assignment.tools],
        )
        self.reply: wire.PromptReply | None = None
        self.denied = False
        self.objections: list[str] = []
        """The operator's reasons for denials. ACP has no place for them in the answer."""
        self._turn, self._connection, self._model_call = turn, connection, model_call
        self._on_heard: Callable[[], None] | None = on_heard
        self._asking = Asking[Call](turn)
        self._one_at_a_time: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._progress = Progress(turn)
        self._loans = Loans(turn)

    async def send(self, text: str) -> wire.PromptReply:
        self._connection.listener = self
        self._connection.endpoint.lend = self._lend
        replying = asyncio.create_task(self._connection.prompt(text))
        try:
            self.reply = await asyncio.shield(replying)
        except asyncio.CancelledError:
            if self._turn.stopping:
                await self._stop(replying)
            raise
        finally:
            self._connection.listener = self._connection.endpoint.lend = None
            self._withdraw_questions()
            self._progress.flush()
            replying.cancel()
        return self.reply

    def update(self, update: object) -> None:
        self._turn.pulse()
        self._pass_on(self.translation.update(update))

    async def permission(self, request: wire.PermissionRequest) -> wire.Option | None:
        async with self._one_at_a_time[request.tool_call.tool_call_id]:
            if self._asking.closed:
                return None
            once = request.option("allow_once")
            if once and self.translation.is_lent(request.tool_call):
                return once  # The host asks about the call itself, when it arrives.
            call, outputs = self.translation.asked(request)
            self._pass_on(outputs)
            # The agent's own "always" is wider than agcon's, and may outlast the conversation.
            allow = request.option("allow_once") or self._only_for_good(request)
            if allow is None:
                self._not_run(call, "The agent offered no way to allow it.")
                return request.option("reject_once")
            if (decision := await self._ask(call)) is None:
                return None
            if decision.action != "deny":
                self._pass_on(self.translation.allowed(call))
                await self._turn.record()
                return allow
            self._deny(call, decision)
            return request.option("reject_once")

    async def _lend(self, name: str, arguments: JsonObject) -> ToolResult | None:
        self.translation.lent(name)
        self._pass_on([])
        result = await self._loans.lend(name, arguments, model_call=self._model_call)
        self.denied = self.denied or (result is not None and result.outcome == "denied")
        return result

    async def _ask(self, call: Call) -> Decision | None:
        """None if the question is withdrawn first."""
        diff = "".join(diff.patch for diff in call.diffs()) or None
        return await self._asking.ask(call.id, call, Approval(call=call.id, diff=diff))

    def _only_for_good(self, request: wire.PermissionRequest) -> wire.Option | None:
        if option := request.option("allow_always"):
            text = f"The agent cannot allow this call only once. Allowing it means: {option.name}"
            self._turn.report(ev.Noted(text=one_line(text, 300), level="warning"))
        return option

    def _deny(self, call: Call, decision: Decision) -> None:
        self.translation.refused(call)
        self.denied = True
        if decision.text:
            what = f"{call.describe().name} {call.describe().title}".strip()
            self.objections.append(f"The operator denied your call ({what}): {decision.text}")

    def _not_run(self, call: Call, why: str) -> None:
        self.translation.refused(call)
        result = ToolResult(outcome="cancelled", output=f"Not run. {why}")
        self._turn.report(ev.ToolEnded(id=call.id, result=result))

    def _withdraw_questions(self) -> None:
        self._loans.close()
        for call in self._asking.close():
            self._not_run(call, "The turn ended while it waited for approval.")

    async def _stop(self, replying: asyncio.Task[wire.PromptReply]) -> None:
        self.translation.stopping = True
        self._connection.cancel()
        self._withdraw_questions()
        await asyncio.wait([replying], timeout=CANCEL_SECONDS)
        if replying.done() and not replying.exception():
            self.reply = replying.result()

    def _pass_on(self, outputs: Iterable[Output]) -> None:
        if self._on_heard and self.translation.has_content:
            self._on_heard()
            self._on_heard = None
        for output in outputs:
            match output:
                case Text(block, channel, text):
                    self._turn.write(block, channel, text, self._model_call)
                case ev.ToolEnded():
                    self._asking.withdraw(output.id)  # The agent may not have waited for it.
                    self._progress.report(output)
                case _:
                    self._progress.report(output)
