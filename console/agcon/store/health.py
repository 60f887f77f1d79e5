"""Whether a database is sound."""

import sqlite3

MOST_FAULTS = 3

_RECORDS = f"SELECT 'record ' || seq FROM events WHERE NOT json_valid(record) LIMIT {MOST_FAULTS}"
_SNAPSHOTS = "SELECT 'the snapshot of ' || conversation FROM snapshots WHERE NOT json_valid(state)"


def faults(db: sqlite3.Connection) -> list[str]:
    """Of the log. It reads every page and every record."""
    if found := page_faults(db):
        return found
    try:
        is_folded = db.execute("SELECT 1 FROM sqlite_master WHERE name = 'snapshots'").fetchone()
        queries = (_RECORDS, _SNAPSHOTS) if is_folded else (_RECORDS,)
        broken = [name for query in queries for (name,) in db.execute(query)]
    except sqlite3.DatabaseError as error:
        return [str(error)]
    return [f"{name} is not JSON" for name in broken[:MOST_FAULTS]]


def page_faults(db: sqlite3.Connection) -> list[str]:
    try:
        found = [row[0] for row in db.execute(f"PRAGMA integrity_check({MOST_FAULTS})")]
    except sqlite3.DatabaseError as error:
        return [str(error)]
    return [] if found == ["ok"] else found
