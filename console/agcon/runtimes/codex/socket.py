"""An app server that somebody else runs: the same messages, one in each WebSocket frame."""

import asyncio
import contextlib
from typing import Self
from urllib.parse import urlsplit

from websockets.asyncio.client import ClientConnection, connect, unix_connect
from websockets.exceptions import ConnectionClosed, InvalidStatus, WebSocketException

from agcon.runtimes.codex.settings import UNIX
from agcon.runtimes.endpoints import is_this_machine, shown
from agcon.runtimes.transport.jsonrpc import LINE_BYTES, OnNotification, OnRequest, Peer

OPEN_SECONDS = 15
CLOSE_SECONDS = 1


class UnreachableError(Exception):
    """The message is a sentence that names the server."""


class _Pipes(asyncio.Transport):
    """What the streams of a `Peer` take for their transport."""

    def __init__(self) -> None:
        super().__init__()
        self.lines: asyncio.Queue[bytes] = asyncio.Queue()
        self.has_room = asyncio.Event()
        self.has_room.set()
        self._closed = False

    def pause_reading(self) -> None:
        self.has_room.clear()

    def resume_reading(self) -> None:
        self.has_room.set()

    def write(self, data: bytes | bytearray | memoryview) -> None:
        self.lines.put_nowait(bytes(data))

    def is_closing(self) -> bool:
        return self._closed

    def close(self) -> None:
        self._closed = True


class Socket:
    def __init__(
        self, socket: ClientConnection, on_request: OnRequest, on_notification: OnNotification
    ) -> None:
        self._socket, self._pipes = socket, _Pipes()
        self._reader = asyncio.StreamReader()
        self._reader.set_transport(self._pipes)
        loop = asyncio.get_running_loop()
        writer = asyncio.StreamWriter(self._pipes, asyncio.Protocol(), None, loop)
        self.peer = Peer(self._reader, writer, on_request, on_notification)
        work = (self.peer.serve(), self._receive(), self._send())
        self._tasks = [asyncio.create_task(one) for one in work]

    @classmethod
    async def open(
        cls, url: str, token: str | None, on_request: OnRequest, on_notification: OnNotification
    ) -> Self:
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        try:
            async with asyncio.timeout(OPEN_SECONDS):
                return cls(await _connect(url, headers), on_request, on_notification)
        except InvalidStatus as error:
            status = error.response.status_code
            advice = " Name the variable with its token in token_env." if status == 401 else ""
            raise UnreachableError(f"{shown(url)} answered HTTP {status}.{advice}") from None
        except (OSError, WebSocketException) as error:
            why = str(error) or "no answer"
            raise UnreachableError(f"{shown(url)} cannot be reached: {why}.") from None

    @property
    def alive(self) -> bool:
        return not self._tasks[0].done()

    async def close(self) -> None:
        self._pipes.close()
        for task in self._tasks:
            task.cancel()
        await asyncio.wait(self._tasks)
        await self._socket.close()

    async def _receive(self) -> None:
        try:
            with contextlib.suppress(ConnectionClosed):
                while await self._pipes.has_room.wait():
                    frame = await self._socket.recv(decode=False)
                    self._reader.feed_data(frame.replace(b"\n", b" ") + b"\n")
        finally:
            self._reader.feed_eof()

    async def _send(self) -> None:
        with contextlib.suppress(ConnectionClosed):
            while True:
                await self._socket.send(await self._pipes.lines.get(), text=True)


def _connect(url: str, headers: dict[str, str]) -> connect:
    if url.startswith(UNIX):
        return unix_connect(
            url.removeprefix(UNIX),
            additional_headers=headers,
            compression=None,
            max_size=LINE_BYTES,
            close_timeout=CLOSE_SECONDS,
        )
    return connect(
        url,
        additional_headers=headers,
        compression=None,
        max_size=LINE_BYTES,
        close_timeout=CLOSE_SECONDS,
        proxy=None if is_this_machine(urlsplit(url).hostname or "") else True,
    )
