"""A workspace, or the caller's own directory, that is deleted."""

import pytest

from tests.support.console import console
from tests.support.model_server import Reply, call, shell

pytestmark = pytest.mark.shared_host


async def test_one_deleted_in_mid_turn_is_told_and_never_made_again_unasked(agcon, model):
    agcon.configure(a={"approval": "auto"})
    gone = f"The workspace {agcon.workspace} is gone"
    steps = [shell('rmdir "$PWD"'), shell("true"), call("write_file", path="a/b", content="x")]
    model.script(*map(Reply, steps), Reply("I cannot go on."), Reply("Done."))

    conversation = agcon("run", "go")["id"]

    ended = [event["result"]["outcome"] for event in agcon.events(conversation, "tool_ended")]
    assert (ended, agcon.workspace.exists()) == (["ok", "error", "error"], False)
    assert [gone in note["text"] for note in agcon.events(conversation, "noted")] == [True]
    assert gone in agcon.error("send", conversation, "again", status=2)
    async with console(agcon) as operator:
        await operator.sees("┃ The workspace", "I cannot go on.")

    agcon.workspace.mkdir()
    assert agcon("send", conversation, "again")["answer"] == "Done."


def test_from_a_deleted_directory_only_what_needs_it_is_refused(agcon, model, tmp_path):
    model.script(Reply("Done."))
    agcon.workspace.rmdir()

    assert "current directory has been deleted" in agcon.error("run", "go", status=2)
    assert agcon("run", "go", "--workspace", tmp_path / "user")["answer"] == "Done."
