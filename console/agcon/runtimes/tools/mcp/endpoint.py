"""The resolved tools as an MCP server, for one agent process.

Every ACP agent takes a server on standard streams, so that is how it is offered. Behind it is a
socket that only this user can reach, and each call still goes through the host's approvals.
"""

import asyncio
import itertools
import sys
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import Any

from agcon import __version__
from agcon.model.base import JsonObject
from agcon.model.tools import ToolSpec
from agcon.model.values import ToolResult
from agcon.runtimes.arguments import plain_json
from agcon.runtimes.tools.mcp import VERSIONS
from agcon.runtimes.tools.mcp.folders import SocketFolder
from agcon.runtimes.transport.jsonrpc import INVALID_PARAMS, METHOD_NOT_FOUND, Peer, RpcError

NAME = "agcon"
KEEP_ALIVE_SECONDS = 5.0
_REQUEST = "agcon/request"
_NOT_NOW = ToolResult(outcome="cancelled", output="The turn is over, so there is no result.")

Lend = Callable[[str, JsonObject], Awaitable[ToolResult | None]]


class _Peer(Peer):
    def incoming(self, message: Any) -> Any:
        match message:  # A cancellation names its request by id, which handlers are not given.
            case {"method": "tools/call", "id": int() | str() as number, "params": dict(params)}:
                params[_REQUEST] = number
        return message


class Endpoint:
    def __init__(self, specs: Sequence[ToolSpec]) -> None:
        self.specs = specs
        self.listed = asyncio.Event()
        self.lend: Lend | None = None
        """Set only during a turn."""
        self._folder: SocketFolder | None = None
        self._server: asyncio.Server | None = None
        self._writers: set[asyncio.StreamWriter] = set()

    async def open(self) -> None:
        self._folder = SocketFolder()
        self._server = await asyncio.start_unix_server(self._serve, self._folder.socket)

    @property
    def command(self) -> list[str]:
        bridge = Path(__file__).with_name("bridge.py")
        return [sys.executable, "-I", "-S", str(bridge), str(self._folder and self._folder.socket)]

    def close(self) -> None:
        if self._server:
            self._server.close()
        for writer in self._writers:
            writer.close()
        if self._folder:
            self._folder.remove()
            self._folder = None

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._writers.add(writer)
        try:
            await _Session(self, reader, writer).peer.serve()
        finally:
            self._writers.discard(writer)
            writer.close()


class _Session:
    def __init__(
        self, endpoint: Endpoint, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        self.peer = _Peer(reader, writer, self._answer, self._hear)
        self._endpoint = endpoint
        self._calls: dict[int | str, asyncio.Future[ToolResult | None]] = {}

    async def _answer(self, method: str, params: Any) -> JsonObject:
        match method, params:
            case "initialize", {"protocolVersion": asked}:
                return {
                    "protocolVersion": asked if asked in VERSIONS else VERSIONS[0],
                    "capabilities": {"tools": {}},
                    "serverInfo": {"name": NAME, "version": __version__},
                }
            case "ping", _:
                return {}
            case "tools/list", _:
                self._endpoint.listed.set()
                return {"tools": [_offer(spec) for spec in self._endpoint.specs]}
            case "tools/call", {"name": str(name)}:
                if not isinstance(given := plain_json(params.get("arguments") or {}), dict):
                    raise RpcError(INVALID_PARAMS, "The arguments have to be an object.")
                result = await self._call(name, given, params) or _NOT_NOW
                text: JsonObject = {"type": "text", "text": result.output or "(no output)"}
                return {"content": [text], "isError": result.outcome != "ok"}
        raise RpcError(METHOD_NOT_FOUND, "Method not found")

    async def _call(self, name: str, given: JsonObject, params: Any) -> ToolResult | None:
        if (lend := self._endpoint.lend) is None:
            return None
        call = self._calls[params[_REQUEST]] = asyncio.ensure_future(lend(name, given))
        try:
            for count in itertools.count(1):
                if (await asyncio.wait([call], timeout=KEEP_ALIVE_SECONDS))[0]:
                    break
                match params:  # An agent that hears nothing gives up, also on an approval.
                    case {"_meta": {"progressToken": token}}:
                        progress = {"progressToken": token, "progress": count}
                        self.peer.notify("notifications/progress", progress)
            return None if call.cancelled() else call.result()
        finally:
            call.cancel()
            self._calls.pop(params[_REQUEST], None)

    def _hear(self, method: str, params: Any) -> None:
        match method, params:
            case "notifications/cancelled", {"requestId": int() | str() as number}:
                # The request may have come in the same read, and has to be under way first.
                asyncio.get_running_loop().call_soon(self._cancel, number)

    def _cancel(self, number: int | str) -> None:
        if call := self._calls.get(number):
            call.cancel()


def _offer(spec: ToolSpec) -> JsonObject:
    return {
        "name": spec.name,
        "description": spec.description,
        "inputSchema": spec.input_schema,
        "annotations": {"readOnlyHint": spec.read_only},
    }
