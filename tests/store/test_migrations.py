"""An older format is backed up and brought up to date, all or nothing. A newer one is refused."""

import contextlib
import shutil
import signal
import sqlite3
import subprocess
import sys

import pytest

from agcon.model.errors import StoreError
from agcon.store import schema
from agcon.store.pages import pragma
from tests.compatibility.archives import ARCHIVES, unpack

KILLED_IN_A_STEP = """
import os, pathlib, signal, sys
from agcon.store import schema

def step(db):
    db.execute("PRAGMA cache_size = 1")  # So that the half-made change reaches the disk.
    db.execute("UPDATE events SET record = 'half' || record")
    os.kill(os.getpid(), signal.SIGKILL)

schema.STEPS += (step,)
schema.connect(pathlib.Path(sys.argv[1]))
"""


@pytest.fixture
def path(tmp_path):
    """In the present format, with no backup yet."""
    unpack(ARCHIVES[0], tmp_path / "released")
    schema.connect(path := tmp_path / "released/home/log.sqlite").close()
    shutil.rmtree(path.parent / "backups", ignore_errors=True)
    return path


@pytest.fixture
def add_steps(monkeypatch):
    def add(*steps):
        monkeypatch.setattr(schema, "STEPS", (*schema.STEPS, *steps))
        monkeypatch.setattr(schema, "FORMAT", schema.FORMAT + len(steps))

    return add


def contents(path):
    with contextlib.closing(sqlite3.connect(path)) as db:
        return pragma(db, "user_version"), list(db.iterdump())


def backed_up(path):
    return sorted(path.parent.glob("backups/*/*"))


def add_a_column(db):
    db.execute("ALTER TABLE events ADD COLUMN mood TEXT")


def fill_it(db):
    db.execute("UPDATE events SET mood = 'calm'")


def test_the_steps_run_in_order_and_once_after_a_private_backup(path, add_steps):
    before, found = contents(path), schema.FORMAT
    add_steps(add_a_column, fill_it)

    schema.connect(path).close()

    with contextlib.closing(schema.connect(path)) as db:
        assert pragma(db, "user_version") == found + 2
        assert db.execute("SELECT DISTINCT mood FROM events").fetchall() == [("calm",)]
    (backup,) = backed_up(path)
    assert f"-format-{found}-" in backup.parent.name
    assert (contents(backup), backup.stat().st_mode & 0o077) == (before, 0)


@pytest.mark.parametrize(
    "step",
    [lambda db: 1 / 0, sqlite3.Connection.commit, lambda db: db.executescript("DELETE FROM meta")],
)
def test_a_step_that_fails_or_commits_changes_nothing(path, add_steps, step):
    before = contents(path)
    add_steps(add_a_column, step)

    with pytest.raises(StoreError, match=r"Cannot bring .* It is unchanged"):
        schema.connect(path)

    assert (contents(path), backed_up(path)) == (before, [])


def test_with_no_backup_no_step_runs(path, add_steps):
    ran = []
    add_steps(ran.append)
    (path.parent / "backups").write_text("A file is in the way.")

    with pytest.raises(StoreError, match="It is unchanged"):
        schema.connect(path)

    assert ran == []


def test_a_crash_in_a_step_leaves_the_old_format_and_the_next_start_tries_again(path, add_steps):
    before = contents(path)

    killed = subprocess.run([sys.executable, "-c", KILLED_IN_A_STEP, path], check=False)

    assert killed.returncode == -signal.SIGKILL
    assert contents(path) == before == contents(*backed_up(path))
    add_steps(add_a_column)
    schema.connect(path).close()
    assert contents(path)[0] == before[0] + 1


def test_a_host_leaves_every_byte_of_a_newer_log_that_a_crash_left_open(agcon, path):
    with contextlib.closing(sqlite3.connect(path)) as db:
        db.execute(f"PRAGMA user_version = {schema.FORMAT + 1}")
        files = {file.name: file.read_bytes() for file in path.parent.glob("*.sqlite*")}
    for name, data in files.items():
        (agcon.home.data_dir / name).write_bytes(data)

    refusal = agcon.error("ls", status=4)

    assert f"is in format {schema.FORMAT + 1}" in refusal
    assert files["log.sqlite-wal"]
    assert {one.name: one.read_bytes() for one in agcon.home.data_dir.glob("*.sqlite*")} == files
