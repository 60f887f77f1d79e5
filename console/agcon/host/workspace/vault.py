"""The snapshots on disk: every workspace's versions, and their contents by digest."""

import contextlib
import json
import os
import sqlite3
import threading
import time
import zlib
from collections.abc import Container, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from agcon.host.workspace.tree import Stamp
from agcon.host.workspace.versions import ABSENT, UNKNOWN, Span, Step, Version
from agcon.model.errors import StoreError
from agcon.store.pages import bytes_used, scrub
from agcon.store.trouble import failure

FORMAT = 1
MOST_BYTES = 2**30
KEPT_DAYS = 90

_UNKNOWN_PAST = -1
_TABLES = f"""
BEGIN;
CREATE TABLE roots (id INTEGER PRIMARY KEY, path BLOB UNIQUE NOT NULL, scanned_at REAL NOT NULL);
CREATE TABLE contents (digest BLOB PRIMARY KEY, deflated BLOB NOT NULL);
CREATE TABLE versions (
    id INTEGER PRIMARY KEY AUTOINCREMENT, root INTEGER NOT NULL, path BLOB NOT NULL,
    mode INTEGER, size INTEGER, mtime_ns INTEGER, ctime_ns INTEGER, digest BLOB, no_copy TEXT,
    at REAL NOT NULL, restored INTEGER NOT NULL, previous INTEGER, until REAL
);
CREATE INDEX by_path ON versions (root, path);
CREATE INDEX by_time ON versions (root, at);
CREATE INDEX by_digest ON versions (digest) WHERE digest IS NOT NULL;
CREATE TABLE runs (root INTEGER NOT NULL, execution TEXT NOT NULL, began REAL NOT NULL, ended REAL);
CREATE UNIQUE INDEX by_execution ON runs (root, execution, began);
PRAGMA user_version = {FORMAT};
COMMIT;
"""
_FIELDS = ", ".join(Version._fields)
_SET_FIELDS = ", ".join(f"{name} = ?" for name in Version._fields)
_STEPS = f"""
    SELECT new.path, new.previous, old.id,
        {", ".join(f"{table}.{name}" for table in ("old", "new") for name in Version._fields)}
    FROM versions new LEFT JOIN versions old ON old.id = new.previous WHERE new.root = ? AND
"""
_DROP_UNNEEDED = """
    DELETE FROM contents WHERE NOT EXISTS (
        SELECT 1 FROM versions WHERE digest = contents.digest AND (
            root NOT IN (SELECT value FROM json_each(?))
            OR (until IS NULL AND root NOT IN (SELECT value FROM json_each(?))) OR EXISTS (
                SELECT 1 FROM runs WHERE runs.root = versions.root
                AND (until IS NULL OR (until >= began AND (ended IS NULL OR at <= ended)))
            )
        )
    )
"""


class Sighting(NamedTuple):
    path: str
    version: Version
    deflated: bytes | None = None
    veiled: bool = False
    """It lay where no scan looked, so that it has no earlier version proves nothing."""


class Vault:
    """It blocks, and may be called from any thread."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock = threading.Lock()
        self._connection: sqlite3.Connection | None = None

    def close(self) -> None:
        with self._lock:
            if self._connection:
                self._connection.close()
                self._connection = None

    def scanned_at(self, root: Path) -> float:
        with self._using(root) as (db, key):
            return float(db.execute("SELECT scanned_at FROM roots WHERE id = ?", key).fetchone()[0])

    def finish_scan(self, root: Path, began: float) -> None:
        with self._using(root) as (db, key):
            db.execute("UPDATE roots SET scanned_at = ? WHERE id = ?", [began, *key])

    def stamps(self, root: Path) -> dict[str, Stamp]:
        """Of the latest versions. One whose copy was dropped matches no file, so is copied anew."""
        query = """
            SELECT path, mode, size, mtime_ns, ctime_ns * (
                digest IS NULL OR EXISTS (SELECT 1 FROM contents WHERE digest = versions.digest)
            ) FROM versions WHERE root = ? AND until IS NULL AND mode >= 0
        """
        with self._using(root) as (db, key):
            return {os.fsdecode(row[0]): row[1:] for row in db.execute(query, key)}

    def add(self, root: Path, sightings: Sequence[Sighting], kept_until: float) -> None:
        """A version that came after `kept_until` is of no lasting use, so the next replaces it."""
        with self._using(root) as (db, key):
            for sighting in sightings:
                _add(db, key[0], sighting, kept_until)

    def steps(self, root: Path, span: Span) -> list[Step]:
        return self._steps(root, "new.at > ? AND new.at <= ?", *span)

    def steps_of(self, root: Path, path: str) -> list[Step]:
        return self._steps(root, "new.path = ?", os.fsencode(path))

    def content(self, digest: bytes) -> bytes | None:
        with self._database() as db:
            row = db.execute("SELECT deflated FROM contents WHERE digest = ?", [digest]).fetchone()
        try:
            return zlib.decompress(row[0]) if row else None
        except zlib.error as error:
            raise self._failure(error) from error

    def note_run(
        self, root: Path, executions: Sequence[str], began: float, ended: float | None
    ) -> None:
        with self._using(root) as (db, key):
            rows = [(*key, execution, began, ended) for execution in executions]
            db.executemany("INSERT OR REPLACE INTO runs VALUES (?, ?, ?, ?)", rows)

    def runs(self, root: Path, execution: str) -> list[tuple[float, float | None]]:
        query = "SELECT began, ended FROM runs WHERE root = ? AND execution = ? ORDER BY began"
        with self._using(root) as (db, key):
            return db.execute(query, [*key, execution]).fetchall()

    def expire(self, in_use: Sequence[Path]) -> None:
        cutoff = [time.time() - KEPT_DAYS * 86_400]
        with self._database() as db:
            spared = [(cutoff[0], os.fsencode(root)) for root in in_use]
            db.executemany(
                "UPDATE roots SET scanned_at = max(scanned_at, ?) WHERE path = ?", spared
            )
            db.execute("DELETE FROM runs WHERE began < ?", cutoff)
            gone = db.execute("DELETE FROM versions WHERE until < ?", cutoff).rowcount
            unused = "SELECT id FROM roots WHERE scanned_at < ?"
            gone += db.execute(f"DELETE FROM versions WHERE root IN ({unused})", cutoff).rowcount
            db.execute("DELETE FROM roots WHERE scanned_at < ?", cutoff)
            if gone:
                used = "SELECT digest FROM versions WHERE digest IS NOT NULL"
                db.execute(f"DELETE FROM contents WHERE digest NOT IN ({used})")

    def forget(
        self, executions: Sequence[str], roots: Mapping[Path, bool], removed: Container[Path]
    ) -> None:
        """Drop the copies that only these executions needed, and all that is of a removed folder.

        `roots` says whether each is in use. One that is not, and has no run left, loses all.
        """
        if not self._path.exists():
            return
        with self._database() as db:
            listed = "execution IN (SELECT value FROM json_each(?))"
            db.execute(f"DELETE FROM runs WHERE {listed}", [json.dumps(executions)])
            touched, idle = [], []
            for key, name in db.execute("SELECT id, path FROM roots").fetchall():
                root = Path(os.fsdecode(name))
                if any(folder in removed for folder in (root, *root.parents)):
                    db.execute("DELETE FROM runs WHERE root = ?", [key])
                    db.execute("DELETE FROM versions WHERE root = ?", [key])
                    db.execute("DELETE FROM roots WHERE id = ?", [key])
                elif root in roots:
                    touched.append(key)
                    idle += [] if roots[root] else [key]
            db.execute(_DROP_UNNEEDED, [json.dumps(touched), json.dumps(idle)])
        with self._database() as db:
            scrub(db)

    def shrink(self) -> None:
        """Past the limit, drop the contents that have been in no workspace for longest."""
        query = """
            SELECT digest FROM versions JOIN roots ON roots.id = root WHERE digest IS NOT NULL
            GROUP BY digest ORDER BY max(coalesce(until, scanned_at + 1))
        """
        with self._database() as db:
            if bytes_used(db) <= MOST_BYTES:
                return
            for digest in db.execute(query).fetchall():
                dropped = db.execute("DELETE FROM contents WHERE digest = ?", digest).rowcount
                if dropped and bytes_used(db) <= MOST_BYTES * 0.8:
                    return

    def _steps(self, root: Path, condition: str, *values: object) -> list[Step]:
        with self._using(root) as (db, key):
            rows = db.execute(f"{_STEPS} {condition} ORDER BY +new.id", [*key, *values]).fetchall()
        steps, middle = [], 3 + len(Version._fields)
        for row in rows:
            before = Version(*row[3:middle]) if row[2] else UNKNOWN if row[1] else ABSENT
            steps.append(Step(os.fsdecode(row[0]), before, Version(*row[middle:])))
        return steps

    @contextlib.contextmanager
    def _using(self, root: Path) -> Iterator[tuple[sqlite3.Connection, tuple[int]]]:
        with self._database() as db:
            name = os.fsencode(root)
            if not (key := db.execute("SELECT id FROM roots WHERE path = ?", [name]).fetchone()):
                made = db.execute("INSERT INTO roots VALUES (NULL, ?, ?)", [name, time.time()])
                key = (made.lastrowid or 0,)
                # Until a first scan has finished, no file can be said to be new.
                _add(db, key[0], Sighting("", UNKNOWN), 0)
            yield db, key

    @contextlib.contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        with self._lock:
            try:
                self._connection = self._connection or self._connect()
                with self._connection:
                    yield self._connection
            except (sqlite3.Error, OSError) as error:
                raise self._failure(error) from error

    def _connect(self) -> sqlite3.Connection:
        with contextlib.suppress(FileExistsError):
            os.close(os.open(self._path, os.O_CREAT | os.O_EXCL, 0o600))
        with contextlib.ExitStack() as on_failure:
            db = sqlite3.connect(self._path, check_same_thread=False)
            on_failure.callback(db.close)
            if (found := db.execute("PRAGMA user_version").fetchone()[0]) > FORMAT:
                later = ValueError(f"they are in format {found}, which needs a later agcon")
                raise self._failure(later)
            db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")
            db.executescript("PRAGMA cache_size = -16000; PRAGMA secure_delete = ON")
            if not found:
                db.executescript(_TABLES)
            on_failure.pop_all()
        return db

    def _failure(self, error: Exception) -> StoreError:
        return failure("use the snapshots in", self._path, error)


def _add(db: sqlite3.Connection, root: int, sighting: Sighting, kept_until: float) -> None:
    name, new = os.fsencode(sighting.path), sighting.version
    if sighting.deflated is not None:
        db.execute("INSERT OR IGNORE INTO contents VALUES (?, ?)", [new.digest, sighting.deflated])
    query = f"SELECT id, {_FIELDS} FROM versions WHERE root = ? AND path = ? ORDER BY id DESC"
    row = db.execute(f"{query} LIMIT 1", [root, name]).fetchone()
    old = Version(*row[1:]) if row else ABSENT
    if old.same_as(new):
        if not row or not new.digest:
            return
        new = new._replace(at=old.at, restored=old.restored)
    elif row and old.at > kept_until and not (old.restored or new.restored or old.is_unseen):
        new = new._replace(at=max(new.at, old.at))
    else:
        new = new._replace(at=max(new.at, old.at))
        previous = _UNKNOWN_PAST if sighting.veiled else row[0] if row else None
        marks = "?, " * len(new)
        db.execute(
            f"INSERT INTO versions VALUES (NULL, ?, ?, {marks}?, NULL)",
            [root, name, *new, previous],
        )
        if row:
            db.execute("UPDATE versions SET until = ? WHERE id = ?", [new.at, row[0]])
        return
    db.execute(f"UPDATE versions SET {_SET_FIELDS} WHERE id = ?", [*new, row[0]])
    unused = "NOT EXISTS (SELECT 1 FROM versions WHERE digest = :it)"
    db.execute(f"DELETE FROM contents WHERE digest = :it AND {unused}", {"it": old.digest})
