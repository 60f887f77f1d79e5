"""One connection to a host, on this machine or another."""

import asyncio
import contextlib
import itertools
from collections.abc import Callable
from typing import Any, Self, TypeVar

from pydantic import BaseModel, ValidationError
from websockets.exceptions import ConnectionClosed
from websockets.frames import CloseCode

from agcon.home import Home
from agcon.model.base import Frozen, storable
from agcon.model.errors import ConnectionLostError as ConnectionLostError
from agcon.model.errors import HostNotRunningError as HostNotRunningError
from agcon.model.errors import HostRefusedError as HostRefusedError
from agcon.model.errors import HostUnreachableError, UsageError, error_from_code
from agcon.model.hosts import LOCAL, Remote
from agcon.model.text import one_line
from agcon.protocol import frames
from agcon.protocol.commands import Returns
from agcon.protocol.dialing import Socket, dial
from agcon.protocol.greeting import hello_to, shake_hands, the_host
from agcon.protocol.hosts import find_host
from agcon.protocol.launch import reach
from agcon.protocol.tolerance import tolerantly

R = TypeVar("R", bound=Frozen)
M = TypeVar("M", bound=BaseModel)
OnPush = Callable[[frames.Push], None]


class Client:
    """Use it as `async with await Client.connect() as client`."""

    def __init__(
        self,
        socket: Socket,
        welcome: frames.Welcome,
        remote: Remote | None,
        on_push: OnPush | None,
        transport: contextlib.AsyncExitStack,
    ) -> None:
        self.welcome, self.remote = welcome, remote
        self.host = remote.name if remote else LOCAL
        """What this client calls the host. Every summary and hit that it gives says so."""
        self._socket, self._on_push = socket, on_push
        self._ids = itertools.count(1)
        self._replies: dict[int, asyncio.Future[frames.Reply]] = {}
        self._reading = asyncio.create_task(self._read(transport))

    @classmethod
    async def connect(
        cls,
        home: Home | None = None,
        *,
        host: Remote | str | None = None,
        start: bool = True,
        on_push: OnPush | None = None,
        watch_only: bool = False,
    ) -> Self:
        """Connect to a home's own host, or to the one that `host` gives by name or address.

        A local or ssh host is started, unless `start` is false. With `watch_only`, the host
        refuses every change.
        """
        home = home or Home.locate()
        remote = find_host(home, host) if isinstance(host, str) else host
        hello = hello_to(remote, watch_only=watch_only)
        async with contextlib.AsyncExitStack() as transport:
            if remote:
                socket, welcome = await _reach_remote(remote, hello, transport, start=start)
            else:
                socket, welcome = await _reach_local(home, hello, start=start)
            return cls(socket, welcome, remote, on_push, transport.pop_all())

    async def call(self, command: Returns[R], *, request_id: str | None = None) -> R:
        """Send a command and return its result, or raise the host's `AgconError`."""
        assert isinstance(command, Frozen)
        number = next(self._ids)
        reply = self._replies[number] = asyncio.get_running_loop().create_future()
        try:
            with contextlib.suppress(ConnectionClosed):
                await self._socket.send(_request(number, command, request_id), text=True)
            command.result_type().model_rebuild()  # On first use, while the host works.
            awaited: list[asyncio.Future[Any]] = [reply, self._reading]
            await asyncio.wait(awaited, return_when=asyncio.FIRST_COMPLETED)
        finally:
            del self._replies[number]
        if not reply.done():
            raise await self.lost()
        if fault := reply.result().error:
            raise error_from_code(fault.code, fault.message)
        try:
            return self._named(tolerantly(command.result_type(), reply.result().result))
        except ValidationError:
            raise self._unintelligible() from None

    async def lost(self) -> ConnectionLostError:
        """Wait until the connection ends, and return why it did."""
        await asyncio.shield(self._reading)
        may_return = self._socket.close_code == CloseCode.SERVICE_RESTART
        if may_return or self._socket.close_code == frames.STOPPED_ON_PURPOSE:
            words = f"{the_host(self.remote)} was stopped."
            return ConnectionLostError(words, on_purpose=True, may_return=may_return)
        fate = "stopped answering" if self._socket.fell_silent else "went away"
        reason = one_line(self._socket.close_reason or "")
        return ConnectionLostError(reason or f"{the_host(self.remote)} {fate}.")

    async def close(self) -> None:
        await self._socket.hang_up()
        await asyncio.wait([self._reading])

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _read(self, transport: contextlib.AsyncExitStack) -> None:
        async with transport:
            if self.remote:
                beating = asyncio.create_task(self._socket.beat(self.remote.heartbeat_s))
                transport.callback(beating.cancel)
            with contextlib.suppress(ConnectionClosed):
                async for text in self._socket:
                    self._receive(text)

    def _receive(self, text: str | bytes) -> None:
        try:
            frame = frames.parse_host_frame(text)
        except (ValueError, LookupError, TypeError):
            raise self._unintelligible() from None
        match frame:
            case frames.Reply() if frame.id in self._replies:
                self._replies[frame.id].set_result(frame)
            case _ if self._on_push and isinstance(frame, frames.Push):
                self._on_push(self._named(frame))

    def _named(self, value: M) -> M:
        """A host calls itself `local`, in a result or in the list of things that a result holds."""
        if not self.remote:
            return value
        update: dict[str, object] = {"host": self.host} if _has_a_host(value) else {}
        for name, held in value:
            if isinstance(held, tuple) and held and _has_a_host(held[0]):
                update[name] = tuple(map(self._named, held))
            elif _has_a_host(held):
                update[name] = self._named(held)
        return value.model_copy(update=update) if update else value

    def _unintelligible(self) -> HostRefusedError:
        return HostRefusedError(
            f"{the_host(self.remote)} (agcon {one_line(self.welcome.version)}) sent something "
            "that this client cannot read. Run the same version on both sides."
        )


def _has_a_host(value: object) -> bool:
    return isinstance(value, BaseModel) and "host" in type(value).model_fields


def _request(number: int, command: Frozen, request_id: str | None) -> bytes:
    envelope = frames.Envelope(id=number, request_id=request_id, command=storable(command))
    data = envelope.model_dump_json().encode()
    if len(data) > frames.REQUEST_BYTES:
        limit = frames.REQUEST_BYTES // 2**20
        raise UsageError(f"That is over {limit} MB. Put it in a file and name the file instead.")
    return data


async def _reach_local(
    home: Home, hello: frames.Hello, *, start: bool
) -> tuple[Socket, frames.Welcome]:
    async def attempt(path: str) -> tuple[Socket, frames.Welcome]:
        return await shake_hands(await dial(unix=True, path=path), hello, None)

    return await reach(home, attempt, start=start)


async def _reach_remote(
    remote: Remote, hello: frames.Hello, transport: contextlib.AsyncExitStack, *, start: bool
) -> tuple[Socket, frames.Welcome]:
    from agcon.protocol.ssh import open_ssh
    from agcon.protocol.tcp import open_tcp

    try:
        async with asyncio.timeout(remote.connect_timeout_s):
            if remote.address.scheme == "ssh":
                socket = await transport.enter_async_context(open_ssh(remote, start=start))
            else:
                transport.callback((socket := await open_tcp(remote)).transport.abort)
            return await shake_hands(socket, hello, remote)
    except TimeoutError:
        raise HostUnreachableError(
            f"{the_host(remote)} did not answer within {remote.connect_timeout_s:g} s."
        ) from None
    except ConnectionClosed:
        raise ConnectionLostError(f"{the_host(remote)} hung up.") from None
