"""An SQLite file's pages: how many are in use, and clearing deleted text out of them."""

import sqlite3

REWRITTEN_BYTES = 64 * 2**20


def bytes_used(db: sqlite3.Connection) -> int:
    return (pragma(db, "page_count") - pragma(db, "freelist_count")) * pragma(db, "page_size")


def scrub(db: sqlite3.Connection) -> None:
    rewrite(db)
    if not cut_wal(db, pragma(db, "busy_timeout")):
        raise sqlite3.OperationalError("another program is reading it")


def rewrite(db: sqlite3.Connection) -> None:
    """`secure_delete` has zeroed the rows. A rewrite also clears copies that moved rows left.

    It holds up writers, so a large file is only rewritten once most of it is free.
    """
    mostly_free = pragma(db, "freelist_count") > pragma(db, "page_count") / 2
    if mostly_free or bytes_used(db) <= REWRITTEN_BYTES:
        db.execute("VACUUM")


def cut_wal(db: sqlite3.Connection, patience_ms: int) -> bool:
    """Drop earlier versions of pages. It waits for readers, and all the while nobody can write."""
    usual = pragma(db, "busy_timeout")
    db.execute(f"PRAGMA busy_timeout = {patience_ms}")
    try:
        return not db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
    finally:
        db.execute(f"PRAGMA busy_timeout = {usual}")


def pragma(db: sqlite3.Connection, name: str) -> int:
    return int(db.execute(f"PRAGMA {name}").fetchone()[0])
