"""Why a file cannot be used, and what to do about it. SQLite's own words seldom say either."""

import contextlib
import errno
import os
import sqlite3
from pathlib import Path

from agcon.model.errors import StoreError
from agcon.store.schema import SALVAGE

NO_ROOM_BYTES = 2**20

_FULL = (errno.ENOSPC, errno.EDQUOT)
_FORBIDDEN = (errno.EROFS, errno.EACCES, errno.EPERM)


class MendableError(StoreError):
    """The file is sound, and the same write may work once somebody has removed the cause."""


def is_damage(error: Exception) -> bool:
    garbled = "malformed JSON" in str(error) or "Could not decode to UTF-8" in str(error)
    return garbled or _code(error) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def failure(attempt: str, path: Path, error: Exception) -> StoreError:
    """`attempt` says what could not be done to the path, as in "use the log"."""
    if cause := _mendable_cause(path, error):
        return MendableError(f"Cannot {attempt} {path}: {cause}")
    advice = f" {SALVAGE}" * is_damage(error)
    return StoreError(f"Cannot {attempt} {path}: {_words(error)}.{advice}")


def _mendable_cause(path: Path, error: Exception) -> str | None:
    code, number = _code(error), getattr(error, "errno", None)
    is_vague = code in (sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN)
    if code == sqlite3.SQLITE_BUSY:
        return "another program has locked it. End that program's transaction, or the program."
    if code == sqlite3.SQLITE_FULL or number in _FULL or (is_vague and _has_no_room(path.parent)):
        return "the disk is full. Make room on it."
    is_shut = is_vague and not all(os.access(p, os.W_OK) for p in (path, path.parent) if p.exists())
    if code == sqlite3.SQLITE_READONLY or number in _FORBIDDEN or is_shut:
        return "it is read-only. Make it and its folder writable, or set AGCON_HOME to another."
    if is_vague or number == errno.EFBIG:
        return f"{_words(error)}. Check the disk, your quota, and the limits in `ulimit -a`."
    return None


def _words(error: Exception) -> str:
    return getattr(error, "strerror", None) or str(error)


def _code(error: Exception) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _has_no_room(folder: Path) -> bool:
    with contextlib.suppress(OSError):
        disk = os.statvfs(folder)
        return disk.f_bavail * disk.f_frsize < NO_ROOM_BYTES or 0 == disk.f_favail < disk.f_files
    return False
