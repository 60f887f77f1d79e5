"""What is known of each agent's graph, from the last time that a worker loaded its code."""

import asyncio
import json
import time
from collections.abc import Awaitable, Callable
from pathlib import Path

from agcon.model.agents import Member
from agcon.model.base import Frozen, JsonObject
from agcon.model.errors import SettingsError
from agcon.runtimes.guest.nurseries import Nurseries
from agcon.runtimes.guest.settings import Launch
from agcon.runtimes.guest.worker import Worker

LOADING_SECONDS = 600
SLOW_SECONDS = 30
"""Nobody waits for code that has been loading for longer."""


class Loaded(Frozen):
    members: tuple[Member, ...]
    stamps: dict[str, int]

    @property
    def is_current(self) -> bool:
        try:
            return all(Path(file).stat().st_mtime_ns == at for file, at in self.stamps.items())
        except OSError:
            return False


class Graphs:
    def __init__(
        self, nurseries: Nurseries, on_loaded: Callable[[Worker], Awaitable[None]]
    ) -> None:
        self._nurseries, self._on_loaded = nurseries, on_loaded
        self._known: dict[str, Loaded] = {}
        self._loading: dict[str, tuple[asyncio.Task[str | None], float]] = {}

    def get(self, key: str) -> Loaded | None:
        return self._known.get(key)

    def learn(self, key: str, prepared: JsonObject) -> None:
        self._known[key] = Loaded.model_validate(prepared)

    async def survey(self, key: str, launch: Launch, code: JsonObject) -> None:
        """A failure is not remembered, since installing the SDK or setting a key may mend it."""
        if (known := self._known.get(key)) and known.is_current:
            return
        whose = json.dumps([key, launch.environment], sort_keys=True)
        if whose not in self._loading:
            task = asyncio.create_task(self._load(key, launch, code))
            task.add_done_callback(lambda _: self._loading.pop(whose))
            self._loading[whose] = task, time.monotonic()
        task, began_at = self._loading[whose]
        await asyncio.wait([task], timeout=max(began_at + SLOW_SECONDS - time.monotonic(), 0))
        if task.done() and (problem := task.result()):
            raise SettingsError(problem)

    async def close(self) -> None:
        tasks = [task for task, _ in self._loading.values()]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def _load(self, key: str, launch: Launch, code: JsonObject) -> str | None:
        try:
            async with asyncio.timeout(LOADING_SECONDS):
                worker = await self._nurseries.worker(launch, code)
        except SettingsError as error:
            return str(error)
        except TimeoutError:
            return None
        self.learn(key, worker.prepared)
        await self._on_loaded(worker)
        return None
