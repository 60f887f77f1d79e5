"""Where the files go that a migration or a salvage replaces. agcon never removes one."""

import os
import tempfile
import time
from pathlib import Path


def new_folder(database: Path, reason: str) -> Path:
    (backups := database.parent / "backups").mkdir(mode=0o700, exist_ok=True)
    prefix = f"{time.strftime('%Y-%m-%d')}-{reason}-"
    return Path(tempfile.mkdtemp(prefix=prefix, dir=backups))


def make_durable(folder: Path) -> None:
    """Its files and the way to them, before the originals are changed."""
    for path in (*folder.iterdir(), folder, folder.parent, folder.parent.parent):
        sync(path)


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
