"""The TCP port. Whoever has yet to show a token gets little room, little time and few bytes."""

import asyncio
import contextlib
import logging
import socket as sockets
import ssl
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from http import HTTPStatus

from websockets.asyncio.server import Server
from websockets.exceptions import WebSocketException
from websockets.http11 import Request, Response
from websockets.protocol import State
from websockets.server import ServerProtocol

from agcon.host.serving.port import Port
from agcon.host.serving.session import Pass, Peer
from agcon.model.errors import SettingsError
from agcon.protocol.frames import REQUEST_BYTES, TOKEN_WITHDRAWN
from agcon.protocol.heartbeat import GOODBYE_SECONDS, Heeding
from agcon.protocol.tokens import Token, bearer_of
from agcon.runtimes.secrets import known

MOST_STRANGERS = 64
STRANGER_SECONDS = 10
STRANGER_BYTES = 16_384
MOST_CONNECTIONS_OF_A_TOKEN = 64
REVIEW_SECONDS = 0.5
COMPLAINT_SECONDS = 60
"""Refusals are logged no more often, so that a stranger cannot fill the disk."""

log = logging.getLogger(__name__)


class _Guest(Peer):
    token: Token | None = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        Heeding.connection_made(self, transport)  # Without the task that its server would start.

    def data_received(self, data: bytes) -> None:
        if self.token is None and self.received + len(data) > STRANGER_BYTES:
            self.transport.abort()
        else:
            super().data_received(data)


class Listener:
    """It accepts for itself, since a server of the library's sees no peer until TLS is set up."""

    def __init__(
        self, port: Port, server: Server, serve: Callable[[Peer, Pass], Awaitable[None]]
    ) -> None:
        self._port, self._server, self._serve = port, server, serve
        self._strangers: dict[asyncio.Task[None], str] = {}
        self._guests: set[_Guest] = set()
        self._last_seen: dict[str, str] = {}
        self._refusals, self._complained_at = 0, -float(COMPLAINT_SECONDS)

    async def run(self) -> None:
        """Until cancelled, which ends every connection."""
        loop = asyncio.get_running_loop()
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._review_tokens())
            if self._port.tls:
                tasks.create_task(self._review_certificate())
            while True:
                try:
                    raw, address = await loop.sock_accept(self._port.socket)
                except OSError as error:
                    self._complain("a peer", f"it could not be accepted ({error.strerror})")
                    await asyncio.sleep(REVIEW_SECONDS)
                    continue
                self._make_room()
                self._strangers[tasks.create_task(self._attend(raw, address[0]))] = address[0]
                await asyncio.sleep(0)  # A flood would otherwise never let anything else run.

    def _make_room(self) -> None:
        """The oldest of the busiest address goes, so that idle peers lock nobody out."""
        if len(self._strangers) >= MOST_STRANGERS:
            ((busiest, _),) = Counter(self._strangers.values()).most_common(1)
            oldest = next(task for task, peer in self._strangers.items() if peer == busiest)
            del self._strangers[oldest]
            oldest.cancel()

    async def _attend(self, raw: sockets.socket, peer: str) -> None:
        protocol = ServerProtocol(max_size=REQUEST_BYTES)
        guest = _Guest(protocol, self._server, ping_interval=None, close_timeout=GOODBYE_SECONDS)
        try:
            if token := await self._let_in(guest, raw, peer):
                if self._last_seen.get(token.name) != peer:
                    self._last_seen[token.name] = peer
                    log.info("%s connected from %s, to %s", token.name, peer, token.role)
                await self._serve(guest, Pass(token, lambda: token in self._port.tokens()))
        except Exception:
            log.exception("A connection from %s failed", peer)
        finally:
            self._guests.discard(guest)
            if hasattr(guest, "transport"):
                guest.transport.abort()

    async def _let_in(self, guest: _Guest, raw: sockets.socket, peer: str) -> Token | None:
        try:
            with contextlib.suppress(OSError):
                raw.setsockopt(sockets.IPPROTO_TCP, sockets.TCP_NODELAY, 1)
            async with asyncio.timeout(STRANGER_SECONDS):
                loop = asyncio.get_running_loop()
                await loop.connect_accepted_socket(lambda: guest, raw, ssl=self._port.tls)
                await guest.handshake(
                    lambda _, request: self._judge(guest, request, peer), server_header=None
                )
        except ssl.SSLError as error:
            self._complain(peer, f"TLS failed ({error.reason})")
        except (OSError, WebSocketException):
            pass
        else:
            return guest.token if guest.state is State.OPEN else None
        finally:
            if task := asyncio.current_task():
                self._strangers.pop(task, None)
        return None

    def _judge(self, guest: _Guest, request: Request, peer: str) -> Response | None:
        def refuse(status: HTTPStatus, reason: str) -> Response:
            self._complain(peer, reason)
            return guest.respond(status, f"Refused: {reason}.\n")

        if "Origin" in request.headers:
            return refuse(HTTPStatus.FORBIDDEN, "web pages may not connect")
        scheme, _, secret = " ".join(request.headers.get_all("Authorization")).partition(" ")
        token = bearer_of(secret, self._port.tokens())
        if self._port.token_problem:
            return refuse(HTTPStatus.SERVICE_UNAVAILABLE, "tokens cannot be checked at present")
        if token is None or scheme.lower() != "bearer":
            return refuse(HTTPStatus.UNAUTHORIZED, "no valid token")
        if sum(other.token == token for other in self._guests) >= MOST_CONNECTIONS_OF_A_TOKEN:
            return refuse(HTTPStatus.TOO_MANY_REQUESTS, f"{token.name} has too many connections")
        known.learn({secret: f"token {token.name}"})
        guest.token = token
        self._guests.add(guest)
        return None

    async def _review_tokens(self) -> None:
        while True:
            await asyncio.sleep(REVIEW_SECONDS)
            valid = self._port.tokens() if self._guests else ()
            await asyncio.gather(
                *(
                    guest.hang_up(TOKEN_WITHDRAWN, "The token was revoked or changed.")
                    for guest in self._guests
                    if guest.token not in valid
                )
            )

    async def _review_certificate(self) -> None:
        while True:
            await asyncio.sleep(REVIEW_SECONDS)
            with contextlib.suppress(SettingsError):  # Half renewed. The old one serves meanwhile.
                await asyncio.to_thread(self._port.renew_certificate)

    def _complain(self, peer: str, reason: str) -> None:
        self._refusals += 1
        if time.monotonic() - self._complained_at >= COMPLAINT_SECONDS:
            log.warning("Refused %s: %s. Refusals so far: %d", peer, reason, self._refusals)
            self._complained_at = time.monotonic()
