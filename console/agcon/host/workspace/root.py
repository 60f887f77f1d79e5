"""The only way to a workspace's files.

Each step down a path is taken from the descriptor of the folder before it, and follows no link.
So a link that is swapped in after any check makes the step fail, and leads nowhere.
"""

import contextlib
import errno
import os
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from agcon.host.workspace import paths
from agcon.model.errors import NotFoundError, UsageError

_READING = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY
_LISTING = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
# O_PATH passes through a folder that may be entered and not listed.
_PASSING = _LISTING | getattr(os, "O_PATH", 0)


class Root:
    def __init__(self, path: Path, data_dir: Path) -> None:
        self.path = path
        # Closing any descriptor of a database would drop the locks that SQLite holds on it.
        self._data = data_dir.relative_to(path).parts if data_dir.is_relative_to(path) else None

    def is_private(self, path: str) -> bool:
        """Whether it is agcon's own data, in a workspace that contains that."""
        return self._data is not None and tuple(path.split("/")[: len(self._data)]) == self._data

    @contextlib.contextmanager
    def folder(self, folder: str, *, create: bool = False) -> Iterator[int]:
        if self.is_private(folder):
            raise PermissionError(errno.EACCES, "It is agcon's own data")
        above = self.path.parts[1:]
        names = [*above, *folder.split("/")[:-1]]
        descriptor = os.open("/", _LISTING)
        try:
            for depth, name in enumerate(names, 1):
                if create and depth > len(above):
                    with contextlib.suppress(FileExistsError):
                        os.mkdir(name, dir_fd=descriptor)
                flags = _LISTING if depth == len(names) else _PASSING
                descriptor, parent = os.open(name, flags, dir_fd=descriptor), descriptor
                os.close(parent)
            yield descriptor
        finally:
            os.close(descriptor)

    def status(self, path: str) -> os.stat_result | None:
        folder, name = paths.split(path)
        try:
            with self.folder(folder) as descriptor:
                return os.lstat(name or ".", dir_fd=descriptor)
        except OSError:
            return None

    def followed(self, path: str) -> str:
        """Where a path leads, if its links end inside the workspace."""
        try:
            target = Path(os.path.realpath(self.path / path))
        except (OSError, RecursionError) as error:  # A link changed under us, or links never end.
            raise NotFoundError(f"Cannot follow the links in {paths.shown(path)}.") from error
        if not target.is_relative_to(self.path):
            raise UsageError(f"{paths.shown(path) or '.'} leads outside the workspace.")
        return "/".join(target.relative_to(self.path).parts)

    @contextlib.contextmanager
    def reading(self, path: str) -> Iterator[BinaryIO]:
        """For a client: links inside the workspace are followed, and errors put in words."""
        folder, name = paths.split(self.followed(path))
        with in_words("read", path), self.folder(folder) as at, open_regular(name, at) as file:
            yield file


def read_small(name: str, folder: int, limit: int) -> tuple[os.stat_result, bytes | None]:
    """A file's bytes or a link's target. None for what is larger, or is anything else."""
    status = os.lstat(name, dir_fd=folder)
    if stat.S_ISLNK(status.st_mode):
        return status, os.fsencode(os.readlink(name, dir_fd=folder))
    if not stat.S_ISREG(status.st_mode) or status.st_size > limit:
        return status, None
    descriptor = os.open(name, _READING, dir_fd=folder)
    try:
        _require_regular(status := os.fstat(descriptor))
        data = os.read(descriptor, min(status.st_size, limit))
    finally:
        os.close(descriptor)
    return status, data if len(data) == status.st_size else None


def open_regular(name: str, folder: int | None = None) -> BinaryIO:
    """Opening a pipe can block, and opening a device can act on it, so neither is opened."""
    _require_regular(os.lstat(name or ".", dir_fd=folder))
    descriptor = os.open(name, _READING, dir_fd=folder)
    try:
        _require_regular(os.fstat(descriptor))
    except OSError:
        os.close(descriptor)
        raise
    return os.fdopen(descriptor, "rb")


def version_of(status: os.stat_result | None) -> str:
    if status is None:
        return "absent"
    return f"{status.st_ino:x}-{status.st_size:x}-{status.st_mtime_ns:x}-{status.st_ctime_ns:x}"


@contextlib.contextmanager
def in_words(verb: str, path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        why = error.strerror
        if error.errno in (errno.ELOOP, errno.ENOTDIR):
            why = "A part of its path is a link or a file, and not a directory"
        raise NotFoundError(f"Cannot {verb} {paths.shown(path) or '.'}: {why}.") from error


def _require_regular(status: os.stat_result) -> None:
    if stat.S_ISDIR(status.st_mode):
        raise OSError(errno.EISDIR, "It is a directory")
    if not stat.S_ISREG(status.st_mode):
        raise OSError(errno.EINVAL, "It is not a regular file")
