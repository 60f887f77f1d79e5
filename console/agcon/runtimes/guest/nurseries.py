"""One SDK's nurseries, from which its workers come."""

import asyncio
from collections.abc import Hashable

from agcon.model.base import JsonObject
from agcon.model.errors import SettingsError
from agcon.runtimes.guest.nursery import Nursery, deciding
from agcon.runtimes.guest.settings import Launch, Sdk
from agcon.runtimes.guest.worker import Worker

IDLE_KEPT = 4
"""Each holds an SDK in memory, and every caller with another `PATH` gets its own."""


class Nurseries:
    def __init__(self, sdk: Sdk) -> None:
        self._sdk = sdk
        self._running: dict[Hashable, Nursery] = {}

    async def worker(self, launch: Launch, params: JsonObject) -> Worker:
        """A new one, whose engine is prepared. The caller closes it."""
        worker = Worker(self._nursery(launch), launch, params)
        try:
            await self._retire_idle()
            await worker.start()
        except BaseException:
            await worker.close()
            raise
        return worker

    async def close(self) -> None:
        await asyncio.gather(*(nursery.close() for nursery in self._running.values()))

    async def _retire_idle(self) -> None:
        idle = [key for key, nursery in self._running.items() if not nursery.workers]
        await asyncio.gather(*(self._running.pop(key).close() for key in idle[:-IDLE_KEPT]))

    def _nursery(self, launch: Launch) -> Nursery:
        key = launch.python, frozenset(deciding(launch.environment).items())
        if key not in self._running or not self._running[key].alive:
            try:
                self._running[key] = Nursery(launch.python, self._sdk, launch.environment)
            except OSError as error:
                raise SettingsError(
                    f"Agent {launch.agent} cannot start {launch.python}: {error.strerror}."
                ) from None
        return self._running[key]
