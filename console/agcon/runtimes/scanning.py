"""Listing a directory tree as git would, without touching git."""

import contextlib
import os
from collections import deque
from collections.abc import Iterator
from pathlib import Path

from pathspec import GitIgnoreSpec

_IGNORE_FILES = (".gitignore", ".ignore")
_NEVER = {".git", ".hg", ".svn"}

Rules = tuple[tuple[str, GitIgnoreSpec], ...]
"""Ignore files from the root down, each with the folder that it governs."""


def walk(root: Path) -> Iterator[tuple[str, os.stat_result]]:
    """Each file that no ignore file hides, shallow ones first. Links are never followed."""
    folders: deque[tuple[str, Rules]] = deque([("", ())])
    while folders:
        folder, rules = folders.popleft()
        try:
            with os.scandir(root / folder) as listing:
                found = sorted(listing, key=lambda entry: entry.name)
        except OSError:
            continue
        rules += tuple((folder, _read(e.path)) for e in found if _is_ignore_file(e))
        for entry in found:
            with contextlib.suppress(OSError):  # It may be gone already.
                is_folder = entry.is_dir(follow_symlinks=False)
                path = folder + entry.name + ("/" if is_folder else "")
                if entry.name in _NEVER or _ignored(path, rules):
                    continue
                if is_folder:
                    folders.append((path, rules))
                else:
                    yield path, entry.stat(follow_symlinks=False)


def _is_ignore_file(entry: os.DirEntry[str]) -> bool:
    return entry.name in _IGNORE_FILES and entry.is_file()


def _read(path: str) -> GitIgnoreSpec:
    try:
        lines = Path(path).read_text(encoding="utf-8-sig", errors="replace").splitlines()
    except OSError:
        lines = []
    return GitIgnoreSpec.from_lines(filter(_is_pattern, lines))


def _is_pattern(line: str) -> bool:
    """Git skips a line that it cannot read, and so do we."""
    try:
        GitIgnoreSpec.from_lines([line])
    except ValueError:
        return False
    return True


def _ignored(path: str, rules: Rules) -> bool:
    for folder, spec in reversed(rules):
        if (verdict := spec.check_file(path.removeprefix(folder)).include) is not None:
            return verdict
    return False
