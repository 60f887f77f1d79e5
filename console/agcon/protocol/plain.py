"""One question to a local host that is running, in plain JSON.

Importing `Client`, with pydantic, asyncio and websockets, takes several times as long as all the
rest of `agcon ls`. This is the little of WebSocket that is needed in its place.
"""

import contextlib
import json
import os
import socket
import time
from typing import Any, NamedTuple

from agcon import __version__
from agcon.home import Home
from agcon.model.text import well_formed
from agcon.protocol.versions import PROTOCOL

Json = dict[str, Any]

_UPGRADE = (
    b"GET / HTTP/1.1\r\nHost: localhost\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
    b"Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n"
)
_FINAL, _TEXT, _CLOSE = 0x80, 0x1, 0x8
_LONGEST_HEAD_BYTES = 8_192


class Answer(NamedTuple):
    result: Json
    settings_problem: str | None = None


def ask(home: Home, query: Json, seconds: float) -> Answer | None:
    """None for any trouble at all, which `Client` can mend or explain."""
    environment = {well_formed(name): well_formed(value) for name, value in os.environ.items()}
    hello = {"type": "hello", "protocol": PROTOCOL, "operator": "", "environment": environment}
    with contextlib.suppress(OSError, ValueError), socket.socket(socket.AF_UNIX) as unix:
        if home.socket.parent.stat().st_uid != os.getuid():
            return None
        link = _Link(unix, os.fspath(home.socket), seconds)
        link.send(_TEXT, json.dumps(hello | {"watch_only": True}).encode())
        # Nothing checks the shape of the result, so it has to be this very version's.
        if (welcome := link.receive()).get("version") != __version__:
            return None
        link.send(_TEXT, json.dumps({"id": 1, "command": query}).encode())
        result: Json | None = link.receive().get("result")
        link.send(_CLOSE, (1000).to_bytes(2))
        return None if result is None else Answer(result, welcome.get("settings_problem"))
    return None


class _Link:
    def __init__(self, unix: socket.socket, path: str, seconds: float) -> None:
        self._socket, self._deadline = unix, time.monotonic() + seconds
        unix.settimeout(seconds)
        unix.connect(path)
        unix.sendall(_UPGRADE)
        head = b""
        while not head.endswith(b"\r\n\r\n") and len(head) < _LONGEST_HEAD_BYTES:
            head += self._read(1)
        if not head.startswith(b"HTTP/1.1 101 "):
            raise ConnectionRefusedError

    def send(self, opcode: int, data: bytes) -> None:
        """The mask is zeros: it guards against proxies, and a Unix socket has none."""
        size = len(data)
        code, more = (size, 0) if size < 126 else (126, 2) if size < 2**16 else (127, 8)
        head = bytes([_FINAL | opcode, 0x80 | code]) + (size.to_bytes(more) if more else b"")
        self._socket.sendall(head + bytes(4) + data)

    def receive(self) -> Json:
        """A host sends each message as one frame, and no ping unless it is asked for them."""
        kind, size = self._read(2)
        if kind != _FINAL | _TEXT:
            raise ConnectionResetError
        if size >= 126:
            size = int.from_bytes(self._read(2 if size == 126 else 8))
        message = json.loads(self._read(size))
        return message if isinstance(message, dict) else {}

    def _read(self, size: int) -> bytearray:
        data = bytearray()
        while len(data) < size:
            if (left := self._deadline - time.monotonic()) <= 0:
                raise TimeoutError
            self._socket.settimeout(left)
            if not (part := self._socket.recv(min(size - len(data), 2**20))):
                raise ConnectionResetError
            data += part
        return data
