"""An MCP server that agcon starts, on its standard streams."""

import asyncio
from collections.abc import Sequence
from typing import Any, Self

from agcon.model.base import Environment, JsonObject
from agcon.runtimes.tools.faults import RefusedError, UnansweredError
from agcon.runtimes.tools.mcp.client import Client
from agcon.runtimes.transport.child import Child
from agcon.runtimes.transport.jsonrpc import PeerGoneError

EXIT_SECONDS = 0.5


class StdioLink:
    def __init__(self, child: Child) -> None:
        self.version: str | None = None
        self._child = child
        self._abandoned = False

    @classmethod
    async def start(
        cls, client: Client, command: Sequence[str], cwd: str, environment: Environment
    ) -> Self:
        try:
            child = await Child.spawn(
                command,
                cwd=cwd,
                environment=environment,
                on_request=client.answer,
                on_notification=client.hear,
                tethered=True,
            )
        except (OSError, ValueError) as error:
            why = error.strerror if isinstance(error, OSError) else error
            raise RefusedError(f"{command[0]} cannot be started: {why}") from None
        return cls(child)

    @property
    def alive(self) -> bool:
        """A server that was left in mid-call is ended: only that is sure to stop the call."""
        return self._child.alive and not self._abandoned

    async def request(self, method: str, params: JsonObject) -> Any:
        if not self._child.alive:
            raise RefusedError(f"it {await self._child.obituary()}")
        try:
            return await self._child.peer.request(method, params)
        except PeerGoneError:
            raise UnansweredError(f"it {await self._child.obituary()}") from None
        except asyncio.CancelledError:
            self._abandoned = True
            raise

    async def notify(self, method: str, params: JsonObject) -> None:
        self._child.peer.notify(method, params)

    async def close(self) -> None:
        await self._child.close(0 if self._abandoned else EXIT_SECONDS)
