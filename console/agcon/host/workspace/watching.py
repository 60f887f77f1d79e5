"""Keeping an index up to date while a client follows it."""

import asyncio
import contextlib
import logging
import os
import time
from collections.abc import Callable, Sequence

from agcon.host.workspace import paths
from agcon.host.workspace.index import Index

GROUP_FOLDERS = 1_000
"""Setting up watches holds the interpreter's lock, for about 30 ms at this size."""
MOST_GROUPS = 16
STEP_MS = 100
"""watchfiles wakes this often, even while nothing happens."""
POLL_SECONDS = 1.0
RECHECK_SECONDS = 30.0
"""The kernel reports nothing of what another machine does on a network file system."""
RETRY_SECONDS = 30.0

log = logging.getLogger(__name__)


class Watcher:
    """Watches each folder of the tree by itself, so none is spent on ignored ones or on links."""

    def __init__(self, index: Index, tell: Callable[[Sequence[str] | None], None]) -> None:
        self._index, self._tell = index, tell
        self._groups: dict[asyncio.Task[None], set[str]] = {}
        self._dirty: set[str] = set()
        self._woken = asyncio.Event()
        self._retry_at = 0.0

    async def run(self) -> None:
        index = self._index
        index.watchers += 1
        try:
            await index.scan().wait()
            index.listeners.add(self._scanned)
            await self._cover()
            self._tell(None)
            await self._keep_up()
        finally:
            index.watchers -= 1
            index.listeners.discard(self._scanned)
            for task in self._groups:
                task.cancel()
            await asyncio.gather(*self._groups, return_exceptions=True)

    async def _keep_up(self) -> None:
        index, whole_at = self._index, time.monotonic()
        while True:
            if await self._cover():
                period = max(RECHECK_SECONDS, 50 * index.scan_seconds)
            else:
                period = max(POLL_SECONDS, 5 * index.scan_seconds)
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(whole_at + period - time.monotonic()):
                    await self._woken.wait()
            self._woken.clear()
            dirty, self._dirty, began = self._dirty, set(), time.monotonic()
            if began >= whole_at + period:
                await index.scan().wait()
                whole_at = time.monotonic()
            elif dirty:
                await index.scan(dirty).wait()
                # A flood of writes leaves the host most of its time.
                await asyncio.sleep(min(3 * (time.monotonic() - began), 2))

    def _scanned(self, changed: Sequence[str]) -> None:
        if changed:
            self._tell(changed)
            self._woken.set()

    async def _cover(self) -> bool:
        """Watch the folders that lack a watch, and say whether all now have one."""
        self._groups = {task: group for task, group in self._groups.items() if not task.done()}
        wanted = [path for path, folder in self._index.tree.folders.items() if folder.is_read]
        watched = set[str]().union(*self._groups.values())
        missing = [path for path in wanted if path not in watched]
        # watchfiles takes no name that is not UTF-8.
        todo = [path for path in missing if paths.is_utf8(f"{self._index.root.path}/{path}")]
        if todo and time.monotonic() >= self._retry_at:
            for task, group in sorted(self._groups.items(), key=lambda item: len(item[1])):
                if len(group) + len(todo) > GROUP_FOLDERS:
                    break
                todo += group.intersection(wanted)
                task.cancel()
                await asyncio.wait([task])
                del self._groups[task]
            while todo and len(self._groups) < MOST_GROUPS:
                group, todo = set(todo[:GROUP_FOLDERS]), todo[GROUP_FOLDERS:]
                self._groups[asyncio.create_task(self._watch(group))] = group
                await asyncio.sleep(0.01)  # It sets up its watches, and others get their turn.
            running = (group for task, group in self._groups.items() if not task.done())
            return set[str]().union(*running).issuperset(wanted)
        return not missing

    async def _watch(self, group: set[str]) -> None:
        import watchfiles

        top = os.path.join(self._index.root.path, "")  # noqa: PTH118
        places = [top + folder for folder in group]
        self._dirty |= group  # For whatever happened before the watches were there.
        self._woken.set()
        try:
            async for events in watchfiles.awatch(
                *places, watch_filter=None, recursive=False, debounce=200, step=STEP_MS
            ):
                for kind, place in events:
                    path = f"{place.rstrip('/')}/".removeprefix(top)
                    self._dirty.add(paths.split(path)[0])
                    if kind != watchfiles.Change.modified and path in self._index.tree.folders:
                        self._forget(path)
                self._woken.set()
        except Exception as error:
            # Out of watches, a folder that has just gone, or an event on a name that is not UTF-8.
            if not self._retry_at:
                log.info("Polling %s, since watching failed: %s", top, str(error)[:200])
            brief = isinstance(error, FileNotFoundError | RuntimeError)
            self._retry_at = time.monotonic() + (POLL_SECONDS if brief else RETRY_SECONDS)
            self._dirty |= group
            self._woken.set()

    def _forget(self, top: str) -> None:
        """A watch goes with the folder that was moved or deleted, and not with its path."""
        folders, stack, gone = self._index.tree.folders, [top], set()
        while stack:
            gone.add(path := stack.pop())
            stack += (f"{path}{name}/" for name in folders[path].folders)
        self._dirty |= gone
        for group in self._groups.values():
            group -= gone
