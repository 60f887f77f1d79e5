"""The local socket, which is made again if it is removed, as by a cleaner of /tmp."""

import asyncio
import logging
import os
from collections.abc import Awaitable, Callable

from websockets.asyncio.server import Server

from agcon.home import Home
from agcon.model.errors import AgconError

LOOK_SECONDS = 1.0

log = logging.getLogger(__name__)


class Doorway:
    def __init__(self, home: Home, listen: Callable[[str], Awaitable[Server]]) -> None:
        """The caller holds the home's lock."""
        self._home, self._listen = home, listen
        self._lock = home.lock.stat()
        self._servers: list[Server] = []

    async def open(self) -> Server:
        path = self._home.socket
        path.unlink(missing_ok=True)  # It can only be a dead host's.
        self._servers.append(server := await self._listen(os.fspath(path)))
        path.chmod(0o600)
        log.info("Listening on %s, pid %d", path, os.getpid())
        return server

    async def keep_open(self) -> None:
        """Return if the home is removed or replaced. What is written from then on is lost."""
        while self._is_ours():
            if not os.path.lexists(self._home.socket):
                try:
                    self._home.prepare()
                    await self.open()
                except (AgconError, OSError) as error:
                    log.warning("The socket is gone, and cannot be made again: %s", error)
            await asyncio.sleep(LOOK_SECONDS)
        log.error("%s is gone, so another host could start.", self._home.lock)

    def shut(self) -> None:
        """To new clients."""
        if self._is_ours():
            self._home.socket.unlink(missing_ok=True)

    async def close(self) -> None:
        for server in self._servers:
            server.close()
            await server.wait_closed()

    def _is_ours(self) -> bool:
        try:
            return os.path.samestat(self._lock, self._home.lock.stat())
        except OSError as error:
            return not isinstance(error, FileNotFoundError)
