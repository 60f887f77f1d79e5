"""The indexes that are in memory, their followers, and the threads that they share."""

import asyncio
import contextlib
import logging
import math
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from agcon.home import Home
from agcon.host.workspace.index import Index
from agcon.host.workspace.paths import shown
from agcon.host.workspace.root import Root
from agcon.host.workspace.vault import Vault
from agcon.host.workspace.versions import net_changes
from agcon.host.workspace.watching import Watcher
from agcon.model.errors import StoreError

IDLE_INDEXES = 16
IDLE_ENTRIES = 300_000
SCANNERS = 4
CLOSING_SECONDS = 2
EXPIRY_SECONDS = 86_400

Follower = Callable[[Sequence[str] | None], None]
"""Hears which paths changed, or None if any may have."""

log = logging.getLogger(__name__)


class Indexes:
    def __init__(self, home: Home) -> None:
        self._data_dir = home.data_dir.resolve()
        self._vault = Vault(self._data_dir / "snapshots.sqlite")
        self._indexes: dict[Path, Index] = {}
        self._followed: dict[Path, tuple[asyncio.Task[None], set[Follower]]] = {}
        self._watchers: set[asyncio.Task[None]] = set()
        self._stopping = threading.Event()
        self._scanners = ThreadPoolExecutor(SCANNERS, "scan")
        self._clerk = ThreadPoolExecutor(1, "snapshots")
        """Writes in the order given, and never waits behind a scan."""
        self._expired_at = 0.0

    def root(self, path: Path) -> Root:
        return Root(path, self._data_dir)

    @contextlib.contextmanager
    def using(self, path: Path) -> Iterator[Index]:
        if path not in self._indexes:
            self._indexes[path] = Index(
                self.root(path), self._vault, self._scanners, self._stopping
            )
        index = self._indexes[path] = self._indexes.pop(path)  # The latest used come last.
        index.users += 1
        try:
            yield index
        finally:
            index.users -= 1
            self._evict()

    def note_run(
        self, path: Path, executions: Sequence[str], began: float, ended: float | None
    ) -> None:
        def note() -> None:
            try:
                self._vault.note_run(path, executions, began, ended)
            except StoreError as error:
                log.warning("A run is missing from the snapshots: %s", error)

        if not self._stopping.is_set():
            self._clerk.submit(note)

    async def noted(self) -> None:
        await asyncio.wrap_future(self._clerk.submit(int))

    async def changed_by(self, path: Path, executions: Sequence[str], since: float) -> list[str]:
        """The files that these executions changed after a moment, as last scanned."""

        def look() -> list[str]:
            runs = (run for execution in executions for run in self._vault.runs(path, execution))
            spans = [(max(began, since), ended or math.inf) for began, ended in runs]
            if not spans:
                return []
            whole = (min(start for start, _ in spans), max(end for _, end in spans))
            return [shown(name) for name in net_changes(self._vault.steps(path, whole), spans)]

        await self.noted()
        return await asyncio.to_thread(look)

    async def forget(
        self, executions: Sequence[str], workspaces: Sequence[Path], removed: Sequence[Path]
    ) -> None:
        """The conversations of these executions are deleted, and so are the `removed` folders."""
        gone, named = set(removed), set(workspaces)
        for path, index in list(self._indexes.items()):
            is_gone = not gone.isdisjoint([path, *path.parents])
            if is_gone or (path in named and not index.users):
                await index.finish()
                if is_gone or not (index.users or index.is_busy):
                    self._indexes.pop(path, None)
        roots = {path: path in self._indexes for path in named}
        await asyncio.wrap_future(self._clerk.submit(self._vault.forget, executions, roots, gone))

    def expire(self) -> None:
        """Once a day, forget what is too old, but never under an index that is in memory."""
        if time.time() - self._expired_at > EXPIRY_SECONDS and not self._stopping.is_set():
            self._expired_at = time.time()
            self._clerk.submit(self._vault.expire, list(self._indexes))

    def follow(self, path: Path, follower: Follower) -> Callable[[], None]:
        """Return what ends it. The directory is watched for as long as it has a follower."""
        if path in self._followed:
            follower(None)
        else:
            audience: set[Follower] = set()
            self._watchers.add(task := asyncio.create_task(self._watch(path, audience)))
            task.add_done_callback(self._watchers.discard)
            self._followed[path] = (task, audience)
        task, audience = self._followed[path]
        audience.add(follower)

        def leave() -> None:
            audience.discard(follower)
            if not audience:
                del self._followed[path]
                task.cancel()

        return leave

    async def close(self) -> None:
        for task in self._watchers:
            task.cancel()
        await asyncio.gather(*self._watchers, return_exceptions=True)
        finishing = asyncio.gather(*(index.finish() for index in self._indexes.values()))
        await asyncio.wait([finishing], timeout=CLOSING_SECONDS)
        self._stopping.set()
        await finishing
        await asyncio.wrap_future(self._clerk.submit(self._vault.close))

    async def _watch(self, path: Path, audience: set[Follower]) -> None:
        def tell(changed: Sequence[str] | None) -> None:
            for follower in list(audience):
                follower(changed)

        with self.using(path) as index:
            await Watcher(index, tell).run()

    def _evict(self) -> None:
        idle = [path for path, one in self._indexes.items() if not (one.users or one.is_busy)]
        entries = sum(self._indexes[path].tree.entries for path in idle)
        while len(idle) > IDLE_INDEXES or (len(idle) > 1 and entries > IDLE_ENTRIES):
            entries -= self._indexes.pop(idle.pop(0)).tree.entries
