"""Opening a WebSocket to a host, the same way over every transport."""

from typing import Any

from websockets.asyncio.client import ClientConnection, connect

from agcon.protocol.heartbeat import GOODBYE_SECONDS, Heeding


class Socket(Heeding, ClientConnection):
    pass


class _Direct(connect):
    def process_redirect(self, exc: Exception) -> Exception:
        return exc


async def dial(uri: str = "ws://localhost/", **transport: Any) -> Socket:
    """It goes through no proxy and follows no redirect. The caller limits the time."""
    socket = await _Direct(
        uri,
        create_connection=Socket,
        proxy=None,
        compression=None,
        max_size=None,
        open_timeout=None,
        ping_interval=None,
        close_timeout=GOODBYE_SECONDS,
        **transport,
    )
    assert isinstance(socket, Socket)
    return socket
