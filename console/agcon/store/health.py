"""Whether the log is sound."""

import sqlite3

MOST_FAULTS = 3


def faults(db: sqlite3.Connection) -> list[str]:
    """It reads every page."""
    try:
        found = [row[0] for row in db.execute(f"PRAGMA integrity_check({MOST_FAULTS})")]
    except sqlite3.DatabaseError as error:
        return [str(error)]
    return [] if found == ["ok"] else found
