"""Real reasons for a write to fail, which bind root too and need no mount."""

import contextlib
import sqlite3
from pathlib import Path

import psutil

FULL_DEVICE = Path("/dev/full")
"""Every write to it fails as on a full disk."""


@contextlib.contextmanager
def no_room_for(process):
    """The system refuses its every write to a file."""
    before = process.rlimit(psutil.RLIMIT_FSIZE)
    process.rlimit(psutil.RLIMIT_FSIZE, (0, before[1]))
    try:
        yield
    finally:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.rlimit(psutil.RLIMIT_FSIZE, before)


@contextlib.contextmanager
def locked(database):
    with contextlib.closing(sqlite3.connect(database, timeout=60)) as db:
        db.execute("BEGIN IMMEDIATE")
        yield
