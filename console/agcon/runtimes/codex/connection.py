"""One app server, spawned or reached, and the run that listens to it."""

import asyncio
import time
from dataclasses import dataclass, field
from typing import Any, Protocol

from agcon import __version__
from agcon.model.base import AgentId, EntryId, Environment, JsonObject, new_entry_id
from agcon.model.errors import AgconError
from agcon.model.values import Process
from agcon.runtimes import processes
from agcon.runtimes.codex import program, wire
from agcon.runtimes.codex.socket import Socket
from agcon.runtimes.transport.child import Child
from agcon.runtimes.transport.jsonrpc import METHOD_NOT_FOUND, RpcError
from agcon.runtimes.transport.program import start_program

GREETING_SECONDS = 60
EXIT_SECONDS = 1.0
HELD_NOTIFICATIONS = 10_000
CALL_VARIABLE = "CODEX_TOOL_CALL_ID"
_INTRODUCTION: JsonObject = {
    "clientInfo": {"name": "agcon", "version": __version__},
    "capabilities": {"experimentalApi": True, "optOutNotificationMethods": ["turn/diff/updated"]},
}


class Listener(Protocol):
    def notified(self, method: str, params: Any) -> None: ...

    async def requested(self, method: str, params: Any) -> JsonObject: ...


@dataclass(frozen=True)
class Launch:
    """What a process was started with. One with another launch cannot stand in for it."""

    command: tuple[str, ...]
    cwd: str
    environment: Environment = field(repr=False)
    agent: str
    """The fingerprint of its definition."""


class Connection:
    """`request` raises `RpcError` or `PeerGoneError`."""

    def __init__(self, execution: EntryId | None = None) -> None:
        self.execution = execution
        """The one that it was started for, whose relay token it holds."""
        self.launch: Launch | None = None
        self.config = wire.Config()
        self.opened: wire.Opened | None = None
        self.has_commands = False
        """Some are running in the background, and would end with it."""
        self._link: Child | Socket | None = None
        self._marker, self._started_at = new_entry_id(), time.time()
        self._boot = processes.boot()
        self._listener: Listener | None = None
        self._listening = asyncio.Event()
        self._held: list[tuple[str, Any]] | None = []

    @property
    def alive(self) -> bool:
        return bool(self._link and self._link.alive)

    @property
    def can_restore(self) -> bool:
        return not self.has_commands

    @property
    def shared(self) -> bool:
        """Other clients may use the server, and it outlives us."""
        return self.launch is None

    async def spawn(self, launch: Launch) -> None:
        self.launch = launch
        environment = launch.environment | {processes.MARKER_VARIABLE: self._marker}
        self._link = await start_program(
            launch.command, launch.cwd, environment, self._on_request, self._on_notification
        )

    async def reach(self, url: str, token: str | None) -> None:
        self._link = await Socket.open(url, token, self._on_request, self._on_notification)

    async def greet(self, agent: AgentId) -> None:
        assert self._link
        try:
            async with asyncio.timeout(GREETING_SECONDS):
                reply = await self.request("initialize", **_INTRODUCTION)
        except TimeoutError:
            raise AgconError(f"Codex did not answer in {GREETING_SECONDS} s.") from None
        match reply:
            case {"userAgent": str(words)}:
                program.require_version(agent, words)
        self._link.peer.notify("initialized", None)

    async def read_config(self, cwd: str) -> None:
        match await self.request("config/read", cwd=cwd):
            case {"config": config}:
                self.config = wire.Config.model_validate(config)

    async def request(self, method: str, **params: object) -> Any:
        assert self._link
        return await self._link.peer.request(method, params)

    async def loaded_threads(self) -> list[str]:
        """Also a way to be sure that what Codex had already said has been heard."""
        match await self.request("thread/loaded/list"):
            case {"data": list(threads)}:
                return threads
        return []

    def command(self, call: str) -> Process | None:
        """Stands for the processes of one call. Codex gives no pid, but it marks them."""
        if self.shared:
            return None
        mark = (CALL_VARIABLE, call)
        return Process(
            pid=-1, started_at=self._started_at, marker=self._marker, also=mark, boot=self._boot
        )

    def listen(self, listener: Listener) -> None:
        """It is first told what came while the thread was being opened."""
        held, self._held, self._listener = self._held or [], None, listener
        for method, params in held:
            listener.notified(method, params)
        self._listening.set()

    def stop_listening(self) -> None:
        self._listener = None
        self._listening.clear()

    async def obituary(self) -> str:
        if isinstance(self._link, Child):
            return await self._link.obituary()
        return "closed the connection"

    async def close(self) -> None:
        if isinstance(self._link, Child):
            await self._link.close(EXIT_SECONDS)
        elif self._link:
            await self._link.close()

    def _on_notification(self, method: str, params: Any) -> None:
        if self._listener:
            self._listener.notified(method, params)
        elif self._held is not None and len(self._held) < HELD_NOTIFICATIONS:
            self._held.append((method, params))

    async def _on_request(self, method: str, params: Any) -> JsonObject:
        if not method.startswith(("item/", "mcpServer/")):
            raise RpcError(METHOD_NOT_FOUND, "Method not found")
        while not self._listener:
            await self._listening.wait()
        return await self._listener.requested(method, params)
