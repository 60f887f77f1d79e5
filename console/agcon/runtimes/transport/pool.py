"""Agent processes between turns. Starting one can take seconds, and each holds much memory."""

import asyncio
from typing import Generic, NamedTuple, Protocol, TypeVar

from agcon.model.base import AgentId, ConversationId

IDLE_SECONDS = 600
IDLE_RESTORABLE = 4
IDLE_OTHERS = 32
"""More of these are kept, and for longer, since each is the only holder of its session."""

Key = tuple[ConversationId, AgentId]


class Poolable(Protocol):
    @property
    def can_restore(self) -> bool:
        """Whether another process could take up its session."""

    async def close(self) -> None: ...


Connection = TypeVar("Connection", bound=Poolable)


class _Idle(NamedTuple, Generic[Connection]):
    connection: Connection
    timer: asyncio.TimerHandle | None


class Pool(Generic[Connection]):
    def __init__(self) -> None:
        self._idle: dict[Key, _Idle[Connection]] = {}
        self._closing: dict[asyncio.Task[None], Key] = {}

    async def take(self, key: Key) -> Connection | None:
        """The conversation's process, if it has one. Any earlier one has let go of the session."""
        if earlier := [task for task, owner in self._closing.items() if owner == key]:
            await asyncio.wait(earlier)
        return self._remove(key) if key in self._idle else None

    def keep(self, key: Key, connection: Connection) -> None:
        restorable, timer = connection.can_restore, None
        if restorable:
            timer = asyncio.get_running_loop().call_later(IDLE_SECONDS, self._retire, key)
        self._idle[key] = _Idle(connection, timer)
        alike = [k for k, idle in self._idle.items() if idle.connection.can_restore == restorable]
        if len(alike) > (IDLE_RESTORABLE if restorable else IDLE_OTHERS):
            self._retire(alike[0])

    def discard(self, key: Key, connection: Connection) -> asyncio.Task[None]:
        """End a process, in a task that the end of a run does not cut short."""
        task = asyncio.create_task(connection.close())
        self._closing[task] = key
        task.add_done_callback(self._closing.pop)
        return task

    async def close(self) -> None:
        for key in list(self._idle):
            self._retire(key)
        await asyncio.gather(*self._closing)

    def _retire(self, key: Key) -> None:
        self.discard(key, self._remove(key))

    def _remove(self, key: Key) -> Connection:
        connection, timer = self._idle.pop(key)
        if timer:
            timer.cancel()
        return connection
