"""What the real Codex asks, and what its sandbox holds back."""

import json
import sys
from pathlib import Path

import pytest

from agcon_conformance import Response
from tests.runtimes.codex.scripting import Namespaced, notes, patch, question, results, shell
from tests.runtimes.record import heard
from tests.support.model_server import call
from tests.support.responses_server import outputs
from tests.support.waiting import until

pytestmark = [pytest.mark.outside, pytest.mark.shared_host]

# The tests' folders are under the temporary directory, which the sandbox leaves open by default.
TIGHT = "sandbox_workspace_write = { exclude_slash_tmp = true, exclude_tmpdir_env_var = true }"


def connect_to(model):
    port = model.origin.rpartition(":")[2]
    return shell(f"bash -c ': <>/dev/tcp/127.0.0.1/{port}' && echo connected-ok")


def test_a_patch_is_approved_with_its_diff_and_then_counted_as_an_edit(agcon, codex, model):
    codex(approval="ask")
    (file := agcon.workspace / "a.txt").write_text("old\n")
    model.script(Response(patch("*** Update File: a.txt", "@@", "-old", "+new")), Response("Done."))

    waiting = agcon("run", "Edit it.", status=3)

    (item,) = waiting["inbox"]
    assert (item["tool"], item["arguments"]["path"]) == ("apply_patch", "a.txt")
    assert item["diff"] == "--- a.txt\n+++ a.txt\n@@ -1 +1 @@\n-old\n+new\n"
    assert file.read_text() == "old\n"
    agcon.answer(waiting, "allow")
    assert file.read_text() == "new\n"
    ((diff,),) = (result["diffs"] for result in results(agcon, waiting["id"]))
    assert (diff["path"], diff["added"], diff["removed"]) == ("a.txt", 1, 1)


def test_always_covers_the_same_command_and_an_approved_one_runs_once(agcon, codex, model):
    codex(top=TIGHT, approval="ask")
    command = "echo x >> lines; touch ../beyond"
    model.script(*(Response(shell(one)) for one in (command, command, "true")), Response("Done."))
    waiting = agcon("run", "Twice.", status=3)

    third = agcon.answer(waiting, "always", status=3)

    assert [item["arguments"] for item in third["inbox"]] == [{"command": "true"}]
    assert (agcon.workspace / "lines").read_text() == "x\nx\n"
    assert [result["outcome"] for result in results(agcon, waiting["id"])] == ["ok", "ok"]


def test_a_question_shows_its_options_and_the_model_hears_the_reply(agcon, codex, model):
    codex()
    model.script(Response(question("Which region?", "east", "west")), Response("Going west."))

    waiting = agcon("run", "Deploy.", status=3)

    (item,) = waiting["inbox"]
    assert item["detail"] == "Which region?\n- east: Use east\n- west: Use west"
    assert agcon.answer(waiting, "reply", "--text", "west")["answer"] == "Going west."
    assert json.loads(outputs(model.requests[-1])[0]) == {"answers": {"q": {"answers": ["west"]}}}
    assert [result["output"] for result in results(agcon, waiting["id"])] == ["west"]


def test_the_sandbox_holds_without_approvals_and_what_it_stopped_is_shown(agcon, codex, model):
    codex(top=TIGHT, sandbox="workspace-write", network=False)
    steps = shell("touch inside"), shell("touch ../beyond"), connect_to(model)
    model.script(*map(Response, steps), Response("Blocked."))

    done = agcon("run", "Try.")

    assert (agcon.workspace / "inside").exists()
    assert not (agcon.workspace.parent / "beyond").exists()
    _, written, connected = shown = results(agcon, done["id"])
    assert [result["outcome"] for result in shown] == ["ok", "error", "error"]
    assert "Read-only file system" in written["output"]
    assert "connected-ok" not in connected["output"]


def test_the_network_and_further_roots_can_be_opened(agcon, codex, model, tmp_path):
    (root := tmp_path / "cache").mkdir()
    codex(top=TIGHT, sandbox="workspace-write", network=True, writable_roots=[str(root)])
    model.script(Response(connect_to(model)), Response(shell(f"touch {root}/f")), Response("Open."))

    done = agcon("run", "Try.")

    assert results(agcon, done["id"])[0]["output"] == "connected-ok\n"
    assert (root / "f").exists()


def test_with_a_sandbox_only_leaving_it_is_asked(agcon, codex, model):
    codex(approval="ask", sandbox="read-only")
    leave = shell("touch made", sandbox_permissions="require_escalated", justification="To write")
    model.script(Response(shell("ls")), Response(leave), Response("Made."))

    waiting = agcon("run", "Make it.", status=3)

    assert [item["title"] for item in waiting["inbox"]] == ["shell touch made (To write)"]
    agcon.answer(waiting, "allow")
    assert (agcon.workspace / "made").exists()


def test_a_sandbox_in_codexs_own_settings_is_kept_and_its_rerun_is_warned_of_once(
    agcon, codex, model
):
    codex(top='sandbox_mode = "read-only"', approval="ask")
    model.script(Response("One."), Response("Two."))

    first = agcon("run", "One.")
    agcon("send", first["id"], "Two.")

    assert heard(model, "`sandbox_mode` is `read-only`")
    assert sum("a second time" in note for note in notes(agcon, first["id"], "warning")) == 1


def test_a_permission_profile_of_codexs_own_is_kept(agcon, codex, model):
    codex(top='default_permissions = ":read-only"')
    model.script(Response(shell("touch made")), Response("Blocked."))

    done = agcon("run", "Make it.")

    assert "Read-only file system" in results(agcon, done["id"])[0]["output"]


def test_a_request_for_permissions_is_an_approval(agcon, codex, model):
    command = ["codex", "--enable", "request_permissions_tool"]
    codex(command=command, approval="ask", sandbox="workspace-write")
    wish = call("request_permissions", permissions={"network": {"enabled": True}}, reason="Fetch")
    model.script(Response(wish), Response(connect_to(model)), Response("Fetched."))

    waiting = agcon("run", "Fetch.", status=3)

    assert waiting["inbox"][0]["arguments"]["network"] == {"enabled": True}
    agcon.answer(waiting, "allow")
    assert results(agcon, waiting["id"])[-1]["output"] == "connected-ok\n"


def test_an_mcp_call_is_approved_and_its_server_can_ask_a_question(agcon, codex, model):
    script = json.dumps(str(Path(__file__).with_name("mcp_server.py")))
    server = f"[mcp_servers.ops]\ncommand = {json.dumps(sys.executable)}\nargs = [{script}]\n"
    codex(tail=f"{server}required = true\n", approval="ask")
    model.script(Namespaced("mcp__ops", "deploy", service="api"), Response("Deployed."))

    waiting = agcon("run", "Deploy.", status=3)

    (item,) = waiting["inbox"]
    assert (item["tool"], item["arguments"]) == ("ops.deploy", {"service": "api"})
    asked = agcon.answer(waiting, "allow", status=3)
    assert [item["title"] for item in asked["inbox"]] == ["ops: How large? (replicas)"]
    agcon.answer(asked, "reply", "--text", "3")
    assert results(agcon, waiting["id"])[-1]["output"] == "api x3"


def test_stopping_at_an_approval_runs_nothing(agcon, codex, model):
    codex(approval="ask")
    model.script(Response(shell("touch made")), Response("Here."))
    waiting = agcon("run", "Make it.", status=3)

    agcon.cli("stop", waiting["id"])

    (result,) = results(agcon, waiting["id"])
    assert (result["outcome"], result["output"][:8]) == ("cancelled", "Not run.")
    assert agcon("send", waiting["id"], "Still there?")["answer"] == "Here."
    assert not (agcon.workspace / "made").exists()


def test_a_command_that_is_stopped_before_codex_announces_it_is_shown(
    agcon, codex, model, tmp_path
):
    codex()
    model.script(Response(question("Now?", "yes", "no"), shell("touch made")))  # One at a time.
    waiting = agcon("run", "Make it.", status=3)["id"]
    until(lambda: any("touch made" in one.read_text() for one in tmp_path.rglob("rollout-*")))

    agcon.cli("stop", waiting)

    _, command = agcon.events(waiting, "tool_proposed")
    assert command["call"]["arguments"] == {"command": "touch made"}
    assert [result["outcome"] for result in results(agcon, waiting)] == ["cancelled"] * 2
    assert "may have run in part" in results(agcon, waiting)[-1]["output"]
    assert command["id"] not in [started["id"] for started in agcon.events(waiting, "tool_started")]


def test_rules_answer_what_codex_asks(agcon, codex, model):
    rules = {"allow": ["shell"], "deny": [{"tool": "shell", "pattern": "touch b"}]}
    codex(approval="ask", rules=rules)
    model.script(Response(shell("touch a")), Response(shell("touch b")), Response("Done."))

    done = agcon("run", "Go.")

    assert [result["outcome"] for result in results(agcon, done["id"])] == ["ok", "denied"]
    assert [path.name for path in agcon.workspace.iterdir()] == ["a"]
