import json

import pytest

from tests.support.model_server import Reply, call, shell
from tests.support.rig import CALL_USD

pytestmark = pytest.mark.shared_host


def test_a_gated_call_waits_and_then_runs_once(agcon, model):
    model.script(Reply("Adding it.", shell("echo one >> effects")), Reply("Added."))

    waiting = agcon("run", "add a line", status=3)

    (item,) = waiting["inbox"]
    assert (waiting["state"], item["kind"], item["tool"]) == ("waiting", "approval", "shell")
    assert item["arguments"] == {"command": "echo one >> effects"}
    assert item["actions"] == ["allow", "always", "deny", "edit"]
    assert not (agcon.workspace / "effects").exists()

    done = agcon.answer(waiting, "allow")

    assert (done["state"], done["answer"]) == ("completed", "Added.")
    assert done["execution"] == waiting["execution"]
    assert done["usage"]["cost_usd"] == 2 * CALL_USD
    assert (agcon.workspace / "effects").read_text() == "one\n"
    assert "already settled" in agcon.error("answer", item["id"], "allow", status=5)


def test_two_gated_calls_approved_one_at_a_time_give_two_lines(agcon, model):
    model.script(Reply(shell("echo a >> effects"), shell("echo b >> effects")), Reply("Both."))
    started = agcon("run", "go", "--detach")
    first, second = agcon.until(started["id"], lambda s: len(s["inbox"]) == 2)["inbox"]

    agcon("answer", first["id"], "allow", status=3)
    agcon("answer", second["id"], "allow")

    assert sorted((agcon.workspace / "effects").read_text().split()) == ["a", "b"]


def test_a_denied_call_never_runs_and_the_model_hears_why(agcon, model):
    model.script(Reply(shell("touch effects")), Reply("Understood."))

    agcon.answer(agcon("run", "go", status=3), "deny", "--text", "Not during the freeze.")

    assert model.sent("tool") == ["The operator denied this. Not during the freeze."]
    assert not (agcon.workspace / "effects").exists()


def test_edited_arguments_run_in_place_of_the_models(agcon, model):
    model.script(Reply(shell("touch proposed")), Reply("Done."))
    waiting = agcon("run", "go", status=3)

    assert "--arguments" in agcon.answer(waiting, "edit", status=2)["error"]["message"]
    agcon.answer(waiting, "edit", "--arguments", json.dumps({"command": "touch edited"}))

    assert [path.name for path in agcon.workspace.iterdir()] == ["edited"]
    assert "touch edited" in model.sent("tool")[0]


def test_always_covers_the_same_arguments_and_no_others(agcon, model):
    model.script(Reply(shell("echo a >> f")), Reply(shell("echo a >> f")), Reply(shell("rm f")))

    waiting = agcon.answer(agcon("run", "go", status=3), "always", status=3)

    assert waiting["inbox"][0]["arguments"] == {"command": "rm f"}
    assert (agcon.workspace / "f").read_text() == "a\na\n"


def test_a_pattern_does_not_let_a_second_command_through(agcon, model):
    model.script(Reply(shell("echo a")), Reply(shell("echo b")), Reply(shell("echo c; touch x")))

    waiting = agcon.answer(agcon("run", "go", status=3), "always", "--pattern", "echo *", status=3)

    assert waiting["inbox"][0]["arguments"] == {"command": "echo c; touch x"}


def test_an_approval_survives_the_host(agcon, model):
    model.script(Reply(call("write_file", path="note.md", content="hi\n")), Reply("Written."))
    waiting = agcon("run", "go", status=3)
    assert "+hi" in waiting["inbox"][0]["diff"]

    agcon.kill_host()

    assert agcon("show", waiting["id"])["state"] == "waiting"
    assert agcon("inbox") == waiting["inbox"]
    agcon.answer(waiting, "allow")
    assert (agcon.workspace / "note.md").read_text() == "hi\n"


def test_resume_leaves_an_open_decision_to_the_operator(agcon, model):
    model.script(Reply(shell("touch effects")))
    waiting = agcon("run", "go", status=3)

    assert agcon("resume", waiting["id"], status=3)["inbox"] == waiting["inbox"]
    assert len(model.requests) == 1
    assert not (agcon.workspace / "effects").exists()


def test_a_question_is_answered_with_text(agcon, model):
    model.script(Reply(call("ask_operator", question="Which region?")), Reply("Going there."))
    waiting = agcon("run", "go", status=3)

    assert "--text" in agcon.answer(waiting, "reply", status=2)["error"]["message"]
    assert "Choose from: reply" in agcon.answer(waiting, "allow", status=5)["error"]["message"]
    agcon.answer(waiting, "reply", "--text", "eu-west-1")

    assert model.sent("tool") == ["eu-west-1"]


def test_a_message_sent_while_waiting_is_queued_and_settles_nothing(agcon, model):
    model.script(Reply(shell("true")), Reply("Noted."))
    waiting = agcon("run", "go", status=3)

    queued = agcon("send", waiting["id"], "also check the disk", status=3)

    assert queued["inbox"] == waiting["inbox"]
    agcon.answer(waiting, "allow")
    assert model.sent("user") == ["go", "also check the disk"]
