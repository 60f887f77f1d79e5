"""What has to be known of the log before SQLite opens it, since opening changes it."""

from pathlib import Path

from agcon.model.errors import StoreError
from agcon.store import backups
from agcon.store.raw import RawFile
from agcon.store.schema import APPLICATION_ID, SALVAGE, require_our_format
from agcon.store.wal import beside

SALVAGED = ".salvaged"
"""The suffix of a whole, new log that is about to take a damaged one's place."""


def require_fit(path: Path) -> None:
    """The caller holds the home's lock, and has no connection to the log."""
    finish_replacing(path)
    if not path.is_file():
        return
    with RawFile(path) as file:
        if (marks := file.marks()) and marks.application_id == APPLICATION_ID:
            require_our_format(path, *marks)
        if file.has_lost_commits:
            raise StoreError(
                f"The latest changes to {path} are damaged or missing, so a tool that has run "
                f"might look as if it had not. {SALVAGE}"
            )


def finish_replacing(path: Path) -> None:
    """A crash in here leaves the rest to the next caller, so old and new files never mix."""
    if (new := beside(path, SALVAGED)).exists():
        for suffix in ("-wal", "-shm"):
            beside(path, suffix).unlink(missing_ok=True)
        backups.sync(path.parent)
        new.replace(path)
        backups.sync(path.parent)
