"""Bringing a database up to the present format: a backup first, then one transaction."""

import contextlib
import logging
import shutil
import sqlite3
from collections.abc import Callable, Sequence
from pathlib import Path

from agcon.model.errors import StoreError
from agcon.store import backups
from agcon.store.pages import pragma

Step = Callable[[sqlite3.Connection], None]
"""It uses plain SQL and JSON, since the models describe only the latest format."""

log = logging.getLogger(__name__)


def migrate(db: sqlite3.Connection, path: Path, steps: Sequence[Step]) -> None:
    """`steps[0]` leads from format 1 to 2. A crash or a failure leaves the old format whole."""
    latest = 1 + len(steps)
    if pragma(db, "user_version") >= latest:
        return
    with db:
        db.execute("BEGIN IMMEDIATE")
        if (found := pragma(db, "user_version")) >= latest:
            return  # Another connection was quicker.
        folder = None
        try:
            folder = backups.new_folder(path, f"format-{found}")
            _copy(path, folder)
            _apply(db, steps[found - 1 :])
        except Exception as error:
            if folder:  # Or each start would add one, until the disk was full.
                shutil.rmtree(folder, ignore_errors=True)
            raise StoreError(
                f"Cannot bring {path} from format {found} to {latest}: {error}. It is unchanged, "
                "and the agcon that wrote it still opens it."
            ) from error
        db.execute(f"PRAGMA user_version = {latest}")
    log.info("Brought %s from format %d to %d. The original is in %s", path, found, latest, folder)


def _copy(path: Path, folder: Path) -> None:
    """The caller's lock keeps writers out. Only a whole copy bears the database's name."""
    (partial := folder / "partial").touch(mode=0o600)
    with (
        contextlib.closing(sqlite3.connect(path)) as source,
        contextlib.closing(sqlite3.connect(partial)) as target,
    ):
        source.backup(target)
    partial.rename(folder / path.name)
    backups.make_durable(folder)


def _apply(db: sqlite3.Connection, steps: Sequence[Step]) -> None:
    """`commit` and `executescript` would end the transaction half way, so they are refused."""

    def judge(action: int, *_: str | None) -> int:
        return sqlite3.SQLITE_DENY if action == sqlite3.SQLITE_TRANSACTION else sqlite3.SQLITE_OK

    db.set_authorizer(judge)
    try:
        for step in steps:
            step(db)
    finally:
        db.set_authorizer(None)
