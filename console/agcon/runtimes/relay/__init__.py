"""Exact caps for a program that calls its model itself: a metering relay on loopback.

A runtime keeps one `Relay`, closes it with itself, and wraps each run in a meter:

    upstream = Upstream.of(agent.id, "openai", base_url, api_key_env, environment)
    async with relay.meter(turn, upstream, model) as meter:
        ...  # Run the program with `upstream.hidden_from(environment)` as its environment,
        ...  # `meter.url` as its provider's base URL, and `meter.token` as its key.
        if meter.paused:
            return Paused()  # The program's own error is only the echo of the cap.
        if the_turn_failed:
            return meter.failure or Failed(message=its_own_words)

The meter opens and closes every model call, so the adapter reports none. Text and tool calls
belong to `meter.call`. Such an agent declares `gates_model_calls` and every cap, through
`Runtime.capabilities_of`.
"""

import asyncio
import contextlib
import hmac
import importlib
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import TYPE_CHECKING

from agcon.model.base import EntryId
from agcon.runtimes.interface import Turn
from agcon.runtimes.relay.meter import Meter
from agcon.runtimes.relay.upstream import Upstream

if TYPE_CHECKING:
    from agcon.runtimes.relay.server import Server

__all__ = ["Meter", "Relay", "Upstream"]


class Relay:
    """Listens from its first use until it is closed, at one address."""

    def __init__(self) -> None:
        self._secret = secrets.token_bytes(32)
        self._meters: dict[str, Meter] = {}
        self._server: Server | None = None
        self._starting = asyncio.Lock()

    async def url(self) -> str:
        """The base URL that stands for every upstream's. The token tells them apart."""
        async with self._starting:
            if self._server is None:
                # The HTTP library takes a fifth of a second to import.
                await asyncio.to_thread(importlib.import_module, f"{__name__}.server")
                from agcon.runtimes.relay.server import Server

                self._server = await Server.listening(self._meters)
            return self._server.url

    @contextlib.asynccontextmanager
    async def meter(
        self,
        turn: Turn,
        upstream: Upstream,
        model: str,
        *,
        catch_up: Callable[[], Awaitable[None]] | None = None,
        execution: EntryId | None = None,
    ) -> AsyncIterator[Meter]:
        """Accept this execution's token until the block is left, which ends the calls in flight.

        An agent gets the same token for each run of one execution. `model` names a call whose
        request does not. `catch_up` is awaited before each call, for an adapter to record first
        what its program has already done. `execution` is an earlier one, for a program that has to
        stay alive and cannot be given a new token.
        """
        job = turn.assignment
        whose = f"{job.conversation} {execution or job.execution} {job.agent.id}".encode()
        token = f"agcon-{hmac.new(self._secret, whose, 'sha256').hexdigest()}"
        meter = Meter(turn, upstream, model, await self.url(), token, catch_up)
        self._meters[token] = meter
        try:
            yield meter
        finally:
            if self._meters.get(token) is meter:
                del self._meters[token]
            meter.close()

    async def close(self) -> None:
        server, self._server = self._server, None
        if server:
            await server.close()
