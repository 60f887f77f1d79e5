"""One run's hold on its conversation's process."""

import asyncio
from typing import Generic

from agcon.runtimes.interface import Assignment
from agcon.runtimes.transport.pool import Connection, Pool


class Lease(Generic[Connection]):
    """Whatever `connection` is when the run ends has to be released."""

    def __init__(self, pool: Pool[Connection], job: Assignment) -> None:
        self.connection: Connection | None = None
        self._pool, self._key = pool, (job.conversation, job.agent.id)

    async def take(self) -> Connection | None:
        """The one that an earlier run kept, if any."""
        self.connection = await self._pool.take(self._key)
        return self.connection

    async def discard(self) -> None:
        """End it. If the run is cancelled meanwhile, the pool sees that through."""
        connection, self.connection = self.connection, None
        if connection:
            await asyncio.shield(self._pool.discard(self._key, connection))

    async def release(self, *, keep: bool) -> None:
        if keep and self.connection:
            self._pool.keep(self._key, self.connection)
            self.connection = None
        await self.discard()

    def abandon(self) -> None:
        """End it without waiting. The conversation's next run waits instead."""
        connection, self.connection = self.connection, None
        if connection:
            self._pool.discard(self._key, connection)
