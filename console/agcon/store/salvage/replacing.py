"""Putting a rebuilt log in a damaged one's place, once the original is safe."""

import contextlib
import shutil
import sqlite3
from collections.abc import Callable, Iterable
from pathlib import Path

from agcon.home import Home
from agcon.model.errors import StoreError
from agcon.model.salvage import Report
from agcon.store import backups, health
from agcon.store.raw import RawFile
from agcon.store.salvage.rebuilding import rebuild
from agcon.store.schema import APPLICATION_ID, require_our_format
from agcon.store.search import index
from agcon.store.soundness import SALVAGED, finish_replacing
from agcon.store.wal import beside


def salvage(home: Home, *, dry_run: bool) -> Report:
    """The caller holds the home's lock. What is sound stays as it is."""
    scratch = home.data_dir / "salvaging"
    try:
        finish_replacing(home.database)
        if not home.database.exists():
            raise StoreError(f"There is no log at {home.database}, so nothing to salvage.")
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir(mode=0o700)
        return _salvage(home, scratch / home.database.name, dry_run=dry_run)
    except (OSError, sqlite3.Error) as error:
        raise StoreError(
            f"Cannot salvage {home.database}: {error}. The original is kept. A salvage needs room "
            "for two more copies of it."
        ) from error
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _salvage(home: Home, new: Path, *, dry_run: bool) -> Report:
    path, copies = home.database, home.data_dir / "snapshots.sqlite"
    with RawFile(path) as file:
        marks = file.marks()
        if is_marked := marks and marks.application_id == APPLICATION_ID and marks.format > 0:
            require_our_format(path, *marks)
        report = rebuild(file, new)
    if marks and not is_marked and not report.kept_events:
        require_our_format(path, *marks)
    log_is_damaged = report.damaged or not is_marked or _has_faults(path, health.faults)
    damaged = [path] if log_is_damaged else []
    if copies.exists() and _has_faults(copies, health.page_faults):
        damaged.append(copies)
        report = report.model_copy(update={"also_lost": (*report.also_lost, "workspace_copies")})
    report = report.model_copy(update={"damaged": bool(damaged), "dry_run": dry_run})
    if dry_run or not damaged:
        return report
    report = report.model_copy(update={"original": str(_keep(damaged, report))})
    index.discard(home.data_dir / "search.sqlite")
    if copies in damaged:
        index.discard(copies)
    if log_is_damaged:
        new.rename(beside(path, SALVAGED))
        backups.sync(path.parent)
        finish_replacing(path)
    return report


def _has_faults(path: Path, check: Callable[[sqlite3.Connection], list[str]]) -> bool:
    """Read-only, since closing would otherwise fold the write-ahead log into the file."""
    mode = "mode=ro" if beside(path, "-wal").exists() else "immutable=1"
    with contextlib.closing(sqlite3.connect(f"{path.as_uri()}?{mode}", uri=True)) as db:
        return bool(check(db))


def _keep(databases: Iterable[Path], report: Report) -> Path:
    files = [beside(one, suffix) for one in databases for suffix in ("", "-wal", "-shm")]
    folder = backups.new_folder(files[0], "damaged")
    try:
        for file in filter(Path.exists, files):
            shutil.copy2(file, folder)
        (folder / "report.json").write_text(report.model_dump_json(indent=2), encoding="utf-8")
        backups.make_durable(folder)
    except OSError:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    return folder
