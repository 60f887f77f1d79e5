"""One connection to a host."""

import asyncio
import contextlib
import itertools
import os
import pwd
import time
from collections.abc import Callable
from typing import Any, Self, TypeVar

from websockets.asyncio.client import ClientConnection, unix_connect
from websockets.exceptions import ConnectionClosed, WebSocketException

from agcon.home import Home
from agcon.model.base import Frozen, storable
from agcon.model.errors import HostUnreachableError, UsageError, error_from_code
from agcon.model.text import well_formed
from agcon.protocol import frames
from agcon.protocol.commands import Returns
from agcon.protocol.launch import launch_host

R = TypeVar("R", bound=Frozen)
OnPush = Callable[[frames.Push], None]

START_SECONDS = 30
RELAUNCH_SECONDS = 1.5


class HostNotRunningError(HostUnreachableError):
    pass


class ConnectionLostError(HostUnreachableError):
    """The link broke. A change that was under way may or may not have been made."""

    def __init__(self, message: str, *, on_purpose: bool = False) -> None:
        super().__init__(message)
        self.on_purpose = on_purpose


class Client:
    """Use it as `async with await Client.connect() as client`."""

    def __init__(
        self, socket: ClientConnection, welcome: frames.Welcome, on_push: OnPush | None
    ) -> None:
        self.welcome = welcome
        self._socket, self._on_push = socket, on_push
        self._ids = itertools.count(1)
        self._replies: dict[int, asyncio.Future[frames.Reply]] = {}
        self._reading = asyncio.create_task(self._read())

    @classmethod
    async def connect(
        cls, home: Home | None = None, *, start: bool = True, on_push: OnPush | None = None
    ) -> Self:
        """Connect to a home's host, starting it unless `start` is false."""
        home = home or Home.locate()
        deadline, launched_at = time.monotonic() + START_SECONDS, None
        while True:
            try:
                return cls(*await _shake_hands(home), on_push)
            except (OSError, WebSocketException, EOFError) as error:
                if not start and not isinstance(error, TimeoutError):
                    raise HostNotRunningError("The host is not running.") from error
                if not start or time.monotonic() > deadline:
                    raise HostUnreachableError(
                        f"The host does not answer on {home.socket}. See {home.host_log}."
                    ) from error
            if launched_at is None or time.monotonic() - launched_at > RELAUNCH_SECONDS:
                await launch_host(home)
                launched_at = time.monotonic()
            else:
                await asyncio.sleep(0.03)

    async def call(self, command: Returns[R], *, request_id: str | None = None) -> R:
        """Send a command and return its result, or raise the host's `AgconError`."""
        assert isinstance(command, Frozen)
        number = next(self._ids)
        reply = self._replies[number] = asyncio.get_running_loop().create_future()
        try:
            with contextlib.suppress(ConnectionClosed):
                await self._socket.send(_request(number, command, request_id), text=True)
            awaited: list[asyncio.Future[Any]] = [reply, self._reading]
            await asyncio.wait(awaited, return_when=asyncio.FIRST_COMPLETED)
        finally:
            del self._replies[number]
        if not reply.done():
            raise await self.lost()
        if fault := reply.result().error:
            raise error_from_code(fault.code, fault.message)
        return command.result_type().model_validate(reply.result().result)

    async def lost(self) -> ConnectionLostError:
        """Wait until the connection ends, and return why it did."""
        await asyncio.shield(self._reading)
        if self._socket.close_code == frames.STOPPED_ON_PURPOSE:
            return ConnectionLostError("The host was stopped.", on_purpose=True)
        return ConnectionLostError(self._socket.close_reason or "The host went away.")

    async def close(self) -> None:
        await self._socket.close()
        await asyncio.wait([self._reading])

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _read(self) -> None:
        with contextlib.suppress(ConnectionClosed):
            async for text in self._socket:
                match frame := frames.parse_host_frame(text):
                    case frames.Reply() if frame.id in self._replies:
                        self._replies[frame.id].set_result(frame)
                    case _ if self._on_push and isinstance(frame, frames.Push):
                        self._on_push(frame)


def _request(number: int, command: Frozen, request_id: str | None) -> bytes:
    envelope = frames.Envelope(id=number, request_id=request_id, command=storable(command))
    data = envelope.model_dump_json().encode()
    if len(data) > frames.REQUEST_BYTES:
        limit = frames.REQUEST_BYTES // 2**20
        raise UsageError(f"That is over {limit} MB. Put it in a file and name the file instead.")
    return data


async def _shake_hands(home: Home) -> tuple[ClientConnection, frames.Welcome]:
    if home.socket.parent.stat().st_uid != os.getuid():
        raise HostUnreachableError(f"{home.socket.parent} belongs to another user.")
    socket = await unix_connect(
        os.fspath(home.socket), compression=None, max_size=None, ping_interval=None, close_timeout=1
    )
    environment = {well_formed(name): well_formed(value) for name, value in os.environ.items()}
    await socket.send(frames.Hello(operator=_user(), environment=environment).model_dump_json())
    welcome = frames.Welcome.model_validate_json(await socket.recv())
    if welcome.protocol != frames.PROTOCOL:
        await socket.close()
        raise HostUnreachableError(
            f"The running host (agcon {welcome.version}, pid {welcome.pid}) speaks protocol "
            f"{welcome.protocol}, and this client {frames.PROTOCOL}. Stop it once its work is done."
        )
    return socket, welcome


def _user() -> str:
    try:
        return pwd.getpwuid(os.getuid()).pw_name
    except KeyError:
        return f"uid {os.getuid()}"
