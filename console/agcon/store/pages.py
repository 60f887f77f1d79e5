"""An SQLite file's pages: how many are in use, and clearing deleted text out of them."""

import sqlite3

REWRITTEN_BYTES = 64 * 2**20


def bytes_used(db: sqlite3.Connection) -> int:
    return (pragma(db, "page_count") - pragma(db, "freelist_count")) * pragma(db, "page_size")


def scrub(db: sqlite3.Connection) -> None:
    """`secure_delete` has zeroed the rows. A rewrite also clears copies that moved rows left.

    It holds up writers, so a large file is only rewritten once most of it is free.
    """
    mostly_free = pragma(db, "freelist_count") > pragma(db, "page_count") / 2
    if mostly_free or bytes_used(db) <= REWRITTEN_BYTES:
        db.execute("VACUUM")
    # Earlier versions of pages stay in the write-ahead log until it is cut.
    if db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
        raise sqlite3.OperationalError("another program is reading it")


def pragma(db: sqlite3.Connection, name: str) -> int:
    return int(db.execute(f"PRAGMA {name}").fetchone()[0])
