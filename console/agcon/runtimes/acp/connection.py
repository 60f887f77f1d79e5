"""One agent process, and the one session that it holds."""

import asyncio
import contextlib
import time
from dataclasses import replace
from typing import Any, Protocol

import psutil
from pydantic import JsonValue

from agcon import __version__
from agcon.model.base import JsonObject, new_entry_id
from agcon.model.deadlines import within
from agcon.model.errors import AgconError, SettingsError, suggest
from agcon.model.tools import ToolSpec
from agcon.model.values import Process
from agcon.runtimes import processes
from agcon.runtimes.acp import failures, wire
from agcon.runtimes.acp.settings import Launch
from agcon.runtimes.tools.mcp import endpoint
from agcon.runtimes.transport.child import Child
from agcon.runtimes.transport.jsonrpc import INVALID_PARAMS, METHOD_NOT_FOUND, RpcError
from agcon.runtimes.transport.program import start_program

GREETING_SECONDS = 120
TOOLS_SECONDS = 60
EXIT_SECONDS = 0.3
_CLOCK_TICK_SECONDS = 0.005
_INTRODUCTION: JsonObject = {
    "protocolVersion": wire.PROTOCOL_VERSION,
    "clientInfo": {"name": "agcon", "version": __version__},
    # No file or terminal services: the agent uses its own. The extension streams their output.
    "clientCapabilities": {"_meta": {"terminal_output": True}},
}


class Listener(Protocol):
    def update(self, update: object) -> None: ...

    async def permission(self, request: wire.PermissionRequest) -> wire.Option | None: ...


class Connection:
    """Methods raise `RpcError`, `PeerGoneError`, or `ValidationError` for a malformed reply."""

    child: Child

    def __init__(self, launch: Launch) -> None:
        self.launch = launch
        self.greeting: wire.Greeting | None = None
        self.session: str | None = None
        self.model: str | None = None
        self.listener: Listener | None = None
        """Set only during a prompt. That is how the history that a load replays is left out."""
        self.endpoint = endpoint.Endpoint(())
        self._marker = new_entry_id()
        self._settled_at = 0.0
        self._boot = processes.Boot()

    @property
    def can_restore(self) -> bool:
        return bool(self.greeting and self.greeting.ways_to_restore)

    async def spawn(self) -> None:
        launch = self.launch
        environment = launch.environment | {processes.MARKER_VARIABLE: self._marker}
        self.child = await start_program(
            launch.command, launch.cwd, environment, self._on_request, self._on_notification
        )

    async def greet(self) -> None:
        name = self.launch.name
        try:
            async with asyncio.timeout(GREETING_SECONDS):
                reply = await self.child.peer.request("initialize", _INTRODUCTION)
        except TimeoutError:
            wrote = f" It wrote: {words}" if (words := self.child.last_words()) else ""
            raise AgconError(
                f"{name} did not answer in {GREETING_SECONDS} s. Check that the command starts "
                f"it as an ACP agent.{wrote}"
            ) from None
        greeting = wire.Greeting.model_validate(reply)
        if greeting.protocol_version != wire.PROTOCOL_VERSION:
            raise AgconError(
                f"{name} speaks version {greeting.protocol_version} of ACP, and agcon speaks "
                f"version {wire.PROTOCOL_VERSION}. Use a release of it that does too."
            )
        offered = [method.id for method in greeting.auth_methods or ()]
        if (method := self.launch.auth_method) and method not in offered:
            raise SettingsError(f"{name} has no auth_method '{method}'. {suggest(method, offered)}")
        self.greeting = greeting

    async def offer(self, tools: tuple[ToolSpec, ...]) -> None:
        """Before its first session."""
        self.launch, self.endpoint = replace(self.launch, tools=tools), endpoint.Endpoint(tools)
        if tools:
            await self.endpoint.open()

    async def require_tools(self) -> None:
        """An agent that cannot reach an MCP server goes on without it, and says nothing."""
        if not self.launch.tools:
            return
        try:
            await within(self.endpoint.listed.wait(), TOOLS_SECONDS)
        except TimeoutError:
            raise AgconError(
                f"{self.launch.name} has not asked for its tools in {TOOLS_SECONDS} s, so it would "
                "run without them. Check that it connects to the MCP servers of a new session."
            ) from None

    async def open_session(self) -> None:
        opened = wire.NewSession.model_validate(await self._enter("session/new", {}))
        await self._settle_in(opened.session_id, opened)

    async def restore(self, session: str) -> str | None:
        """None if it worked, and otherwise why not."""
        assert self.greeting
        why = "it cannot load sessions"
        for method in self.greeting.ways_to_restore:
            try:
                reply = await self._enter(method, {"sessionId": session})
            except RpcError as error:
                if failures.needs_login(error):
                    raise
                why = failures.words_of(error)
            else:
                await self._settle_in(session, wire.SessionState.model_validate(reply or {}))
                return None
        return why

    async def prompt(self, text: str) -> wire.PromptReply:
        self.child.forget_words()
        params = {"sessionId": self.session, "prompt": [{"type": "text", "text": text}]}
        reply = await self.child.peer.request("session/prompt", params)
        return wire.PromptReply.model_validate(reply)

    def cancel(self) -> None:
        self.child.peer.notify("session/cancel", {"sessionId": self.session})

    def new_command(self) -> Process:
        """Stands for the processes that the agent starts from now on, and not for its own.

        All inherit the marker. The time, less the slack that is allowed it, tells them apart.
        """
        after_its_own = self._settled_at + processes.CLOCK_SLACK_SECONDS + _CLOCK_TICK_SECONDS
        started_at = max(time.time(), after_its_own)
        boot = self._boot.now()
        return Process(pid=self.child.pid, started_at=started_at, marker=self._marker, boot=boot)

    async def close(self) -> None:
        self.listener = None
        self.endpoint.close()
        await self.child.close(EXIT_SECONDS)

    async def _enter(self, method: str, params: JsonObject) -> object:
        program, *words = self.endpoint.command
        ours: JsonObject = {"name": endpoint.NAME, "command": program, "args": [*words], "env": []}
        servers: list[JsonValue] = [ours] if self.launch.tools else []
        params = {**params, "cwd": self.launch.cwd, "mcpServers": servers}
        try:
            return await self.child.peer.request(method, params)
        except RpcError as error:
            if not (self.launch.auth_method and failures.needs_login(error)):
                raise
        await self.child.peer.request("authenticate", {"methodId": self.launch.auth_method})
        return await self.child.peer.request(method, params)

    async def _settle_in(self, session: str, state: wire.SessionState) -> None:
        self._settled_at = await asyncio.to_thread(_latest_start, self.child.pid)
        self.session, self.model = session, state.model

    def _on_notification(self, method: str, params: Any) -> None:
        if method != "session/update" or not self.listener:
            return
        match params:
            case {"sessionId": session} if session != self.session:
                pass
            case {"update": {"sessionUpdate": "config_option_update"} as update}:
                self.model = wire.SessionState.model_validate(update).model or self.model
            case {"update": update} | update:
                self.listener.update(update)

    async def _on_request(self, method: str, params: Any) -> JsonValue:
        if method != "session/request_permission":
            raise RpcError(METHOD_NOT_FOUND, "Method not found")
        try:
            request = wire.PermissionRequest.model_validate(params)
        except ValueError:
            raise RpcError(INVALID_PARAMS, "Invalid params") from None
        if self.listener and (option := await self.listener.permission(request)):
            return {"outcome": {"outcome": "selected", "optionId": option.option_id}}
        return {"outcome": {"outcome": "cancelled"}}


def _latest_start(pid: int) -> float:
    """When the youngest of a process and its descendants started."""
    latest = 0.0
    with contextlib.suppress(psutil.Error):
        leader = psutil.Process(pid)
        for process in (leader, *leader.children(recursive=True)):
            with contextlib.suppress(psutil.Error):
                latest = max(latest, process.create_time())
    return latest
