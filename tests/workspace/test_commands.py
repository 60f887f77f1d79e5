"""The command line and the protocol, on a real host."""

import json
import os
import subprocess

import pytest

from agcon.protocol import commands as c
from agcon.protocol.frames import FilesChanged
from tests.support.model_server import Reply, call, shell
from tests.support.rig import AGCON
from tests.support.waiting import eventually, until

pytestmark = pytest.mark.shared_host


@pytest.fixture
def worked(agcon, model):
    """A conversation whose first turn used the shell, and whose second used an edit."""
    agcon.configure(a={"approval": "auto"})
    (agcon.workspace / "a.txt").write_text("one\n")
    (agcon.workspace / ".git").mkdir()
    (agcon.workspace / ".git/index").write_text("the user's")
    model.script(
        Reply(shell("echo two >> a.txt; mkdir out; printf '\\0\\1' > out/blob")),
        Reply("Done."),
        Reply(call("edit_file", path="a.txt", old_text="two", new_text="2")),
        Reply("Done."),
    )
    conversation = agcon("run", "Add a line")["id"]
    agcon("send", conversation, "Use digits")
    return conversation


def words(result):
    return [line.split() for line in result.out.splitlines()]


def test_files_lists_finds_and_numbers_the_turns(agcon, worked):
    assert words(agcon.cli("files", worked)) == [
        ["-", "-", "out/", "1", "change"],
        ["M", "6", "a.txt", "-"],
    ]
    assert words(agcon.cli("files", worked, "--turn", 1, "out")) == [["A", "2", "blob", "-"]]
    assert words(agcon.cli("files", worked, "--changed", "--turn", 2)) == [
        ["M", "+1", "-1", "a.txt", "-"]
    ]
    assert [one["path"] for one in agcon("files", worked, "--find", "ob")["files"]] == ["out/blob"]
    assert words(agcon.cli("files", worked, "--turns")) == [
        ["1", "2", "Add", "a", "line"],
        ["2", "1", "Use", "digits"],
    ]
    assert "counts from 1" in agcon.error("files", worked, "--turn", 0, status=2)
    assert "no conversation" in agcon.error("files", f"../{worked}", status=2)


def test_diff_prints_a_patch(agcon, worked):
    assert agcon.cli("diff", worked).out == (
        "--- a/a.txt\n+++ b/a.txt\n@@ -1 +1,2 @@\n one\n+2\n"
        "# out/blob (added) Binary file: binary data.\n"
    )
    (patch,) = agcon("diff", worked, "--turn", 1, "a.txt")["patches"]
    assert patch["text"].endswith(" one\n+two\n")
    assert "has no typo" in agcon.error("diff", worked, "typo", status=2)


def test_restore_previews_refuses_forces_and_leaves_a_note(agcon, worked):
    file = agcon.workspace / "a.txt"
    assert "-2\n+two\n" in agcon.cli("restore", worked, "a.txt", "--turn", 2, "--dry-run").out
    for _ in range(2):
        agcon("restore", worked, "a.txt", "--turn", 2, "--request-id", "once")
    assert file.read_text() == "one\ntwo\n"

    file.write_text("mine\n")
    assert agcon("restore", worked, "a.txt", "--dry-run", status=5)["conflict"]
    assert "--force" in agcon.error("restore", worked, "a.txt", status=5)
    agcon("restore", worked, "a.txt", "--force")

    assert file.read_text() == "one\n"
    assert [event["text"] for event in agcon.events(worked, "noted")] == [
        "Restored a.txt, as it was before turn 2.",
        "Restored a.txt, as it was before the conversation, over an outside change.",
    ]
    assert [one.read_text() for one in (agcon.workspace / ".git").iterdir()] == ["the user's"]


def test_cat_prints_inert_text_and_saves_exact_bytes(agcon, worked, tmp_path):
    data = os.urandom(2**20) + bytes(2**20 + 5)
    (agcon.workspace / "big").write_bytes(b"\0" + data)
    (agcon.workspace / "new\nline").write_text("\x1b[2Jé\n" * 200_000)
    copy = tmp_path / "copy"

    assert r"new\x0aline" in agcon.cli("files", worked).out
    assert agcon.cli("cat", worked, r"new\x0aline").out == "é\n" * 200_000
    assert json.loads(agcon.cli("cat", worked, "a.txt", "--json").out)["text"] == "one\n2\n"
    assert "--output" in agcon.cli("cat", worked, "big").err
    assert agcon("cat", worked, "big", "--output", copy)["size"] == len(data) + 1
    assert "exists already" in agcon.error("cat", worked, "a.txt", "--output", copy, status=2)
    assert copy.read_bytes() == b"\0" + data
    assert subprocess.check_output([*AGCON, "cat", worked, "out/blob", "--output", "-"]) == b"\0\1"
    agcon.error("cat", worked, "../copy", "--output", tmp_path / "other", status=2)
    assert not [*tmp_path.glob("other"), *tmp_path.glob(".agcon*")]


def test_a_fork_keeps_the_diffs_of_the_turns_that_it_inherits(agcon, worked):
    fork = agcon("fork", worked)["id"]

    assert agcon("diff", fork, "--turn", 1) == agcon("diff", worked, "--turn", 1)
    assert [one["prompt"] for one in agcon("files", fork, "--turns")] == [
        "Add a line",
        "Use digits",
    ]
    agcon("restore", fork, "a.txt", "--turn", 2)


async def test_a_follower_hears_of_a_file_that_a_running_command_wrote(agcon, model):
    model.script(Reply(shell("touch made; sleep 600")))
    waiting = agcon("run", "go", status=3)
    frames = []

    async with await agcon.connect(on_push=frames.append) as client:
        await client.call(c.Follow(conversation=waiting["id"]))
        await eventually(lambda: any(isinstance(one, FilesChanged) for one in frames))
        agcon.answer(waiting, "allow", "--detach")
        await eventually(lambda: any("made" in getattr(one, "paths", ()) for one in frames))


def test_after_a_crash_the_changes_are_evidence_and_can_be_restored(agcon, model):
    agcon.configure(a={"approval": "auto"})
    for name in ("kept", "lost", "untouched"):
        (agcon.workspace / name).write_text("before\n")
    model.script(Reply(shell("rm lost; echo after > kept; touch done; sleep 600")))
    conversation = agcon("run", "go", "--detach")["id"]
    until((agcon.workspace / "done").exists)

    agcon.kill_host()

    (item,) = agcon.until(conversation, lambda summary: summary["inbox"])["inbox"]
    assert agcon("inspect", item["id"])["changed_files"] == ["done", "kept", "lost"]
    assert agcon("files", conversation, "--changed", "--turn", 1)["total"] == 3
    agcon("restore", conversation, "lost", "--turn", 1)
    agcon("restore", conversation, "kept", "--turn", 1, status=5)
    assert (agcon.workspace / "lost").read_text() == "before\n"
