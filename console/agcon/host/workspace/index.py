"""One directory's tree and history, shared by every conversation that works in it."""

import asyncio
import contextlib
import logging
import threading
import time
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field

from agcon.host.workspace.finding import Finder
from agcon.host.workspace.recorder import Recorder
from agcon.host.workspace.root import Root
from agcon.host.workspace.tree import StoppedError, Tree
from agcon.host.workspace.vault import Vault
from agcon.host.workspace.versions import Span, Step, net_changes
from agcon.model.errors import StoreError

SMALL_ENTRIES = 2_000
"""Up to here a whole scan takes about 10 ms, so there is one whenever it might help."""
REST_SECONDS = 0.1
"""Between a scan that found nothing and one that was asked for meanwhile, if that can wait."""
CHANGE_SETS_KEPT = 2_000
CHANGES_KEPT = 300_000

Listener = Callable[[Sequence[str]], None]

log = logging.getLogger(__name__)


@dataclass
class _Request:
    """All who ask for a scan before it begins share it."""

    folders: set[str] | None = field(default_factory=set)
    asked: float = field(default_factory=time.time)
    opening: float | None = None
    pressing: asyncio.Event = field(default_factory=asyncio.Event)
    done: asyncio.Event = field(default_factory=asyncio.Event)


class Index:
    def __init__(
        self, root: Root, vault: Vault, scanners: Executor, stopping: threading.Event
    ) -> None:
        self.root, self.vault = root, vault
        self.tree = Tree(root, stopping)
        self.finder = Finder(self.tree)
        self.recorder = Recorder(root, self.tree, vault, stopping)
        self.listed = asyncio.Event()
        """Set once the tree is there, which is before its files are copied."""
        self.listeners: set[Listener] = set()
        self.users = 0
        self.watchers = 0
        self.is_recorded = False
        self.problem: str | None = None
        self.scan_seconds = 0.0
        """What the last whole scan took, without the copying."""
        self._scanners = scanners
        self._next: _Request | None = None
        self._worker: asyncio.Task[None] | None = None
        self._scanned_at = 0.0
        self._change_sets: dict[tuple[Span, ...], dict[str, Step]] = {}

    @property
    def is_small(self) -> bool:
        return self.listed.is_set() and self.tree.entries <= SMALL_ENTRIES

    @property
    def is_busy(self) -> bool:
        return self._worker is not None and not self._worker.done()

    @property
    def is_rested(self) -> bool:
        """Whether a scan that can be done without would leave the host most of its time."""
        idle = time.monotonic() - self._scanned_at
        return self.is_small or (not self.is_busy and idle > 5 * self.scan_seconds)

    def scan(
        self,
        folders: Collection[str] | None = None,
        *,
        opening: float | None = None,
        can_wait: bool = False,
    ) -> asyncio.Event:
        """Ask for a scan of some folders or of all. The event is set once it is on record."""
        request = self._next = self._next or _Request()
        if folders is None or request.folders is None or not self.is_recorded:
            request.folders = None
        else:
            request.folders.update(folders)
        request.opening = request.opening or opening
        if not can_wait:
            request.pressing.set()
        if not self.is_busy:
            self._worker = asyncio.create_task(self._work())
        return request.done

    def keep_present(self) -> float:
        """Keep the files' present state for good, whatever replaces it, and return the time."""
        self.recorder.kept_until = now = time.time()
        return now

    async def freshen(self) -> None:
        if self.watchers and not (self.is_small and self.is_recorded):
            await self.listed.wait()
            return
        scanned = self.scan()
        await self.listed.wait()
        # A follower is told when the first copy of a large tree is done, so need not wait for it.
        if self.is_recorded or self.is_small or not self.listeners:
            await scanned.wait()

    async def finish(self) -> None:
        if self._worker:
            await asyncio.wait([self._worker])

    def changes(self, spans: Sequence[Span]) -> dict[str, Step]:
        """By path, in order. It blocks."""
        known, key = self._change_sets, tuple(spans)
        if (found := known.get(key)) is None:
            whole = (min(start for start, _ in spans), max(end for _, end in spans))
            found = net_changes(self.vault.steps(self.root.path, whole), spans)
            if len(known) >= CHANGE_SETS_KEPT or sum(map(len, [*known.values()])) > CHANGES_KEPT:
                known.clear()
            known[key] = found
        return found

    async def _work(self) -> None:
        found_nothing = False
        while request := self._next:
            if found_nothing and not request.pressing.is_set():
                await wait_for(request.pressing, REST_SECONDS)
            self._next = None
            try:
                with contextlib.suppress(StoppedError):
                    found_nothing = not await self._carry_out(request)
            except Exception as error:  # A turn goes on without its snapshot.
                if self.problem != str(error):
                    known = isinstance(error, StoreError)
                    log.warning("No snapshot of %s: %s", self.root.path, error, exc_info=not known)
                self.problem, self._change_sets = str(error), {}
            finally:
                self.listed.set()
                request.done.set()

    async def _carry_out(self, request: _Request) -> list[str]:
        """Return the paths that changed."""
        run, began = asyncio.get_running_loop().run_in_executor, time.time()
        touched = await run(self._scanners, self.tree.scan, request.folders)
        if request.folders is None:
            self.scan_seconds, self._scanned_at = time.time() - began, time.monotonic()
        self.listed.set()

        def record() -> list[str]:
            changed = self.recorder.record(touched, request.asked, request.opening)
            if request.folders is None:
                self.recorder.finish_whole_scan(began)
            return changed

        changed = await run(self._scanners, record)
        self.is_recorded, self.problem = True, None
        if changed:
            self._change_sets = {}
        for listener in self.listeners:
            listener(changed)
        return changed


async def wait_for(event: asyncio.Event, seconds: float) -> None:
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
