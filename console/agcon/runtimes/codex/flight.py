"""Driving a thread until it and its sub-agents are at rest: turns, steering, compaction, stop."""

import asyncio
import contextlib

from agcon.model import events as ev
from agcon.model.base import AgentId, EntryId
from agcon.model.deadlines import within
from agcon.model.entries import ToolEntry
from agcon.model.values import Message, ToolCall
from agcon.runtimes.codex import calls, failures
from agcon.runtimes.codex.checkpoint import Memory
from agcon.runtimes.codex.connection import Connection
from agcon.runtimes.codex.messages import as_input, asks_to_compact, sendable
from agcon.runtimes.codex.watch import Watch
from agcon.runtimes.interface import Completed, HandOff, Lost, Outcome, Paused, Turn
from agcon.runtimes.relay import Meter
from agcon.runtimes.transport.jsonrpc import INVALID_PARAMS, PeerGoneError, RpcError

STOP_SECONDS = 8.0
ROLLOUT_SECONDS = 5.0
ALIVE_SECONDS = 0.25
_UNCONFIRMED = "Codex did not confirm the stop. Its turn or a command may still be running."


class Flight:
    def __init__(
        self, turn: Turn, connection: Connection, memory: Memory, cwd: str, meter: Meter | None
    ) -> None:
        self._turn, self._connection, self._memory, self._meter = turn, connection, memory, meter
        self.watch = Watch(turn, connection, memory, cwd, meter)
        self._seen = self.watch.seen
        self._interrupted: set[str] = set()
        self._compacting = False
        self._owed = turn.assignment.reason != "start" or not memory.known.unsent
        """A turn is due even with no message: the work is to go on."""

    async def fly(self) -> Outcome:
        mail = asyncio.create_task(self._collect_mail())
        try:
            return await self._work()
        except asyncio.CancelledError:
            mail.cancel()
            if self._turn.stopping:
                await self._stop()
            raise
        finally:
            mail.cancel()
            self.watch.stop_asking(for_good=not self._connection.shared)
            self._connection.stop_listening()

    async def _work(self) -> Outcome:
        watch, seen, job = self.watch, self._seen, self._turn.assignment
        await self._take_up_last_turn()
        self._connection.listen(watch)
        if not seen.working:
            for waiting in job.open_calls:  # Its run ended before the host had heard of it.
                if waiting.id == self._memory.known.awaiting:
                    return await self._depart(waiting.id, waiting.call)
            if job.reason == "reattach" and seen.ending is None:
                return Lost(reason="The server lost the turn while the host was away.")
            await self._report_awaited()
            if self._is_due() and not await self._admitted():
                watch.landed.set()
                return Paused()
        await self._until_at_rest()
        await self._land()
        if watch.departure:
            return await self._depart(watch.departure.id, watch.departure.described)
        return self._outcome()

    async def _take_up_last_turn(self) -> None:
        known, opened, job = self._memory.known, self._connection.opened, self._turn.assignment
        assert opened
        latest, seen = opened.latest, self._seen
        self._connection.opened = opened.model_copy(update={"initial_turns_page": None})
        if latest is None:
            return
        if latest.status != "inProgress" and not (known.unfinished and latest.id != known.turn):
            return
        await self.watch.catch_up(latest)
        if seen.thread in seen.working:
            self._owed = False
            self._memory.keep(unfinished=True)
        elif latest.status == "completed" and job.reason != "start":
            self._owed = any(item.type == "contextCompaction" for item in latest.items[-1:])
        elif job.reason == "reattach" and latest.completed_at:
            self._owed = False
        else:
            self._past_the_turn(unfinished=False)
            seen.ending = None

    async def _report_awaited(self) -> None:
        """Codex was interrupted in the call, so its result goes as a message."""
        if (awaited := self._memory.known.awaiting) is None:
            return
        for entry in await self._turn.history():
            if entry.id == awaited and isinstance(entry, ToolEntry) and entry.result:
                text = (
                    f"Your {entry.call.name} call to {entry.call.title} was carried out while "
                    f"your turn was paused, and was not cancelled. Its result:\n\n"
                    f"{entry.result.output}"
                )
                self._memory.owe(Message(text=text, origin="note"), first=True)
        self._memory.keep(awaiting=None)

    async def _admitted(self) -> bool:
        """Without the relay, this is the one place at which a cap holds."""
        if (ledger := self._seen.ledger) is None:
            return True
        self.watch.pass_on(ledger.closed(self._seen.thread, None))
        if call := await self._turn.begin_model_call(self.watch.model):
            ledger.open_calls[self._seen.thread] = call
            self.watch.pass_on([])
        return call is not None

    async def _until_at_rest(self) -> None:
        watch, seen = self.watch, self._seen
        while True:
            watch.changed.clear()
            self._note_compaction()
            broke = seen.ending and seen.ending.status != "completed" and not self._paused
            if watch.departure or broke:
                await self._interrupt()
            elif seen.thread in seen.working:
                batch = sendable(self._memory.known.unsent, watch.sent)
                if batch and not self._compacting and not self._paused:
                    await watch.steer(seen.thread, batch)
            elif self._is_due():
                await self._begin_turn()
            if not (seen.working or watch.changed.is_set()):
                return
            await self._next_change()
            if not self._connection.shared:
                await watch.read_rollout()

    def _is_due(self) -> bool:
        ending = self._seen.ending
        if self._paused or (ending and ending.status != "completed"):
            return False
        return self._owed or bool(self._memory.known.unsent)

    async def _begin_turn(self) -> None:
        known, thread = self._memory.known, self._seen.thread
        batch = sendable(known.unsent, set())
        self._compacting = known.overflowed or bool(known.unsent and not batch)
        self._past_the_turn(unfinished=True)
        await self._turn.record()
        self._seen.working[thread] = None
        if self._compacting:
            await self._connection.request("thread/compact/start", threadId=thread)
        else:
            self._owed = False
            self.watch.sent.update(message.id for message in batch)
            try:
                await self._connection.request("turn/start", threadId=thread, **as_input(batch))
            except RpcError as error:
                if error.code == INVALID_PARAMS and batch:  # Too long: it would block all others.
                    self._memory.heard(batch[-1].id)
                raise

    def _past_the_turn(self, *, unfinished: bool) -> None:
        """The thread's last turn is dealt with, and no later run need look at it."""
        ending = self._seen.ending
        turn = ending.id if ending else self._memory.known.turn
        self._memory.keep(turn=turn, unfinished=unfinished)

    def _note_compaction(self) -> None:
        seen, unsent = self._seen, self._memory.known.unsent
        if self._compacting and seen.ending and seen.thread not in seen.working:
            self._compacting = False
            if seen.ending.status == "completed":
                asked = bool(unsent) and asks_to_compact(unsent[0])
                self._memory.keep(overflowed=False, unsent=unsent[asked:])

    async def _next_change(self) -> None:
        while not self.watch.changed.is_set():
            if not self._connection.alive:
                raise PeerGoneError
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(ALIVE_SECONDS):
                    await self.watch.changed.wait()

    async def _interrupt(self) -> None:
        for thread, turn in list(self._seen.working.items()):
            if turn and turn not in self._interrupted:
                self._interrupted.add(turn)
                with contextlib.suppress(RpcError):  # It has just ended.
                    await self._connection.request("turn/interrupt", threadId=thread, turnId=turn)

    async def _stop(self) -> None:
        """An interrupt alone leaves the running command alive."""
        watch, seen = self.watch, self._seen
        watch.calls.stopping = True
        watch.stop_asking(for_good=True)
        try:
            async with asyncio.timeout(STOP_SECONDS):
                while seen.working:
                    watch.changed.clear()
                    await self._interrupt()
                    if seen.working:
                        await self._next_change()
                for thread in seen.family & set(await self._connection.loaded_threads()):
                    await self._connection.request(
                        "thread/backgroundTerminals/clean", threadId=thread
                    )
        except (TimeoutError, RpcError, PeerGoneError):
            if self._connection.shared:
                self._turn.report(ev.Noted(text=_UNCONFIRMED, level="warning"))
            return
        with contextlib.suppress(TimeoutError, RpcError, PeerGoneError):
            await within(watch.read_rollout(stopped=True), ROLLOUT_SECONDS)
        watch.pass_on(watch.calls.leave())
        # A stopped wish to compact must not come back with the next message.
        unsent = tuple(m for m in self._memory.known.unsent if not asks_to_compact(m))
        self._memory.keep(unsent=unsent)
        self._past_the_turn(unfinished=False)
        self._connection.has_commands = False
        watch.landed.set()

    async def _land(self) -> None:
        watch = self.watch
        if self._meter:
            await self._meter.settled()
        await watch.read_rollout()
        running = False
        for thread in self._seen.family & set(await self._connection.loaded_threads()):
            listed = await self._connection.request(
                "thread/backgroundTerminals/list", threadId=thread
            )
            running = running or bool(isinstance(listed, dict) and listed.get("data"))
        self._connection.has_commands = running
        watch.pass_on(watch.calls.leave())
        if ledger := self._seen.ledger:
            watch.pass_on([e for one in list(ledger.open_calls) for e in ledger.closed(one, None)])
        watch.landed.set()

    def _outcome(self) -> Outcome:
        """With no `await` from here on, the turn is either unfinished or concluded."""
        seen, agent = self._seen, self._turn.assignment.agent.id
        self._past_the_turn(unfinished=False)
        if self._paused:
            if cut := ", ".join(seen.failed_agents):
                text = (
                    f"The operator paused all work, which is why these sub-agents failed: {cut}. "
                    "It can go on now: send them input if you still need them."
                )
                self._memory.owe(Message(text=text, origin="note"))
            return Paused()
        for thread, error in seen.failed_agents.items():
            text = f"{calls.sub_agent(thread)} failed: {failures.words_of(error)}"
            self._turn.report(ev.Noted(text=text, level="warning"))
        assert seen.ending
        if seen.ending.status == "completed":
            return Completed(answer=seen.answer or None)
        failed = failures.of_turn(agent, seen.ending, self._meter.failure if self._meter else None)
        if failed.cause == "context_full":
            self._memory.keep(overflowed=True)
        return failed

    async def _depart(self, entry: EntryId, call: ToolCall) -> Outcome:
        self._past_the_turn(unfinished=False)
        self.watch.landed.set()
        target = AgentId(str(call.arguments["target"]))
        if call.name == "handoff":
            return HandOff(target=target, note=str(call.arguments.get("note") or ""), call=entry)
        await self._turn.delegate(entry, target, str(call.arguments["task"]))
        return Paused()

    @property
    def _paused(self) -> bool:
        return bool(self._meter and self._meter.paused)

    async def _collect_mail(self) -> None:
        while True:
            self._memory.owe(*await self._turn.take_messages(wait=True))
            self.watch.changed.set()
