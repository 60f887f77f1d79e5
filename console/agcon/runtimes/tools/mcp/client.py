"""One session with an MCP server, over any link."""

import asyncio
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol

from pydantic import BaseModel, Field, ValidationError

from agcon import __version__
from agcon.model.base import EntryId, JsonObject
from agcon.model.values import ToolResult
from agcon.runtimes.attachments import Save, decoded
from agcon.runtimes.tools.faults import RefusedError, UnansweredError
from agcon.runtimes.tools.mcp import VERSIONS
from agcon.runtimes.transport.jsonrpc import METHOD_NOT_FOUND, RpcError

MOST_PAGES = 100


class ExpiredError(RefusedError):
    """The server no longer knows the session."""


class Link(Protocol):
    """Methods raise `RpcError`, `RefusedError` or `UnansweredError`."""

    version: str | None

    @property
    def alive(self) -> bool: ...

    async def request(self, method: str, params: JsonObject) -> Any: ...

    async def notify(self, method: str, params: JsonObject) -> None: ...

    async def close(self) -> None: ...


class _Hints(BaseModel):
    read_only: bool | None = Field(default=None, alias="readOnlyHint")


class Offer(BaseModel):
    name: str
    description: str | None = None
    input_schema: JsonObject = Field(alias="inputSchema")
    annotations: _Hints | None = None


class _Page(BaseModel):
    tools: tuple[Offer, ...]
    cursor: str | None = Field(default=None, alias="nextCursor")


class Client:
    """Methods raise `RefusedError` or `UnansweredError`."""

    link: Link

    def __init__(self, root: str | None) -> None:
        """`root` is the workspace, for a server that runs on this machine."""
        self._root = root
        self._listeners: dict[str, Callable[[str], None]] = {}

    async def greet(self) -> None:
        self.link.version = None
        introduction: JsonObject = {
            "protocolVersion": VERSIONS[0],
            "capabilities": {"roots": {}} if self._root else {},
            "clientInfo": {"name": "agcon", "version": __version__},
        }
        match await self._send("initialize", introduction):
            case {"protocolVersion": str(version)} if version in VERSIONS:
                self.link.version = version
            case {"protocolVersion": version}:
                raise RefusedError(
                    f"it speaks MCP {version}, and agcon speaks {VERSIONS[-1]} to {VERSIONS[0]}"
                )
            case _:
                raise RefusedError("its greeting is not MCP")
        await self.link.notify("notifications/initialized", {})

    async def offers(self) -> list[Offer]:
        found: list[Offer] = []
        params: JsonObject = {}
        for _ in range(MOST_PAGES):
            try:
                page = _Page.model_validate(await self._request("tools/list", params))
            except ValidationError as error:
                where = ".".join(map(str, error.errors()[0]["loc"])) or "its top level"
                raise RefusedError(f"its list of tools is malformed, at {where}") from None
            found += page.tools
            if not page.cursor:
                return found
            params = {"cursor": page.cursor}
        raise RefusedError(f"its list of tools has not ended after {MOST_PAGES} pages")

    async def call(
        self,
        call: EntryId,
        tool: str,
        arguments: JsonObject,
        about: JsonObject,
        on_progress: Callable[[str], None],
    ) -> Any:
        self._listeners[call] = on_progress
        meta = {"progressToken": call, **about}
        try:
            return await self._request(
                "tools/call", {"name": tool, "arguments": arguments, "_meta": meta}
            )
        finally:
            del self._listeners[call]

    async def answer(self, method: str, params: Any) -> JsonObject:
        if method == "ping":
            return {}
        if method == "roots/list" and self._root:
            return {"roots": [{"uri": Path(self._root).as_uri(), "name": "workspace"}]}
        raise RpcError(METHOD_NOT_FOUND, "Method not found")

    def hear(self, method: str, params: Any) -> None:
        match method, params:
            case "notifications/progress", {"progressToken": str(call), "progress": done}:
                count = f"{done} of {params['total']}" if params.get("total") else str(done)
                if listener := self._listeners.get(call):
                    listener(str(params.get("message") or count))

    async def _request(self, method: str, params: JsonObject) -> Any:
        try:
            return await self._send(method, params)
        except ExpiredError:  # It was turned away unread, so sending it again repeats nothing.
            await self.greet()
            return await self._send(method, params)

    async def _send(self, method: str, params: JsonObject) -> Any:
        try:
            return await self.link.request(method, params)
        except RpcError as error:
            raise RefusedError(f"it answered {method} with an error: {error}") from None


async def result_of(reply: Any, save: Save) -> ToolResult:
    if not (isinstance(reply, dict) and reply.keys() & {"content", "structuredContent"}):
        raise UnansweredError("its reply is not the result of a tool")
    blocks = reply["content"] if isinstance(reply.get("content"), list) else []
    texts = await asyncio.to_thread(lambda: [_as_text(block, save) for block in blocks])
    if not texts and (structured := reply.get("structuredContent")) is not None:
        texts = [json.dumps(structured, ensure_ascii=False)]
    return ToolResult(outcome="error" if reply.get("isError") else "ok", output="\n".join(texts))


def _as_text(block: Any, save: Save) -> str:
    match block:
        case {"type": "text", "text": str(text)} | {"resource": {"text": str(text)}}:
            return text
        case {"type": "resource_link", "uri": str(uri)}:
            return f"[A link: {uri}]"
        case ({"data": str(data)} as part) | {"resource": {"blob": str(data)} as part}:
            kind = str(part.get("mimeType") or "application/octet-stream")
            try:
                return f"[{kind}, saved as {save(decoded(data), kind)}]"
            except (ValueError, OSError) as error:  # The call has happened, so it keeps its result.
                return f"[{kind}, which could not be saved: {error}]"
    return json.dumps(block, ensure_ascii=False)
