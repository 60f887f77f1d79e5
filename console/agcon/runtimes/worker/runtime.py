"""The host's side of a worker."""

import asyncio
import contextlib
import itertools
import os
import re
import sys
from typing import Any, ClassVar

from agcon.model.agents import Agent
from agcon.model.base import Environment
from agcon.runtimes.interface import Failed, Lost, Outcome, Runtime, Turn
from agcon.runtimes.ruling import DeniedError
from agcon.runtimes.secrets import known
from agcon.runtimes.transport.child import Child
from agcon.runtimes.transport.jsonrpc import INTERNAL_ERROR, PeerGoneError, RpcError
from agcon.runtimes.worker import wire

CANCEL_SECONDS = 5.0

# Libraries read keys and endpoints from their process's environment. A worker serves many
# callers, so it gets only what Python needs, and the caller's way onto the network.
_INTERPRETER = re.compile(r"HOME|LANG|PATH|TMPDIR|(LC_|LD_|DYLD_|PYTHON|COVERAGE_).*")
_NETWORK = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "SSL_CERT_FILE", "SSL_CERT_DIR")


class WorkerRuntime(Runtime):
    """A runtime whose engine lives in a worker that serves many conversations."""

    engine: ClassVar[str]
    """`module:name` of a class with `run` and `warm` like a `Runtime`'s. Only workers import it."""
    engine_environment: ClassVar[Environment] = {}
    engine_indexes: ClassVar[tuple[str, ...]] = ()
    """Packages of re-exports, of which the worker imports only the names that it uses."""

    def __init__(self) -> None:
        self._workers: dict[frozenset[tuple[str, str]], Child] = {}
        self._spawning = asyncio.Lock()
        self._turns: dict[int, Turn] = {}
        self._run_ids = itertools.count(1)

    async def warm(self, agent: Agent, environment: Environment) -> None:
        worker = await self._worker(environment)
        with contextlib.suppress(PeerGoneError, RpcError):  # The run itself will report it.
            params = {"agent": agent.model_dump(mode="json"), "env": environment}
            await worker.peer.request("warm", params)

    async def run(self, turn: Turn) -> Outcome:
        worker = await self._worker(turn.assignment.environment)
        run = next(self._run_ids)
        self._turns[run] = turn
        params = {
            "run": run,
            "assignment": turn.assignment.model_dump(mode="json"),
            "mask": known.mask().names,
        }
        reply = asyncio.ensure_future(worker.peer.request("run", params))
        try:
            outcome = wire.OUTCOME.validate_python(await asyncio.shield(reply))
            return outcome or Lost(reason="The worker gave up the run.")
        except PeerGoneError:
            return Lost(reason=f"The worker (pid {worker.pid}) {await worker.obituary()}.")
        except RpcError as error:
            return Failed(message=f"The engine broke: {error}")
        except asyncio.CancelledError:
            worker.peer.notify("cancel", {"run": run, "stopping": turn.stopping})
            await asyncio.wait([reply], timeout=CANCEL_SECONDS)
            raise
        finally:
            del self._turns[run]
            reply.cancel()
            await asyncio.gather(reply, return_exceptions=True)

    async def close(self) -> None:
        await asyncio.gather(*(worker.close() for worker in self._workers.values()))

    async def _worker(self, caller: Environment) -> Child:
        network = {name: value for name, value in caller.items() if name.upper() in _NETWORK}
        key = frozenset(network.items())
        async with self._spawning:
            if (worker := self._workers.get(key)) and worker.alive:
                return worker
            if worker:
                await worker.close()
            own = {k: v for k, v in os.environ.items() if _INTERPRETER.fullmatch(k)}
            program = [sys.executable, "-P", "-m", "agcon.runtimes.worker.main"]
            worker = self._workers[key] = await Child.spawn(
                [*program, self.engine, *self.engine_indexes],
                cwd="/",
                environment=own | network | self.engine_environment,
                on_request=self._answer,
                on_notification=self._hear,
            )
            return worker

    def _hear(self, method: str, params: Any) -> None:
        callback = wire.Callback.model_validate(params)
        if turn := self._turns.get(callback.run):
            pass_on(turn, callback.message)

    async def _answer(self, method: str, params: Any) -> Any:
        callback = wire.Callback.model_validate(params)
        if (turn := self._turns.get(callback.run)) is None:
            raise RpcError(INTERNAL_ERROR, "This run is over.")
        return (await reply_to(turn, callback.message)).model_dump(mode="json")


def pass_on(turn: Turn, note: wire.Note | wire.Query) -> None:
    match note:
        case wire.Report(events=events):
            turn.report(*events)
        case wire.Write():
            turn.write(note.block, note.channel, note.text, note.model_call)
        case wire.Moved():
            turn.moved_to(note.member)
        case wire.Pulse():
            turn.pulse()


async def reply_to(turn: Turn, query: wire.Note | wire.Query) -> wire.Answer:
    match query:
        case wire.Record():
            try:
                await turn.record(*query.events)
            except DeniedError as error:
                raise RpcError(INTERNAL_ERROR, str(error)) from None
        case wire.History():
            return wire.Answer(history=tuple(await turn.history()))
        case wire.TakeMessages():
            return wire.Answer(messages=tuple(await turn.take_messages(wait=query.wait)))
        case wire.BeginModelCall():
            call = await turn.begin_model_call(query.model, inferred=query.inferred)
            return wire.Answer(model_call=call)
        case wire.MaySpend():
            return wire.Answer(allowed=await turn.may_spend(query.model))
        case wire.Consult():
            consult = turn.ask if query.hold else turn.post
            return wire.Answer(decision=await consult(query.question))
        case wire.RunTool():
            return wire.Answer(result=await turn.run_tool(query.call))
        case wire.Delegate():
            await turn.delegate(query.call, query.target, query.task)
    return wire.Answer()
