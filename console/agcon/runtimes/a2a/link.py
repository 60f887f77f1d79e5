"""JSON-RPC to one A2A agent, at the address and in the protocol that its card gives."""

import asyncio
import contextlib
from collections.abc import AsyncGenerator, Callable
from typing import Any, Self, TypeVar
from urllib.parse import urljoin, urlsplit

from agcon.model.base import new_entry_id
from agcon.runtimes.a2a import wire
from agcon.runtimes.a2a.settings import A2aSettings
from agcon.runtimes.endpoints import shown
from agcon.runtimes.transport.http import RefusalError, Server

CARD_PATH = "/.well-known/agent-card.json"
CARD_SECONDS = 30
PAGE_TASKS = 100
MOST_PAGES = 100

NOT_FOUND, NOT_CANCELABLE, UNSUPPORTED, NO_METHOD = -32001, -32002, -32004, -32601
_BEFORE_ANY_WORK = (NOT_FOUND, UNSUPPORTED, NO_METHOD, -32005, -32008, -32009, -32600, -32602)
_VERSIONS: tuple[tuple[wire.Version, str], ...] = (("1.0", "1"), ("0.3", "0.3"))
_OLD_METHODS = {
    "SendMessage": "message/send",
    "SendStreamingMessage": "message/stream",
    "GetTask": "tasks/get",
    "CancelTask": "tasks/cancel",
    "SubscribeToTask": "tasks/resubscribe",
}

T = TypeVar("T")


class RpcError(RefusalError):
    def __init__(self, message: str, number: int) -> None:
        super().__init__(message)
        self.number = number

    @property
    def harmless(self) -> bool:
        return self.number in _BEFORE_ANY_WORK


class Link:
    """Methods raise `ServerError`."""

    def __init__(self, server: Server, card: wire.Card, endpoint: str | None) -> None:
        """`endpoint` is a whole address."""
        self.server, self.streams = server, bool(card.streams)
        usable = [
            (version, one)
            for version, prefix in _VERSIONS
            for one in card.interfaces
            if one.binding.upper() == "JSONRPC" and one.protocol_version.startswith(prefix)
        ]
        if not usable:
            offers = ", ".join(f"{one.binding} {one.protocol_version}" for one in card.interfaces)
            raise RefusalError(
                f"The agent at {server.address} offers {server.safe(offers) or 'no interface'}. "
                "agcon speaks JSONRPC, in A2A 1.0 and 0.3."
            )
        ours = [pair for pair in usable if endpoint or server.owns(pair[1].url)]
        if not ours:
            raise RefusalError(
                f"The card at {server.address} names another server, "
                f"{server.safe(shown(usable[0][1].url), 200)}. Nothing was sent there. "
                "Set that as the agent's url, or set endpoint to its path on this one."
            )
        self.version, interface = ours[0]
        self._url, self._tenant = endpoint or interface.url, interface.tenant
        self._headers = {"A2A-Version": self.version}

    @classmethod
    async def open(cls, server: Server, settings: A2aSettings) -> Self:
        path = "" if urlsplit(settings.url).path.endswith(".json") else CARD_PATH
        try:
            async with asyncio.timeout(CARD_SECONDS):
                reply = await server.json("GET", path)
        except TimeoutError:
            raise RefusalError(f"{server.address} gave no card in {CARD_SECONDS} s.") from None
        try:
            card = wire.Card.model_validate(reply)
        except ValueError:
            raise server.malformed("something that is no agent card", reply) from None
        origin = urljoin(settings.url, "/").removesuffix("/")
        return cls(server, card, settings.endpoint and origin + settings.endpoint)

    async def send(
        self, name: str, text: str, context: str | None, task: str | None
    ) -> AsyncGenerator[wire.Event, None]:
        params: dict[str, Any] = {
            "message": wire.message_of(self.version, name, text, context, task)
        }
        if self.streams:
            async with contextlib.aclosing(self._stream("SendStreamingMessage", params)) as events:
                async for event in events:
                    yield event
        else:  # At once, for the task's id: without it a stop or a restart would lose the work.
            at_once = {"returnImmediately": True} if self.version == "1.0" else {"blocking": False}
            yield await self._call(
                "SendMessage", params | {"configuration": at_once}, wire.event_of
            )

    def subscribe(self, task: str) -> AsyncGenerator[wire.Event, None]:
        return self._stream("SubscribeToTask", {"id": task})

    async def get(self, task: str) -> wire.Task | None:
        """None if the server does not know it."""
        try:
            return await self._call("GetTask", {"id": task}, wire.Task.model_validate)
        except RpcError as error:
            if error.number != NOT_FOUND:
                raise
            return None

    async def cancel(self, task: str) -> wire.Task | None:
        """The task as it then stands."""
        try:
            return await self._call("CancelTask", {"id": task}, wire.Task.model_validate)
        except RpcError as error:
            if error.number not in (NOT_FOUND, NOT_CANCELABLE, UNSUPPORTED):
                raise
        return await self.get(task)

    async def tasks(self, context: str | None = None) -> AsyncGenerator[wire.Task, None]:
        """The most recently changed first, without their artifacts."""
        unable = f"{self.server.address} cannot list its tasks"
        if self.version == "0.3":
            raise RpcError(f"{unable}, since it speaks A2A 0.3.", NO_METHOD)
        params = {"pageSize": PAGE_TASKS, **({"contextId": context} if context else {})}
        for _ in range(MOST_PAGES):
            try:
                page = await self._call("ListTasks", params, wire.Page.model_validate)
            except RpcError as error:
                if error.number in (NO_METHOD, UNSUPPORTED):
                    raise RpcError(f"{unable}.", NO_METHOD) from None
                raise
            for task in page.tasks:
                yield task
            if not page.next_page_token:
                return
            params["pageToken"] = page.next_page_token

    async def task_with(self, message: str, context: str | None) -> wire.Task | None:
        """The recent task that a message went to, if the server can list and has one."""
        looked = 0
        with contextlib.suppress(RpcError):
            async with contextlib.aclosing(self.tasks(context)) as tasks:
                async for task in tasks:
                    if any(one.message_id == message for one in task.history or ()):
                        return task
                    if (looked := looked + 1) >= PAGE_TASKS:
                        break
        return None

    async def _call(self, method: str, params: dict[str, Any], read: Callable[[object], T]) -> T:
        request = self._request(method, params)
        reply = await self.server.json("POST", self._url, request, headers=self._headers)
        return self._result(reply, read)

    async def _stream(
        self, method: str, params: dict[str, Any]
    ) -> AsyncGenerator[wire.Event, None]:
        request = self._request(method, params)
        async with self.server.stream("POST", self._url, request, headers=self._headers) as frames:
            async for frame in frames:
                yield self._result(frame, wire.event_of)

    def _request(self, method: str, params: dict[str, Any]) -> dict[str, Any]:
        if self.version == "0.3":
            method = _OLD_METHODS[method]
        elif self._tenant:
            params = params | {"tenant": self._tenant}
        return {"jsonrpc": "2.0", "id": new_entry_id(), "method": method, "params": params}

    def _result(self, reply: object, read: Callable[[object], T]) -> T:
        match reply:
            case {"error": {"code": int(code), "message": words}}:
                said = self.server.safe(str(words)).removesuffix(".")
                raise RpcError(f"Error {code} from {self.server.address}: {said}.", code)
            case {"result": result}:
                with contextlib.suppress(ValueError, RecursionError):
                    return read(result)
        raise self.server.malformed("a frame that A2A does not define", reply)
