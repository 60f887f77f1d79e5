"""Connecting to an agent's server. gRPC is loaded on first use, off the event loop."""

import asyncio
import contextlib
import importlib
import importlib.util
import os
from collections.abc import AsyncIterator
from pathlib import Path
from typing import TYPE_CHECKING

from agcon.model.agents import Agent
from agcon.model.base import Environment
from agcon.model.errors import SettingsError
from agcon.runtimes.ax.settings import AxSettings
from agcon.runtimes.transport.http import Server

if TYPE_CHECKING:
    from agcon.runtimes.ax.transport import Connection

_NEEDED = ("grpc", "google.protobuf")
_FIX = "Install them with `pip install 'agcon[ax]'`, then run `agcon host stop`."
# The host forks only to start other programs. gRPC's handlers would hold up each such fork, and
# write to the child's standard error.
_FORK_SUPPORT = "GRPC_ENABLE_FORK_SUPPORT"


class Dialler:
    def __init__(self) -> None:
        self._loading = asyncio.Lock()
        self._loaded = False

    def require_libraries(self, agent: Agent) -> None:
        if not (self._loaded or all(map(_is_installed, _NEEDED))):
            raise SettingsError(f"Agent {agent.id} needs grpcio and protobuf. {_FIX}")

    async def load(self) -> None:
        async with self._loading:
            if self._loaded:
                return
            before, os.environ[_FORK_SUPPORT] = os.environ.get(_FORK_SUPPORT), "0"
            try:
                await asyncio.to_thread(_start_grpc)
            except ImportError as error:
                raise SettingsError(f"grpcio or protobuf does not load: {error}. {_FIX}") from None
            finally:
                # Work that a remote client starts inherits the host's variables.
                del os.environ[_FORK_SUPPORT]
                os.environ.update({} if before is None else {_FORK_SUPPORT: before})
            self._loaded = True

    @contextlib.asynccontextmanager
    async def connect(self, agent: Agent, environment: Environment) -> AsyncIterator["Connection"]:
        """Raises `CallError` if the server cannot be reached."""
        self.require_libraries(agent)
        await self.load()
        from agcon.runtimes.ax.transport import Connection

        settings = AxSettings.of(agent)
        server = Server(agent.id, settings, environment)
        connection = Connection(settings, server, _authority(agent, server.ca_file))
        try:
            await connection.reach()
            yield connection
        finally:
            await connection.close()


def _start_grpc() -> None:
    importlib.import_module("agcon.runtimes.ax.transport").start()


def _is_installed(module: str) -> bool:
    try:
        return importlib.util.find_spec(module) is not None
    except ModuleNotFoundError:
        return False


def _authority(agent: Agent, path: str | None) -> bytes | None:
    if path is None:
        return None
    try:
        if b"-----BEGIN CERTIFICATE-----" in (pem := Path(path).read_bytes()):
            return pem
        why = "holds no PEM certificate"
    except OSError as error:
        why = f"cannot be read: {error.strerror}"
    raise SettingsError(f"Agent {agent.id}: its ca_file, {path}, {why}.")
