"""Opening a path that has been checked, while a job in the sandbox may be swapping links into it.

Each name is opened in the folder before it, and no link is followed. All of it blocks.
"""

import contextlib
import os
import stat
from collections.abc import Iterator
from pathlib import Path


def opened(real: Path) -> int:
    """A descriptor for reading."""
    with _folder(real.parent, create=False) as folder:
        return _regular(real, folder, os.O_RDONLY)


def write(real: Path, content: bytes) -> None:
    """Whole or not at all, unless a new file could not stand in for the old."""
    with _folder(real.parent, create=True) as folder:
        try:
            old = os.lstat(real.name, dir_fd=folder)
        except FileNotFoundError:
            old = None
        if old and not _can_replace(old, folder):
            with os.fdopen(_regular(real, folder, os.O_WRONLY), "wb") as file:
                file.write(content)
                file.truncate()
            return
        draft = f".agcon-{os.urandom(6).hex()}"
        flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
        try:
            with os.fdopen(
                os.open(draft, flags, 0o600 if old else 0o666, dir_fd=folder), "wb"
            ) as file:
                file.write(content)
                file.flush()
                if old:
                    os.fchmod(file.fileno(), stat.S_IMODE(old.st_mode))
                os.fsync(file.fileno())
            os.replace(draft, real.name, src_dir_fd=folder, dst_dir_fd=folder)
        finally:
            with contextlib.suppress(OSError):
                os.unlink(draft, dir_fd=folder)


def _can_replace(old: os.stat_result, folder: int) -> bool:
    ours = (old.st_uid, old.st_gid) == (os.geteuid(), os.getegid())
    alone = stat.S_ISREG(old.st_mode) and old.st_nlink == 1
    return ours and alone and os.access(".", os.W_OK, dir_fd=folder)


def _regular(real: Path, folder: int, flags: int) -> int:
    descriptor = os.open(real.name, flags | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise OSError(f"{real} is not a regular file.")
    return descriptor


@contextlib.contextmanager
def _folder(real: Path, *, create: bool) -> Iterator[int]:
    flags = getattr(os, "O_PATH", 0) | os.O_DIRECTORY | os.O_NOFOLLOW
    folder = os.open("/", flags)
    try:
        for name in real.parts[1:]:
            if create:
                with contextlib.suppress(FileExistsError):
                    os.mkdir(name, dir_fd=folder)
            inner = os.open(name, flags, dir_fd=folder)
            os.close(folder)
            folder = inner
        yield folder
    finally:
        os.close(folder)
