"""A run's ear at the app server: frames go to the host, and requests to the operator."""

import asyncio
import contextlib
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from agcon.model import events as ev
from agcon.model.base import EntryId, JsonObject
from agcon.model.entries import TextEntry, ToolEntry
from agcon.model.errors import suggest
from agcon.model.values import Message, ToolResult
from agcon.model.world import describe_world
from agcon.runtimes.arguments import as_arguments
from agcon.runtimes.attachments import saver
from agcon.runtimes.codex import calls, threads, wire
from agcon.runtimes.codex.calls import Call
from agcon.runtimes.codex.checkpoint import Memory
from agcon.runtimes.codex.connection import Connection
from agcon.runtimes.codex.ledger import Ledger
from agcon.runtimes.codex.messages import as_input, sendable
from agcon.runtimes.codex.open_calls import OpenCalls
from agcon.runtimes.codex.questions import Questions, WithdrawnError
from agcon.runtimes.codex.rollout import Rollout, Tail
from agcon.runtimes.codex.translation import Heard, Output, Translation
from agcon.runtimes.interface import Turn
from agcon.runtimes.moves import MOVES
from agcon.runtimes.progress import Progress, Text
from agcon.runtimes.relay import Meter
from agcon.runtimes.tools.lending import Loans
from agcon.runtimes.transport.jsonrpc import INVALID_PARAMS, RpcError

_TOO_LONG = (
    "The server's file of this thread is too large to fetch. Changes to its world state, and "
    "commands that its sandbox stops, no longer show."
)


class Watch:
    def __init__(
        self, turn: Turn, connection: Connection, memory: Memory, cwd: str, meter: Meter | None
    ) -> None:
        opened, known = connection.opened, memory.known
        assert opened
        self._turn, self._connection, self._memory, self._meter = turn, connection, memory, meter
        provider = "openai" if opened.model_provider == "openai" else "openai-compatible"
        self.model = f"{provider}:{opened.model}"
        held = known.model_calls if turn.assignment.reason == "reattach" else {}
        self.calls = OpenCalls(
            opened.thread.id,
            cwd,
            saver(Path(turn.assignment.output_dir)),
            asks=opened.approval_policy != "never",
            process=connection.command,
            model_call=self._model_call,
            lent=(spec.name for spec in turn.assignment.tools),
        )
        ledger = None if meter else Ledger(self.model, known.totals, held)
        self.seen = Translation(opened.thread.id, self.calls, ledger, shared=connection.shared)
        self.changed = asyncio.Event()
        self.landed = asyncio.Event()
        """Set once no thread works any more, when an answer can no longer set anything off."""
        self.departure: Call | None = None
        """A `handoff` or `delegate` call, which the turn has to end for."""
        self.sent: set[EntryId] = set()
        """Messages that the turn in progress has been given."""
        self._questions = Questions(turn, self.calls, self.pass_on, self._tell)
        self._progress = Progress(turn)
        self._loans = Loans(turn)
        self._rollout = Rollout(opened, known.world)
        path = None if known.long_rollout else opened.thread.path
        self._tail = Tail(connection, path, from_start=known.world is None)
        self._reading = asyncio.Lock()

    def notified(self, method: str, params: Any) -> None:
        seen = self.seen
        self.pass_on(seen.notification(method, params))
        thread = params.get("threadId") if isinstance(params, dict) else None
        if not isinstance(thread, str) or thread not in seen.family:
            return
        self._turn.pulse()
        match method, params:
            case "turn/completed", _ if thread not in seen.working:
                self._not_run(self._questions.withdraw_those_of(thread))
                if thread == seen.thread:
                    self.sent.clear()
            case "thread/status/changed", {"status": {"type": "active", "activeFlags": []}}:
                if self._connection.shared:  # Another client has answered.
                    self._questions.withdraw_those_of(thread)
        if method.startswith(("turn/", "thread/")):
            self.changed.set()

    async def requested(self, method: str, params: Any) -> JsonObject:
        try:
            request = wire.Request.model_validate(params)
        except ValidationError:
            raise RpcError(INVALID_PARAMS, "Invalid params") from None
        if not self.seen.is_ours(request.thread_id):
            await asyncio.Event().wait()  # Any reply of ours would settle it for its own client.
        with contextlib.suppress(WithdrawnError):
            if method != "item/tool/call":
                return await self._questions.answer(method, request)
            if request.tool in self.calls.lent:
                return await self._lend(request)
            if fault := self._depart(request):
                return {"success": False, "contentItems": [{"type": "inputText", "text": fault}]}
        await self.landed.wait()
        raise RpcError(INVALID_PARAMS, "The request was withdrawn.")

    def pass_on(self, outputs: Iterable[Output]) -> None:
        for output in outputs:
            match output:
                case Text(block, channel, text):
                    self._turn.write(block, channel, text, self._model_call())
                case Heard(message):
                    self._memory.heard(message)
                case ev.ToolEnded():
                    self._questions.withdraw(output.id)
                    self._progress.report(output)
                case _:
                    self._progress.report(output)
        if ledger := self.seen.ledger:  # With no `await` between, spend and total are one commit.
            self._memory.keep(totals=dict(ledger.totals), model_calls=dict(ledger.open_calls))

    async def catch_up(self, latest: wire.Turn) -> None:
        """Record what a turn did while nobody listened, and join it if it is still going."""
        job, connection, seen = self._turn.assignment, self._connection, self.seen
        ours = [entry for entry in await self._turn.history() if entry.agent == job.agent.id]
        on_record = (e.call.provider_id or "" for e in ours if isinstance(e, ToolEntry))
        self.calls.recall(on_record, job.open_calls)
        for waiting in job.open_calls:
            if waiting.id == self._memory.known.awaiting and latest.status != "inProgress":
                self.calls.leave_to_host(waiting.id)
        shown = None
        if connection.shared:
            recent = [e for e in ours if isinstance(e, TextEntry) and e.execution == job.execution]
            shown = Counter(entry.text.strip() for entry in recent)
        self.pass_on(seen.catch_up(seen.thread, latest, shown))
        if connection.shared:
            for child in (seen.family - {seen.thread}) & set(await connection.loaded_threads()):
                if turn := (await threads.join(connection, child)).latest:
                    self.pass_on(seen.catch_up(child, turn, None))
            await self.read_rollout()
            if seen.ledger:
                self.pass_on(seen.ledger.caught_up(seen.thread, self._rollout.usage))

    async def read_rollout(self, *, stopped: bool = False) -> None:
        async with self._reading:
            data = await self._tail.read()
            await self._connection.loaded_threads()  # Now each item in `data` has been announced.
            found = [*self._rollout.feed(data, self.seen.turns)]
            found += self._rollout.cut_short() if stopped else ()
            for call, command, result in found:
                if not self.calls.knows(call):
                    described = calls.call(calls.COMMAND, {"command": command}, command)
                    made, events = self.calls.propose(self.seen.thread, call, described)
                    self.pass_on([*events, *self.calls.end(made, result)])
        if (world := self._rollout.world) and world != self._memory.known.world:
            text = describe_world(world, self._memory.known.world)
            self._turn.report(ev.WorldShown(world=world, text=text))
            self._memory.keep(world=world)
        if self._tail.too_long:
            self._turn.report(ev.Noted(text=_TOO_LONG, level="warning", once=True))
            self._memory.keep(long_rollout=True)

    async def steer(self, thread: str, messages: list[Message]) -> None:
        """If the turn ends first they stay unsent, and start the next."""
        if not (turn := self.seen.working.get(thread)):
            return
        self.sent.update(message.id for message in messages)
        await self._turn.record()
        with contextlib.suppress(RpcError):
            await self._connection.request(
                "turn/steer", threadId=thread, expectedTurnId=turn, **as_input(messages)
            )

    def stop_asking(self, *, for_good: bool) -> None:
        """Unless it is `for_good`, the server still holds the questions, and will ask again."""
        withdrawn = self._questions.close()
        self._loans.close()
        self._progress.flush()
        if for_good:
            self._not_run(withdrawn)

    def _not_run(self, withdrawn: Iterable[Call]) -> None:
        result = ToolResult(outcome="cancelled", output="Not run. Its turn ended while it waited.")
        for call in withdrawn:
            self.pass_on(self.calls.end(call, result))

    def _model_call(self) -> EntryId | None:
        return self._meter.call if self._meter else None

    async def _tell(self, thread: str, text: str) -> None:
        batch = [Message(text=text, origin="note")]
        if thread == self.seen.thread:
            self._memory.owe(*batch)
            batch = sendable(self._memory.known.unsent, self.sent)
        if batch:
            await self.steer(thread, batch)

    async def _lend(self, request: wire.Request) -> JsonObject:
        given = as_arguments(request.arguments)
        result = await self._loans.lend(request.tool, given, request.call_id, self._model_call())
        if result is None:
            raise WithdrawnError
        text: JsonObject = {"type": "inputText", "text": result.output or "(no output)"}
        return {"success": result.outcome == "ok", "contentItems": [text]}

    def _depart(self, request: wire.Request) -> str | None:
        """None if the call stands. Otherwise what the model is told."""
        targets = [target.id for target in self._turn.assignment.targets]
        given = as_arguments(request.arguments)
        call = self.calls.find(request.thread_id, request.call_id)
        if request.tool not in MOVES or request.thread_id != self.seen.thread or call is None:
            return f"The tool {request.tool} is not available."
        if (target := given.get("target")) not in targets:
            return f"There is no target '{target}'. {suggest(str(target), targets)}"
        if request.tool == "delegate" and not given.get("task"):
            return "Give the task."
        if self.departure is None:
            self.departure, call.settled = call, True
            self._memory.keep(awaiting=call.id)
            self.changed.set()
        return None
