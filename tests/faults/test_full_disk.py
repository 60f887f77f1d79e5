"""What else is written beside the log: each says that there is no room, and works once there is."""

import os
import resource
import sqlite3
import subprocess

import pytest

from agcon.model import events as ev
from agcon.model.values import ToolResult
from agcon.store.database import Database
from agcon.store.spill import spilled
from agcon.store.trouble import MendableError
from agcon.ui.writing.draft import Draft
from agcon.ui.writing.notebook import Notebook
from tests.faults.obstacles import FULL_DEVICE, no_room_for
from tests.host.scenes import quick
from tests.support.model_server import Reply, shell
from tests.support.rig import AGCON
from tests.support.waiting import eventually


@pytest.mark.parametrize(
    ("pragma", "cause"),
    [("max_page_count = 1", "the disk is full"), ("query_only = 1", "read-only")],
)
async def test_sqlites_refusals_are_put_in_words_that_say_what_to_do(tmp_path, pragma, cause):
    database = Database(tmp_path / "log.sqlite")
    await database.run(sqlite3.Connection.executescript, f"PRAGMA {pragma}")

    with pytest.raises(MendableError, match=rf"log\.sqlite: .*{cause}\. Make"):
        await database.run(sqlite3.Connection.executescript, "CREATE TABLE more (one)")

    await database.close()


def test_a_host_with_no_room_to_start_says_so_and_starts_once_there_is(agcon):
    def leave_little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2_000, 2_000))

    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
    done = subprocess.run(
        [*AGCON, "ls"],
        env=environment,
        preexec_fn=leave_little_room,
        capture_output=True,
        text=True,
    )

    assert (done.returncode, done.stderr.count("\n")) == (4, 1)
    assert f"{agcon.home.database}: disk I/O error. Check the disk, your quota" in done.stderr
    assert agcon("ls") == []


def test_a_full_host_log_stops_nothing_and_hides_no_error(agcon, model, monkeypatch):
    monkeypatch.setattr(agcon, "host_log", str)  # The device reads as endless zeros.
    agcon.home.host_log.symlink_to(FULL_DEVICE)
    agcon.home.database.mkdir()

    assert f"Cannot use the log {agcon.home.database}" in agcon.error("ls", status=4)
    agcon.home.database.rmdir()
    assert agcon("ls") == []


def test_a_result_is_kept_when_its_long_output_cannot_be(tmp_path):
    (tmp_path / "t.out").symlink_to(FULL_DEVICE)
    whole = ToolResult(outcome="ok", output=f"first{'x' * 100_000}last")

    result = spilled(ev.ToolEnded(id="t", result=whole), tmp_path).result

    assert (result.outcome, result.output_file, result.output[:5]) == ("ok", None, "first")
    assert result.output.endswith("last\n[The middle could not be saved: No space left on device.]")
    assert not (tmp_path / "t.out").is_symlink()


async def test_a_draft_is_saved_once_there_is_room_with_no_further_key(agcon):
    notebook, problems = Notebook(agcon.home), []
    (folder := notebook.drawer.folder).mkdir()
    (folder / "partial").symlink_to(FULL_DEVICE)
    notebook.open(lambda: None, problems.append)
    notebook.put("key", Draft("typed with no room"))
    await eventually(lambda: problems)

    (folder / "partial").unlink()

    await eventually(lambda: [*folder.glob("*.draft")])
    await notebook.close()
    assert problems == [f"Drafts cannot be kept in {folder}: No space left on device."]


def test_search_and_workspace_copies_say_what_is_wrong_and_catch_up(agcon, model):
    agcon.configure(a={"approval": "auto"})
    model.script(Reply(quick("one")), Reply("The needle."), Reply(quick("two")), Reply("Done."))
    conversation = agcon("run", "go")["id"]
    assert "+one" in agcon.cli("diff", conversation).out

    with no_room_for(agcon.host()):
        (agcon.workspace / "notes").write_text("needs a copy")
        for file in agcon.home.data_dir.glob("search.sqlite*"):  # It may be up to date by now.
            file.unlink(missing_ok=True)
        assert "snapshots.sqlite: disk I/O error. Check" in agcon.cli("diff", conversation).err
        assert "search.sqlite: disk I/O error. Check" in agcon.error("search", "needle", status=1)

    assert "needle" in agcon.cli("search", "needle").out
    agcon("send", conversation, "again")
    diff = agcon.cli("diff", conversation)
    assert ("+one\n+two" in diff.out, diff.err) == (True, "")


def test_output_that_has_no_room_is_never_lost_in_silence(agcon, model):
    agcon.configure(a={"approval": "auto"})
    model.script(Reply("Ready."), Reply(shell("yes")), Reply(shell("echo brief")), Reply("Done."))
    conversation = agcon("run", "go")["id"]

    with no_room_for(agcon.worker()):
        agcon("send", conversation, "print")

    told = ["could not be saved. Is the disk full?" in result for result in model.sent("tool")]
    assert told == [True, True]
