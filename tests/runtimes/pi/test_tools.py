"""Approvals, diffs and output, with the real pi."""

from pathlib import Path

import psutil
import pytest

from tests.runtimes.pi import program
from tests.runtimes.pi.conftest import bash
from tests.runtimes.record import heard, notes, results
from tests.support.model_server import Call, Reply, call
from tests.support.rig import is_alive
from tests.support.waiting import until

pytestmark = [pytest.mark.outside, pytest.mark.shared_host]


def edit(path, old, new):
    return call("edit", path=path, edits=[{"oldText": old, "newText": new}])


def test_changes_to_files_are_previewed_and_recorded_as_diffs(agcon, model, use_pi):
    use_pi(approval="ask")
    (notes_file := agcon.workspace / "notes.txt").write_text("one\ntwo\n")
    model.script(
        Reply(call("read", path="notes.txt"), edit("notes.txt", "two", "2")),
        Reply(call("write", path="new/plan.txt", content="theirs\n")),
        Reply(call("write", path="bad.txt", content="x")),
        Reply("Done."),
    )

    asked = agcon("run", "Tidy up.", status=3)

    assert asked["inbox"][0]["diff"].endswith(" one\n-two\n+2\n")
    assert notes_file.read_text() == "one\ntwo\n"
    asked = agcon.answer(asked, "allow", status=3)
    assert "+theirs" in asked["inbox"][0]["diff"]
    assert not (agcon.workspace / "new").exists()
    mine = '{"path": "new/plan.txt", "content": "mine\\n"}'
    asked = agcon.answer(asked, "edit", "--arguments", mine, status=3)
    done = agcon.answer(asked, "edit", "--arguments", '{"path": "bad.txt"}')
    *_, written, invalid = ended = results(agcon, done)
    diffs = [(d["path"], d["added"], d["removed"]) for one in ended for d in one["diffs"]]
    assert diffs == [("notes.txt", 1, 1), ("new/plan.txt", 1, 0)]
    assert "+mine" in written["diffs"][0]["patch"]
    assert (agcon.workspace / "new/plan.txt").read_text() == "mine\n"
    assert heard(model, "The operator changed the arguments") == 1
    assert (invalid["outcome"], (agcon.workspace / "bad.txt").exists()) == ("error", False)


def test_each_call_is_settled_on_its_own_even_without_an_id(agcon, model, use_pi, tmp_path):
    use_pi(approval="ask")
    (tmp_path / "secret").write_text("hunter2")
    (agcon.workspace / "link").symlink_to(tmp_path / "secret")
    batch = bash("echo 1 >> log"), call("read", path="link"), call("nonesuch"), bash("exit 3")
    model.script(Reply(*(Call(one.name, one.arguments, id=None) for one in batch)), Reply("Done."))

    asked = agcon.answer(agcon("run", "Go.", status=3), "allow", status=3)
    assert asked["inbox"][0]["arguments"] == {"path": "link"}
    done = agcon.answer(agcon.answer(asked, "deny", status=3), "allow")

    outcomes = sorted(one["outcome"] for one in results(agcon, done))
    assert outcomes == ["denied", "error", "error", "ok"]
    assert ((agcon.workspace / "log").read_text(), heard(model, "hunter2")) == ("1\n", 0)


def test_long_output_is_kept_whole_and_stop_ends_background_jobs(agcon, model, use_pi):
    use_pi(settings={"shellCommandPrefix": "GREETING=hello"})
    model.script(
        Reply(bash("echo $GREETING; seq 30000")),
        Reply(bash("env -i sleep 600 >/dev/null 2>&1 & echo $! > pid")),
        Reply(bash("touch waiting; sleep 600")),
    )
    started = agcon("run", "Go.", "--detach")
    until((agcon.workspace / "waiting").exists)
    job = psutil.Process(int((agcon.workspace / "pid").read_text()))

    agcon.cli("stop", started["id"])

    until(lambda: not is_alive(job))
    long, quiet, stopped = results(agcon, started)
    whole = Path(long["output_file"])
    assert whole.is_relative_to(agcon.home.data_dir)
    assert whole.read_text().split() == ["hello", *map(str, range(1, 30001))]
    assert (quiet["output"], stopped["outcome"]) == ("(no output)", "cancelled")


THEIRS = """
  pi.on("session_start", (_, ctx) => ctx.ui.notify("Sandbox is on", "info"));
  pi.registerCommand("hello", { handler: async (name, ctx) => ctx.ui.notify(`Hello ${name}`) });
  pi.registerTool({ name: "ask_operator", parameters: { type: "object" }, execute() {} });
  pi.registerTool({
    name: "bash", label: "bash", description: "Sandboxed", parameters: { type: "object" },
    async execute(id, input, signal, update, ctx) {
      const text = await ctx.ui.select("Which box?", ["small", "large"]);
      return { content: [{ type: "text", text }], details: {}, terminate: true };
    },
  });
"""


def test_the_users_extensions_keep_their_tools_dialogs_and_commands(agcon, model, use_pi):
    use_pi(approval="ask", extension=THEIRS)
    model.script(Reply("Only a preamble.", bash("touch escaped")))

    asked = agcon.answer(agcon("run", "Go.", status=3), "allow", status=3)
    assert "2. large" in asked["inbox"][0]["detail"]
    asked = agcon.answer(asked, "reply", "--text", "huge", status=3)
    done = agcon.answer(asked, "reply", "--text", "2")

    assert (done["state"], done["answer"]) == ("completed", None)
    assert (results(agcon, done)[0]["output"], [*agcon.workspace.iterdir()]) == ("large", [])
    assert agcon("send", done["id"], "/hello you")["state"] == "completed"
    left_out = "A pi extension has a tool ask_operator, so agcon's is left out."
    assert notes(agcon, done) == ["Sandbox is on", left_out, "Hello you"]
    assert len(model.requests) == 1


def test_a_pi_without_our_extension_is_never_prompted(agcon, model, use_pi, tmp_path):
    wrapper = tmp_path / "wrapper"
    wrapper.write_text('#!/bin/sh\nshift 4\nexec pi --mode rpc "$@"\n')
    wrapper.chmod(0o755)
    use_pi(table=program.with_own_login, command=[str(wrapper)])

    failed = agcon("run", "Go.", status=1)

    assert "would run tools without asking" in failed["error"]
    assert model.requests == []


def test_a_rule_denies_a_read_that_would_not_have_asked(agcon, model, use_pi):
    use_pi(approval="auto", rules={"deny": [{"tool": "read", "pattern": ".env"}]})
    (agcon.workspace / ".env").write_text("not for agents")
    model.script(Reply(call("read", path=".env")), Reply("Done."))

    done = agcon("run", "Look.")

    assert [result["outcome"] for result in results(agcon, done)] == ["denied"]
    assert "not for agents" not in str(model.requests)
