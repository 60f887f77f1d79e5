"""Turning what a scan found into versions: copying contents, and dating each change."""

import contextlib
import hashlib
import os
import re
import stat
import threading
import time
import zlib
from collections import deque
from collections.abc import Iterator
from pathlib import Path

from agcon.host.workspace import paths
from agcon.host.workspace.root import Root, read_small
from agcon.host.workspace.tree import UNSEEN, Stamp, StoppedError, Touched, Tree, stamp_of
from agcon.host.workspace.vault import Sighting, Vault
from agcon.host.workspace.versions import ABSENT, FILE_BYTES, UNKNOWN, Version
from agcon.runtimes.secrets import known

SNAPSHOT_BYTES = 256 * 2**20
HOME_SNAPSHOT_BYTES = 16 * 2**20
BATCH_FILES = 2_500
BATCH_BYTES = 8 * 2**20
MOST_WANTED = 1_000
TICK_SECONDS = 0.012
"""A file's times come from a clock that lags ours by up to this much."""

_SECRET = re.compile(
    r"\.env(\.(?!example$|sample$|template$).*)?|\.netrc|\.pgpass|\.git-credentials|credentials"
    r"|id_(rsa|dsa|ecdsa|ed25519)|.*\.(pem|key|p12|pfx)"
)


class Recorder:
    """One thread at a time records."""

    def __init__(self, root: Root, tree: Tree, vault: Vault, stopping: threading.Event) -> None:
        self.kept_until = time.time()
        """The last moment whose state someone may ask for: the edge of a run or of a call."""
        self.restoring: dict[str, bytes | None] = {}
        """The digests that the operator is putting back."""
        self.wanted: deque[str] = deque(maxlen=MOST_WANTED)
        """Paths that a tool is about to touch. They are copied ahead of the rest."""
        self._root, self._tree, self._vault, self._stopping = root, tree, vault, stopping
        self._in_home = Path.home().resolve().is_relative_to(root.path)
        self._due: Touched = {}
        self._loaded = False
        self._veils: set[str] = set()
        """The paths that are on record as unseen."""
        self._since = 0.0
        """When the last whole scan began. Whatever it did not see happened later."""
        self._room = 0
        self._asked = 0.0
        self._open = contextlib.ExitStack()
        self._folder: tuple[str, int] | None = None
        """The one that the last file was copied from, and its descriptor."""

    def record(self, touched: Touched, asked: float, opening: float | None) -> list[str]:
        """Return the paths that changed. `opening` is when a run began, if the scan is for that."""
        self._due |= touched
        if not self._loaded:
            self._load()
        changed = [path for path in self._due if path in touched]
        self._room, self._asked = HOME_SNAPSHOT_BYTES if self._in_home else SNAPSHOT_BYTES, asked
        batch: list[Sighting] = []
        weight = 0
        self._folder = None
        with self._open:
            for path, stamp in self._in_order():
                for sighting in self._sightings(path, stamp, opening):
                    batch.append(sighting)
                    weight += len(sighting.deflated or b"")
                if len(batch) >= BATCH_FILES or weight >= BATCH_BYTES:
                    self._store(batch)
                    batch, weight = [], 0
        self._store(batch)
        return changed

    def finish_whole_scan(self, began: float) -> None:
        self._vault.finish_scan(self._root.path, began)
        self._since = began

    def _load(self) -> None:
        """Compare with what an earlier host saw."""
        stored = self._vault.stamps(self._root.path)
        self._since = self._vault.scanned_at(self._root.path)
        self._veils = {path for path, stamp in stored.items() if stamp == UNSEEN}
        due: Touched = {path: None for path in stored if path not in self._due}
        self._due = due | {p: stamp for p, stamp in self._due.items() if stored.get(p) != stamp}
        self._loaded = True

    def _in_order(self) -> Iterator[tuple[str, Stamp | None]]:
        """The folders last written in come first, as the likeliest to be written in again."""
        left = dict(self._due)
        folders: dict[str, list[str]] = {}
        for path in sorted(left, key=lambda path: -(left[path] or UNSEEN)[2]):
            if not _is_folder(path):
                folders.setdefault(paths.split(path)[0], []).append(path)
        # A folder stays on record as unseen until all that is below it is in.
        unseen = sorted(filter(_is_folder, left), reverse=True)
        queue = deque(path for group in (*folders.values(), unseen) for path in group)
        while queue:
            if self._stopping.is_set():
                raise StoppedError
            if (path := (self.wanted or queue).popleft()) in left:
                yield path, left.pop(path)

    def _store(self, batch: list[Sighting]) -> None:
        if not batch:
            return
        self._vault.add(self._root.path, batch, self.kept_until)
        self._vault.shrink()
        for path, version, *_ in batch:
            (self._veils.add if version.is_unseen else self._veils.discard)(path)
            if version.digest and not version.ctime_ns:  # So the next scan reads it again.
                self._due[path] = version.stamp
            else:
                self._due.pop(path, None)

    def _sightings(
        self, path: str, seen: Stamp | None, opening: float | None
    ) -> Iterator[Sighting]:
        veils = self._veils
        veiled = "" in veils or path in veils or not veils.isdisjoint(paths.folders_above(path))
        if seen is None or seen == UNSEEN:
            unseen = seen is not None or (not _is_folder(path) and self._tree.is_unseen(path))
            gone = UNKNOWN if unseen else ABSENT
            yield Sighting(path, self._dated(path, gone, veiled=veiled and unseen))
            return
        version, deflated = self._copy(path, seen)
        version = self._dated(path, version, veiled=veiled)
        if opening and seen[3] and opening < version.at:
            # The run overtook its own snapshot, and what the file held as it began is lost.
            walked = Version(*seen, no_copy="late")
            if seen[3] / 1e9 <= opening:
                yield Sighting(path, self._dated(path, walked, veiled=veiled), veiled=veiled)
                veiled = False
            elif self._vault.steps_of(self._root.path, path):
                veiled = True
        if version.digest and _is_fresh(version.ctime_ns):
            version = version._replace(ctime_ns=0)
        yield Sighting(path, version, deflated, veiled)

    def _copy(self, path: str, seen: Stamp) -> tuple[Version, bytes | None]:
        if why := self._reason_not_to_copy(path, seen):
            return Version(*seen, no_copy=why), None
        try:
            status, data = self._read(path)
        except OSError as error:
            why = "late" if isinstance(error, FileNotFoundError) else "unreadable"
            return Version(*seen, no_copy=why), None
        if data is None:
            return Version(*seen, no_copy="late"), None
        if (mask := known.mask()) and mask.raw.found_in(data.decode("latin-1")):
            return Version(*stamp_of(status), no_copy="holds_secret"), None
        self._room -= len(data)
        digest = hashlib.sha256(data).digest()
        return Version(*stamp_of(status), digest=digest), _deflated(data)

    def _read(self, path: str) -> tuple[os.stat_result, bytes | None]:
        folder, name = paths.split(path)
        if self._folder is None or self._folder[0] != folder:
            self._folder = None
            self._open.close()
            self._folder = (folder, self._open.enter_context(self._root.folder(folder)))
        return read_small(name, self._folder[1], FILE_BYTES)

    def _reason_not_to_copy(self, path: str, stamp: Stamp) -> str | None:
        mode, size, *_ = stamp
        if not (stat.S_ISREG(mode) or stat.S_ISLNK(mode)):
            return "special"
        if size > FILE_BYTES:
            return "large"
        if _SECRET.fullmatch(paths.split(path)[1]):
            return "secret"
        if self._in_home and "/." in f"/{path}":
            return "hidden"
        return "budget" if size > self._room else None

    def _dated(self, path: str, version: Version, *, veiled: bool) -> Version:
        if path in self.restoring and self.restoring[path] == version.digest:
            version = version._replace(restored=True)
        at, now = version.ctime_ns / 1e9, time.time()
        if veiled:
            return version._replace(at=at if at <= now else 0.0)
        # A file that was deleted, or moved along with its folder, is dated by a folder above it.
        above = paths.folders_above(path)
        while not self._since - TICK_SECONDS <= at <= now:
            if (folder := next(above, None)) is None:  # The file system's clock is not ours.
                at = (self._since + self._asked) / 2
                break
            status = self._root.status(folder)
            at = status.st_ctime if status else 0.0
        return version._replace(at=max(at, self._since))


def _is_folder(path: str) -> bool:
    return not path or path.endswith("/")


def _is_fresh(ctime_ns: int) -> bool:
    """Whether a further write could leave the file's times as they are."""
    tick = 2 if ctime_ns % 10**9 == 0 else 4 * TICK_SECONDS
    return abs(time.time() - ctime_ns / 1e9) < tick


def _deflated(data: bytes) -> bytes:
    """For a small file, setting up zlib's usual tables would take longer than using them."""
    packer = zlib.compressobj(1, wbits=12, memLevel=4) if len(data) < 4_096 else zlib.compressobj(1)
    return packer.compress(data) + packer.flush()
