"""JSON-RPC 2.0 in both directions, one object on each line."""

import asyncio
import itertools
import json
import logging
from collections.abc import Awaitable, Callable
from typing import Any

from agcon.model.outside_json import json_or_none

LINE_BYTES = 256 * 2**20
MOST_OPEN_REQUESTS = 10_000
"""A worker has a few for each conversation that it serves."""
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
INTERNAL_ERROR = -32603
_PIECE_BYTES = 32 * 1024
_STRAY_LINES_LOGGED = 10

OnRequest = Callable[[str, Any], Awaitable[Any]]
OnNotification = Callable[[str, Any], None]

log = logging.getLogger(__name__)


class RpcError(Exception):
    """An error reply. A request handler raises it to send one."""

    def __init__(self, code: int, message: str, data: Any = None) -> None:
        super().__init__(message)
        self.code, self.data = code, data


class PeerGoneError(Exception):
    """The other side closed the stream, or broke the protocol beyond repair."""


class _ExcessError(Exception):
    pass


class Peer:
    """Notifications are handled in order of arrival. Each request gets a task of its own."""

    def __init__(
        self,
        reader: asyncio.StreamReader,
        writer: asyncio.StreamWriter,
        on_request: OnRequest,
        on_notification: OnNotification,
    ) -> None:
        self.excess: str | None = None
        """The limit that it broke, if it was cut off for that: "sent a line of over 256 MB"."""
        self._reader, self._writer = reader, writer
        self._on_request, self._on_notification = on_request, on_notification
        self._ids = itertools.count(1)
        self._replies: dict[int, asyncio.Future[Any]] = {}
        self._handlers: set[asyncio.Task[None]] = set()
        self._gone: str | None = None
        self._stray_lines = itertools.count()

    async def request(self, method: str, params: Any) -> Any:
        if self._gone:
            raise PeerGoneError(self._gone)
        request_id = next(self._ids)
        reply = self._replies[request_id] = asyncio.get_running_loop().create_future()
        try:
            self._send(id=request_id, method=method, params=params)
            return await reply
        finally:
            del self._replies[request_id]

    def notify(self, method: str, params: Any) -> None:
        self._send(method=method, params=params)

    async def serve(self) -> None:
        """Read until the stream ends, then fail whatever still waits for a reply."""
        self._gone, reason = None, "it closed its output"
        try:
            await self._read_lines()
        except _ExcessError as error:
            self.excess, reason = str(error), f"it {error}"
        except ConnectionError as error:
            reason = str(error)
        finally:
            self._gone = reason
            for reply in self._replies.values():
                if not reply.done():
                    reply.set_exception(PeerGoneError(reason))
            for handler in self._handlers:
                handler.cancel()

    def outgoing(self, fields: dict[str, Any]) -> dict[str, Any]:
        """A message as it is written. A protocol that is almost JSON-RPC overrides this."""
        return {"jsonrpc": "2.0", **fields}

    def incoming(self, message: Any) -> Any:
        """A message that was read, as JSON-RPC."""
        return message

    async def _read_lines(self) -> None:
        """Not `readline`, whose limit on a line is also how much of a flood it lets pile up."""
        begun = bytearray()
        while piece := await self._reader.read(_PIECE_BYTES):
            end, *others = piece.split(b"\n")
            begun += end
            if len(begun) > LINE_BYTES:
                raise _ExcessError(f"sent a line of over {LINE_BYTES // 2**20} MB")
            if others:
                self._receive(begun)
                begun = bytearray(others.pop())
            for line in others:
                self._receive(line)
            if len(piece) == _PIECE_BYTES:  # More is buffered, and reading it would not suspend.
                await asyncio.sleep(0)
        self._receive(begun)

    def _send(self, **fields: Any) -> None:
        if not self._gone and not self._writer.is_closing():
            self._writer.write(json.dumps(self.outgoing(fields)).encode() + b"\n")

    def _receive(self, line: bytes | bytearray) -> None:
        match self.incoming(json_or_none(line)):
            case {"method": str(method), "id": int() | str() as request_id} as message:
                if len(self._handlers) >= MOST_OPEN_REQUESTS:
                    raise _ExcessError(f"had over {MOST_OPEN_REQUESTS:,} requests open at once")
                answering = self._answer(request_id, method, message.get("params"))
                self._handlers.add(handler := asyncio.create_task(answering))
                handler.add_done_callback(self._handlers.discard)
            case {"method": str(method)} as message:
                try:
                    self._on_notification(method, message.get("params"))
                except Exception:
                    log.exception("Could not handle the notification %s", method)
            case {"id": int(request_id)} as message:
                if (reply := self._replies.get(request_id)) and not reply.done():
                    _resolve(reply, message)
            case _ if line.strip() and next(self._stray_lines) < _STRAY_LINES_LOGGED:
                log.warning("Ignored a line that is not JSON-RPC: %r", bytes(line[:200]))

    async def _answer(self, request_id: int | str, method: str, params: Any) -> None:
        try:
            self._send(id=request_id, result=await self._on_request(method, params))
        except RpcError as error:
            self._send(id=request_id, error={"code": error.code, "message": str(error)})
        except Exception as error:
            log.exception("Could not answer the request %s", method)
            self._send(id=request_id, error={"code": INTERNAL_ERROR, "message": str(error)})


def _resolve(reply: asyncio.Future[Any], message: dict[str, Any]) -> None:
    match message.get("error"):
        case None:
            reply.set_result(message.get("result"))
        case {"code": int(code), "message": str(text)} as error:
            reply.set_exception(RpcError(code, text, error.get("data")))
        case other:
            reply.set_exception(RpcError(INTERNAL_ERROR, str(other)))
