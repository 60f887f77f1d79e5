"""The host's side of one forked worker."""

import asyncio
import contextlib
import socket
import uuid
from typing import Annotated, Any, Protocol

import psutil
from pydantic import Field, TypeAdapter

from agcon.model.base import JsonObject
from agcon.model.errors import SettingsError
from agcon.model.values import Process, ToolCall
from agcon.runtimes import processes
from agcon.runtimes.guest.inside.worker import UNFIT
from agcon.runtimes.guest.nursery import Nursery, Prints
from agcon.runtimes.guest.settings import Launch
from agcon.runtimes.interface import Assignment, Failed, Lost, Outcome, Turn
from agcon.runtimes.ruling import Ruling
from agcon.runtimes.transport.jsonrpc import INTERNAL_ERROR, Peer, PeerGoneError, RpcError
from agcon.runtimes.transport.obituary import how_it_ended
from agcon.runtimes.worker import wire
from agcon.runtimes.worker.runtime import pass_on, reply_to

CANCEL_SECONDS = 3.0
EXIT_SECONDS = 2.0
WATCH_SECONDS = 0.5
_MESSAGE: TypeAdapter[wire.Note | wire.Query] = TypeAdapter(
    Annotated[wire.Note | wire.Query, Field(discriminator="method")]
)


class Listener(Protocol):
    """Whatever a worker talks to during a run."""

    def hear(self, method: str, params: Any) -> None: ...

    async def answer(self, method: str, params: Any) -> Any: ...


class TurnListener:
    """The other end of `inside.turn.Turn`."""

    def __init__(self, turn: Turn) -> None:
        self._turn = turn

    def hear(self, method: str, params: Any) -> None:
        pass_on(self._turn, _MESSAGE.validate_python(params))

    async def answer(self, method: str, params: Any) -> Any:
        if method == "restricts":
            return Ruling.within(self._turn.assignment).restrict(ToolCall.model_validate(params))
        answer = await reply_to(self._turn, _MESSAGE.validate_python(params))
        return answer.model_dump(mode="json")


class Worker:
    can_restore = True
    """All that it knows is on disk, so a pool may let it go."""

    def __init__(self, nursery: Nursery, launch: Launch, params: JsonObject) -> None:
        self.launch, self.params = launch, params
        self.prepared: JsonObject = {}
        """What its engine answered to `prepare`."""
        self._nursery, self._prints = nursery, Prints()
        self._socket, theirs = socket.socketpair()
        nursery.fork(theirs, self._prints)
        nursery.workers.add(self)
        self._peer: Peer
        self._writer: asyncio.StreamWriter | None = None
        self._tasks: list[asyncio.Task[None]] = []
        self._handle: psutil.Process | None = None
        self.process: Process
        """It stands for the worker, and for all that the worker starts."""
        self._listener: Listener | None = None

    @property
    def alive(self) -> bool:
        return self._exists() and not any(task.done() for task in self._tasks)

    async def start(self) -> None:
        """Raises `SettingsError`, with whatever the interpreter or the user's code had to say."""
        reader, self._writer = await asyncio.open_unix_connection(sock=self._socket)
        self._peer = Peer(reader, self._writer, self._answer, self._hear)
        self._tasks.append(asyncio.create_task(self._peer.serve()))
        marker, lead = uuid.uuid4().hex, f"Agent {self.launch.agent} cannot start."
        environment = self.launch.environment | {processes.MARKER_VARIABLE: marker}
        try:
            settling = {"started_with": self._nursery.environment, "environment": environment}
            pid = (await self._peer.request("settle", settling))["pid"]
            self._handle, self.process = psutil.Process(pid), processes.identify(pid, marker)
            self._tasks.append(asyncio.create_task(self._watch()))
            self.prepared = await self._peer.request("prepare", self.params)
        except RpcError as error:
            raise SettingsError(f"{lead} {error}") from None
        except (PeerGoneError, psutil.Error):
            why = await (self._obituary() if self._handle else self._nursery.why_not())
            raise SettingsError(f"{lead} {why}") from None

    async def run(self, job: Assignment, params: JsonObject, listener: Listener) -> Outcome:
        """After any outcome but `Completed`, `Paused` and `HandOff`, threads may still run."""
        self._listener = listener
        self._prints.forget()
        given = {
            "assignment": job.model_dump(mode="json", exclude={"environment", "secrets"}),
            "process": self.process.model_dump(mode="json"),
        }
        reply = asyncio.ensure_future(self._peer.request("run", given | params))
        try:
            outcome = wire.OUTCOME.validate_python(await asyncio.shield(reply))
            return outcome or Lost(reason="The worker gave up the run.")
        except PeerGoneError:
            return Lost(reason=await self._obituary())
        except RpcError as error:
            return Failed(message=f"{'' if error.code == UNFIT else 'The engine broke: '}{error}")
        except asyncio.CancelledError:
            self._peer.notify("cancel", {})
            await asyncio.wait([reply], timeout=CANCEL_SECONDS)
            raise
        finally:
            self._listener = None
            reply.cancel()
            await asyncio.gather(reply, return_exceptions=True)

    async def close(self) -> None:
        """End the worker alone. Whether the commands that it started go on is the host's to say."""
        self._nursery.workers.discard(self)
        if self._handle:
            with contextlib.suppress(psutil.Error):
                self._handle.kill()
        (self._writer or self._socket).close()
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await self._exit()

    def _exists(self) -> bool:
        with contextlib.suppress(psutil.Error):
            if self._handle and self._handle.is_running():
                return self._handle.status() != psutil.STATUS_ZOMBIE
        return False

    async def _exit(self) -> None:
        for _ in range(int(EXIT_SECONDS / 0.005)):
            if not self._exists():
                return
            await asyncio.sleep(0.005)

    async def _watch(self) -> None:
        """Notice a death that a fork of the user's hides by holding the wire open."""
        while self._exists():
            await asyncio.sleep(WATCH_SECONDS)
        await asyncio.sleep(WATCH_SECONDS)  # For what it sent before it died.
        self._tasks[0].cancel()

    async def _obituary(self) -> str:
        pid, statuses = self.process.pid, self._nursery.statuses
        await self._exit()
        for _ in range(50):
            if pid in statuses or not self._nursery.alive:
                break
            await asyncio.sleep(0.01)
        words = self._prints.last_words(complaints_only=True)
        ending = how_it_ended(statuses.get(pid)) + (f": {words.rstrip('.')}" if words else "")
        return f"The worker (pid {pid}) {ending}."

    def _hear(self, method: str, params: Any) -> None:
        if self._listener:
            self._listener.hear(method, params)

    async def _answer(self, method: str, params: Any) -> Any:
        if self._listener is None:
            raise RpcError(INTERNAL_ERROR, "This run is over.")
        return await self._listener.answer(method, params)
