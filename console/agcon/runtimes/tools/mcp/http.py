"""An MCP server at a URL, over Streamable HTTP. Import it on a thread, as `web` is."""

import asyncio
import contextlib
import itertools
from collections.abc import AsyncIterator
from typing import Any

from aiohttp import ClientResponse

from agcon.model.base import JsonObject
from agcon.model.outside_json import json_or_none
from agcon.model.text import one_line
from agcon.runtimes.tools.faults import RefusedError, UnansweredError
from agcon.runtimes.tools.mcp.client import Client, ExpiredError
from agcon.runtimes.transport.http import web
from agcon.runtimes.transport.jsonrpc import RpcError

COURTESY_SECONDS = 2
"""For a message whose loss does no harm."""
_SESSION = "Mcp-Session-Id"


class HttpLink:
    alive = True

    def __init__(self, client: Client, site: web.Site) -> None:
        self.version: str | None = None
        self._client, self._site = client, site
        self._session: str | None = None
        self._ids = itertools.count(1)

    async def request(self, method: str, params: JsonObject) -> Any:
        number = next(self._ids)
        if method == "initialize":
            self._session = None
        try:
            async with self._post(id=number, method=method, params=params) as response:
                self._session = self._session or response.headers.get(_SESSION)
                async for text in web.frames_of(response):
                    match message := json_or_none(text):
                        case {"method": str()}:
                            await self._attend_to(message)
                        case {"id": answered, "error": {"message": words}} if answered == number:
                            raise RpcError(0, str(words))
                        case {"id": answered, "result": result} if answered == number:
                            return result
        except asyncio.CancelledError:
            with contextlib.suppress(RefusedError, UnansweredError, TimeoutError):
                async with asyncio.timeout(COURTESY_SECONDS):
                    await self.notify("notifications/cancelled", {"requestId": number})
            raise
        raise UnansweredError(f"its reply to {method} ended with no MCP result")

    async def notify(self, method: str, params: JsonObject) -> None:
        async with self._post(method=method, params=params):
            pass

    async def close(self) -> None:
        if self._session:
            with contextlib.suppress(RefusedError, UnansweredError, TimeoutError):
                async with (
                    asyncio.timeout(COURTESY_SECONDS),
                    self._site.request("DELETE", headers=self._headers()),
                ):
                    pass

    async def _attend_to(self, message: dict[str, Any]) -> None:
        method, params = message["method"], message.get("params")
        if "id" not in message:
            self._client.hear(method, params)
            return
        try:
            answer: JsonObject = {"result": await self._client.answer(method, params)}
        except RpcError as error:
            answer = {"error": {"code": error.code, "message": str(error)}}
        try:
            async with self._post(id=message["id"], **answer):
                pass
        except RefusedError as error:  # The call that it came in the middle of is under way.
            raise UnansweredError(str(error)) from None

    @contextlib.asynccontextmanager
    async def _post(self, **fields: Any) -> AsyncIterator[ClientResponse]:
        message = {"jsonrpc": "2.0", **fields}
        async with self._site.request("POST", body=message, headers=self._headers()) as response:
            if response.status < 400:
                yield response
                return
            words = one_line(await web.text_of(response), 300)
        said = f"HTTP {response.status}: {words}".removesuffix(": ")
        if response.status == 404 and self._session:
            raise ExpiredError(said)
        if response.status in (401, 403):
            said += ". Check its headers"
        elif response.status in (404, 405):
            said += ". Check that its url is the Streamable HTTP endpoint, often /mcp"
        raise (RefusedError if response.status < 500 else UnansweredError)(said)

    def _headers(self) -> dict[str, str]:
        known = {_SESSION: self._session, "MCP-Protocol-Version": self.version}
        accept = {"Accept": "application/json, text/event-stream"}
        return accept | {name: value for name, value in known.items() if value}
