"""An agent's process that starts while the operator types the first message."""

import asyncio
from dataclasses import replace
from typing import NamedTuple

from agcon.runtimes.acp.connection import Connection
from agcon.runtimes.acp.settings import Launch

UNUSED_SECONDS = 300


class Starting(NamedTuple):
    connection: Connection
    greeting: asyncio.Task[None]


async def start(launch: Launch) -> Starting:
    connection = Connection(launch)
    await connection.spawn()
    return Starting(connection, asyncio.create_task(connection.greet()))


class Spare:
    """There is at most one. It is greeted, and is told of no session, prompt or tool."""

    def __init__(self) -> None:
        self._held: Starting | None = None
        self._timer: asyncio.TimerHandle | None = None
        self._spawning = asyncio.Lock()
        self._ending: set[asyncio.Task[None]] = set()

    async def prepare(self, launch: Launch) -> None:
        async with self._spawning:
            fitting = self._take(launch)
            self._end()
            self._held = fitting or await start(launch)
            self._timer = asyncio.get_running_loop().call_later(UNUSED_SECONDS, self._end)

    async def take(self, launch: Launch) -> Starting | None:
        """None if it has failed, so that a run reports only what it meets itself."""
        async with self._spawning:
            return self._take(replace(launch, tools=()))

    async def close(self) -> None:
        async with self._spawning:
            self._end()
        await asyncio.gather(*self._ending)

    def _take(self, launch: Launch) -> Starting | None:
        if self._held is None:
            return None
        connection, greeting = self._held
        its = connection.launch
        is_alike = its == launch and its.environment == launch.environment
        is_sound = connection.child.alive and not (greeting.done() and greeting.exception())
        return self._release() if is_alike and is_sound else None

    def _release(self) -> Starting | None:
        if self._timer:
            self._timer.cancel()
        held, self._held = self._held, None
        return held

    def _end(self) -> None:
        if held := self._release():
            self._ending.add(task := asyncio.create_task(_close(held)))
            task.add_done_callback(self._ending.discard)


async def _close(unused: Starting) -> None:
    unused.greeting.cancel()
    await asyncio.gather(unused.greeting, return_exceptions=True)
    await unused.connection.close()
