"""Listing a directory tree as git would, without touching git."""

import contextlib
import functools
import os
import stat
from collections import deque
from collections.abc import Container, Iterator
from pathlib import Path
from typing import NamedTuple

from agcon.runtimes.ignoring import IgnoreFile

IGNORE_FILE_BYTES = 2**20

_NEVER = {".git", ".hg", ".svn"}
_SOURCES = {".git": ".git/info/exclude", ".gitignore": ".gitignore", ".ignore": ".ignore"}
"""By the name in a folder that gives each away. A later one outranks an earlier one."""


_parsed = functools.lru_cache(maxsize=1_024)(IgnoreFile)


class _Rule(NamedTuple):
    patterns: IgnoreFile
    folder: str
    """The folder that it governs."""
    lead: str = ""
    """For a file above the root: the way from there to the root."""


Rules = tuple[_Rule, ...]
"""Ignore files from the top down."""


def walk(root: Path) -> Iterator[tuple[str, os.stat_result]]:
    """Each file that no ignore file hides, shallow ones first. Links are never followed."""
    folders = deque([("", rules_above(root))])
    while folders:
        folder, rules = folders.popleft()
        try:
            with os.scandir(root / folder) as listing:
                found = {entry.name: entry for entry in listing}
        except OSError:
            continue
        rules = rules_within(root / folder, folder, found, rules)
        for name, entry in sorted(found.items()):
            with contextlib.suppress(OSError):  # It may be gone already.
                is_folder = entry.is_dir(follow_symlinks=False)
                if is_ignored(folder, name, rules, is_folder=is_folder):
                    continue
                if is_folder:
                    folders.append((f"{folder}{name}/", rules))
                else:
                    yield folder + name, entry.stat(follow_symlinks=False)


def rules_above(root: Path) -> Rules:
    """Those of the repository that `root` lies in, unless they ignore `root` itself."""
    top = next((above for above in root.parents if os.path.lexists(above / ".git")), None)
    if top is None:
        return ()
    rules: Rules = ()
    way = ""
    for name in root.relative_to(top).parts:
        rules = rules_within(
            top / way, way, _SOURCES if not way else _SOURCES.keys() - _NEVER, rules
        )
        if is_ignored(way, name, rules, is_folder=True):
            return ()
        way += f"{name}/"
    return tuple(_Rule(rule.patterns, "", way.removeprefix(rule.folder)) for rule in rules)


def rules_within(place: Path | int, folder: str, names: Container[str], above: Rules) -> Rules:
    """The rules for what is in a folder, which is given by its path or its descriptor."""
    rules = () if ".git" in names else above  # A repository inside another has its own.
    texts = (_read(place, source) for name, source in _SOURCES.items() if name in names)
    return rules + tuple(_Rule(_parsed(text), folder) for text in texts if text)


def is_ignored(folder: str, name: str, rules: Rules, *, is_folder: bool) -> bool:
    if name in _NEVER:
        return True
    for patterns, governed, lead in reversed(rules):
        path = f"{lead}{folder[len(governed) :]}{name}"
        if (verdict := patterns.ignores(path, name, is_folder=is_folder)) is not None:
            return verdict
    return False


def _read(place: Path | int, source: str) -> str:
    path, folder = (source, place) if isinstance(place, int) else (os.fspath(place / source), None)
    with contextlib.suppress(OSError):
        if stat.S_ISREG(os.lstat(path, dir_fd=folder).st_mode):
            flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
            with os.fdopen(os.open(path, flags, dir_fd=folder), "rb") as file:
                return (file.read(IGNORE_FILE_BYTES) or b"").decode("utf-8-sig", "surrogateescape")
    return ""
