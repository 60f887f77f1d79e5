"""The names in a workspace, held in memory and brought up to date folder by folder."""

import functools
import os
import threading
from collections import deque
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from agcon.host.workspace import paths
from agcon.host.workspace.root import Root
from agcon.runtimes import scanning

MOST_ENTRIES = 250_000

Stamp = tuple[int, int, int, int]
"""Mode, size, mtime and ctime. A plain tuple, which the garbage collector stops visiting."""

UNSEEN: Stamp = (0, 0, 0, 0)
"""Something is there and is not looked at. On a folder's path, it covers all that lies below."""

Touched = dict[str, Stamp | None]
"""What a scan found to differ from the scan before. None is for what has left the tree."""


class StoppedError(Exception):
    """The host is ending."""


def stamp_of(status: os.stat_result) -> Stamp:
    return (status.st_mode, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@dataclass(frozen=True)
class Folder:
    files: dict[str, Stamp] = field(default_factory=dict)
    """With what is ignored as `UNSEEN`, and such a folder's name ending in `/`."""
    folders: frozenset[str] = frozenset()
    rules: scanning.Rules = ()

    @property
    def is_read(self) -> bool:
        return "" not in self.files

    @functools.cached_property
    def in_order(self) -> list[str]:
        """The names that show, with a `/` after each folder's."""
        files = [name for name, stamp in self.files.items() if stamp != UNSEEN]
        return sorted([*(f"{name}/" for name in self.folders), *files], key=listing_order)


_EMPTY = Folder()
_UNREAD = Folder({"": UNSEEN})


def listing_order(name: str) -> str:
    return f"{'d' if name.endswith('/') else 'f'}{name.rstrip('/').casefold()}\0{name}"


def read_folder(root: Root, path: str, above: scanning.Rules, old: Folder = _EMPTY) -> Folder:
    files, folders = {}, set()
    with root.folder(path) as descriptor, os.scandir(descriptor) as listing:
        found = {entry.name: entry for entry in listing}
        rules = scanning.rules_within(descriptor, path, found, above)
        judged = old.files if rules == old.rules else {}
        for name, entry in found.items():
            try:
                if entry.is_dir(follow_symlinks=False):
                    hidden = scanning.is_ignored(path, name, rules, is_folder=True)
                    if hidden or root.is_private(path + name):
                        files[f"{name}/"] = UNSEEN
                    else:
                        folders.add(name)
                    continue
                known = judged.get(name)
                if known is UNSEEN or (
                    known is None and scanning.is_ignored(path, name, rules, is_folder=False)
                ):
                    files[name] = UNSEEN
                else:
                    files[name] = stamp_of(entry.stat(follow_symlinks=False))
            except FileNotFoundError:
                continue
            except OSError:
                files[name] = UNSEEN
    same = files == old.files and folders == old.folders and rules == old.rules
    return old if same else Folder(files, frozenset(folders), rules)


class Tree:
    """One thread at a time scans. Others may read: a scan replaces `folders` and edits nothing."""

    def __init__(self, root: Root, stopping: threading.Event) -> None:
        self.folders: dict[str, Folder] = {}
        self.entries = 0
        self.names_version = 0
        """Rises when a name comes or goes."""
        self._root, self._stopping = root, stopping

    def stamp(self, path: str) -> Stamp | None:
        folder, name = paths.split(path)
        return self.folders.get(folder, _EMPTY).files.get(name)

    def is_unseen(self, path: str) -> bool:
        """Whether it is ignored, or lies in a folder that is ignored or was not read."""
        folders, name = self.folders, paths.split(path)[1]
        for above in paths.folders_above(path):
            if folder := folders.get(above):
                return not folder.is_read or folder.files.get(name) == UNSEEN
            name = f"{paths.split(above)[1]}/"
        return True

    def written_since(self, moment: float) -> Iterator[str]:
        for path, folder in self.folders.items():
            yield from (path + name for name, at in folder.files.items() if at[2] / 1e9 >= moment)

    def scan(self, only: Collection[str] | None = None) -> Touched:
        """Read every folder, or only some and whatever is new in them."""
        folders: dict[str, Folder] = dict(self.folders)
        touched: Touched = {}
        queue = deque([""] if only is None else sorted(only, key=len))
        entries, renamed = 0 if only is None else self.entries, False
        while queue:
            if self._stopping.is_set():
                raise StoppedError
            path = queue.popleft()
            above, name = paths.split(path)
            if path and name not in folders.get(above, _EMPTY).folders:
                continue
            old = folders.get(path, _EMPTY)
            if entries >= MOST_ENTRIES and (only is None or old is _EMPTY or old is _UNREAD):
                new = _UNREAD
            else:
                rules = folders[above].rules if path else scanning.rules_above(self._root.path)
                new = self._read(path, rules, old)
            folders[path] = new
            entries += _size(new) - (0 if only is None else _size(old))
            renewed = only is None or new.rules != old.rules
            queue += (f"{path}{n}/" for n in sorted(new.folders) if renewed or n not in old.folders)
            if new is not old:
                renamed = renamed or _names_differ(old, new)
                _compare(path, old, new, touched)
                for name in old.folders - new.folders:
                    dropped = _drop(folders, f"{path}{name}/", touched)
                    entries -= 0 if only is None else dropped
        self.folders, self.entries = folders, entries
        self.names_version += renamed
        return touched

    def _read(self, path: str, rules: scanning.Rules, old: Folder) -> Folder:
        try:
            return read_folder(self._root, path, rules, old)
        except (FileNotFoundError, NotADirectoryError):
            return Folder()
        except OSError:
            return _UNREAD


def _size(folder: Folder) -> int:
    return len(folder.files) + len(folder.folders) if folder.is_read else 0


def _names_differ(old: Folder, new: Folder) -> bool:
    return (old.files.keys(), old.folders, old.rules) != (new.files.keys(), new.folders, new.rules)


def _compare(path: str, old: Folder, new: Folder, touched: Touched) -> None:
    for name in old.files.keys() - new.files.keys():
        touched.setdefault(path + name, None)
    for name, stamp in new.files.items():
        if old.files.get(name) != stamp:
            touched[path + name] = stamp


def _drop(folders: dict[str, Folder], top: str, touched: Touched) -> int:
    entries, stack = 0, [top]
    while stack:
        path = stack.pop()
        folder = folders.pop(path, _EMPTY)
        _compare(path, folder, _EMPTY, touched)
        stack += (f"{path}{name}/" for name in folder.folders)
        entries += _size(folder)
    return entries
