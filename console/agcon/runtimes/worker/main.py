"""The worker process: `python -m agcon.runtimes.worker.main MODULE:ENGINE [PACKAGE...]`."""

import asyncio
import os
import pkgutil
import sys
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Protocol

from agcon.model.agents import Agent
from agcon.model.base import AgentId, EntryId, Environment
from agcon.model.entries import Entry
from agcon.model.events import RuntimeEvent
from agcon.model.inbox import Decision
from agcon.model.interpreter import mend_compile
from agcon.model.loading import loading
from agcon.model.values import Channel, Message, ToolResult
from agcon.runtimes.interface import Ask, Assignment, Outcome, Turn
from agcon.runtimes.secrets import known
from agcon.runtimes.transport.jsonrpc import LINE_BYTES, Peer
from agcon.runtimes.worker import indexes, wire

PULSE_SECONDS = 0.25
THREADS = 64
"""Python's default follows the cores, so a few slow searches would hold up every conversation."""


class Engine(Protocol):
    async def run(self, turn: Turn) -> Outcome: ...

    async def warm(self, agent: Agent, environment: Environment) -> None: ...


class RemoteTurn:
    """A `Turn` whose host is at the other end of the pipe."""

    def __init__(self, peer: Peer, run: int, assignment: Assignment) -> None:
        self.assignment = assignment
        self.stopping = False
        self._peer, self._run = peer, run
        self._pulsed_at = 0.0

    async def record(self, *events: RuntimeEvent) -> None:
        await self._query(wire.Record(events=events))

    def report(self, *events: RuntimeEvent) -> None:
        self._note(wire.Report(events=events))

    def write(
        self, block: EntryId, channel: Channel, text: str, model_call: EntryId | None = None
    ) -> None:
        self._note(wire.Write(block=block, channel=channel, text=text, model_call=model_call))

    def moved_to(self, member: AgentId) -> None:
        self._note(wire.Moved(member=member))

    def pulse(self) -> None:
        if time.monotonic() - self._pulsed_at > PULSE_SECONDS:
            self._pulsed_at = time.monotonic()
            self._note(wire.Pulse())

    async def history(self) -> Sequence[Entry]:
        return (await self._query(wire.History())).history

    async def take_messages(self, *, wait: bool = False) -> Sequence[Message]:
        return (await self._query(wire.TakeMessages(wait=wait))).messages

    async def begin_model_call(self, model: str, *, inferred: bool = False) -> EntryId | None:
        return (await self._query(wire.BeginModelCall(model=model, inferred=inferred))).model_call

    async def may_spend(self, model: str) -> bool:
        return (await self._query(wire.MaySpend(model=model))).allowed

    async def ask(self, question: Ask) -> Decision:
        decision = (await self._query(wire.Consult(question=question, hold=True))).decision
        assert decision
        return decision

    async def post(self, question: Ask) -> Decision | None:
        return (await self._query(wire.Consult(question=question, hold=False))).decision

    async def run_tool(self, call: EntryId) -> ToolResult:
        result = (await self._query(wire.RunTool(call=call))).result
        assert result
        return result

    async def delegate(self, call: EntryId, target: AgentId, task: str) -> None:
        await self._query(wire.Delegate(call=call, target=target, task=task))

    def _note(self, message: wire.Note) -> None:
        self._peer.notify("turn", self._callback(message))

    async def _query(self, message: wire.Query) -> wire.Answer:
        return wire.Answer.model_validate(await self._peer.request("turn", self._callback(message)))

    def _callback(self, message: wire.Note | wire.Query) -> dict[str, Any]:
        return {"run": self._run, "message": message.model_dump(mode="json")}


class Worker:
    def __init__(
        self, engine: Engine, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        self.peer = Peer(reader, writer, self._answer, self._hear)
        self._engine = engine
        self._runs: dict[int, tuple[RemoteTurn, asyncio.Task[Outcome]]] = {}

    async def _answer(self, method: str, params: Any) -> Any:
        if method == "warm":
            return await self._engine.warm(Agent.model_validate(params["agent"]), params["env"])
        known.learn(params["mask"])
        turn = RemoteTurn(self.peer, params["run"], Assignment.model_validate(params["assignment"]))
        task = asyncio.create_task(self._engine.run(turn))
        self._runs[params["run"]] = turn, task
        try:
            await asyncio.wait([task])
        finally:
            del self._runs[params["run"]]
        return None if task.cancelled() else task.result().model_dump(mode="json")

    def _hear(self, method: str, params: Any) -> None:
        # A cancel's `run` may have come in the same read, and has to be under way first.
        asyncio.get_running_loop().call_soon(self._cancel, params["run"], params["stopping"])

    def _cancel(self, run: int, stopping: bool) -> None:
        if run in self._runs:
            turn, task = self._runs[run]
            turn.stopping = stopping
            task.cancel()


async def _serve(engine_name: str) -> None:
    # The protocol moves to private descriptors, so that a stray print cannot corrupt it.
    incoming, outgoing = os.fdopen(os.dup(0), "rb", 0), os.fdopen(os.dup(1), "wb", 0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    loop = asyncio.get_running_loop()
    loop.set_default_executor(ThreadPoolExecutor(THREADS))
    reader = asyncio.StreamReader(LINE_BYTES)
    await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), incoming)
    transport, protocol = await loop.connect_write_pipe(
        lambda: asyncio.StreamReaderProtocol(asyncio.StreamReader()), outgoing
    )
    writer = asyncio.StreamWriter(transport, protocol, None, loop)
    with loading():
        engine = pkgutil.resolve_name(engine_name)()
    await Worker(engine, reader, writer).peer.serve()
    # The host is gone, so nothing more can be recorded. No clean-up may run: it would end
    # commands half-way, and whether they go on is for the operator to say.
    os._exit(0)


if __name__ == "__main__":
    mend_compile()
    indexes.defer(sys.argv[2:])
    asyncio.run(_serve(sys.argv[1]))
