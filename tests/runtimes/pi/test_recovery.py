"""Crashes, lost sessions and the tools that outlast a process, with the real pi."""

from pathlib import Path

import pytest

from tests.runtimes.pi import program
from tests.runtimes.pi.conftest import bash
from tests.runtimes.record import heard, notes, results
from tests.support.model_server import Reply, call
from tests.support.waiting import until

pytestmark = [pytest.mark.outside, pytest.mark.shared_host]


def kill_pi(agcon):
    (process,) = program.processes(agcon.host(), agcon.workspace)
    process.kill()


def session_file(agcon, summary):
    return Path(agcon.events(summary["id"], "checkpointed")[-1]["data"]["session_file"])


def test_a_finished_call_beside_a_killed_one_keeps_its_result(agcon, model, use_pi):
    use_pi()
    model.script(Reply(bash("printf 'fin%s' ished"), bash("sleep 600")), Reply("Recovered."))
    started = agcon("run", "Go.", "--detach")
    until(lambda: results(agcon, started) and len(agcon.events(started["id"], "tool_started")) == 2)

    kill_pi(agcon)

    lost = agcon("wait", started["id"], status=3)
    (item,) = lost["inbox"]
    assert (item["kind"], item["arguments"]) == ("unknown_outcome", {"command": "sleep 600"})
    agcon("answer", item["id"], "kill", status=3)
    assert agcon.answer(lost, "failed", "--text", "I ended it")["answer"] == "Recovered."
    assert model.sent("tool") == ["finished", "I ended it"]


def test_approvals_that_die_with_pi_run_nothing(agcon, model, use_pi):
    use_pi(approval="ask")
    model.script(Reply(bash("touch 1"), bash("touch 2"), bash("touch 3")), Reply("Gave up."))
    asked = agcon.answer(agcon("run", "Go.", status=3), "allow", status=3)

    kill_pi(agcon)

    lost = agcon.until(asked["id"], lambda now: now["state"] == "pending")
    assert [item["kind"] for item in lost["inbox"]] == ["interrupted"]
    assert agcon("resume", lost["id"])["answer"] == "Gave up."
    assert [text[:8] for text in model.sent("tool")] == ["Not run."] * 3
    assert (len(model.sent("user")), [*agcon.workspace.iterdir()]) == (1, [])


def test_one_process_serves_each_turn_and_a_lost_session_gets_a_brief(agcon, model, use_pi):
    use_pi()
    model.script(Reply("The disk is full."), Reply("Still full."), Reply("Cleared."))
    done = agcon("run", "Why is it down?")
    (process,) = program.processes(agcon.host(), agcon.workspace)
    agcon("send", done["id"], "And now?")
    assert program.processes(agcon.host(), agcon.workspace) == [process]

    session_file(agcon, done).unlink()

    assert agcon("send", done["id"], "Fix it.")["answer"] == "Cleared."
    assert (heard(model, "The disk is full."), heard(model, "Fix it.")) == (1, 1)
    assert "could not be restored" in notes(agcon, done)[0]


def test_a_question_and_a_child_outlast_the_host(agcon, model, use_pi):
    use_pi(handoffs=["b"])
    batch = call("ask_operator", question="Which region?"), call("delegate", target="b", task="Sum")
    model.script(Reply(*batch, bash("echo x >> log; echo ran")), Reply("All in."), model="m")
    model.script(Reply("Forty-two."), model="other")
    asked = agcon("run", "Go.", status=3)
    until(lambda: len(results(agcon, asked)) == 2)

    agcon.kill_host()

    done = agcon.answer(asked, "reply", "--text", "Europe")
    assert (done["answer"], done["usage"]["model_calls"]) == ("All in.", 3)
    assert model.sent("tool") == ["Europe", "Forty-two.", "ran\n"]
    assert (agcon.workspace / "log").read_text() == "x\n"


def test_a_target_added_later_is_offered_and_a_denial_is_the_calls_result(agcon, model, use_pi):
    use_pi()
    model.script(Reply("Ready."))
    started = agcon("run", "Wait.")
    use_pi(handoffs=["b"], handoff_approval="ask")
    model.script(Reply(call("handoff", target="nobody")), Reply(call("handoff", target="b")))
    model.script(Reply("I will do it."))

    done = agcon.answer(
        agcon("send", started["id"], "Go.", status=3), "deny", "--text", "b is asleep"
    )

    assert (done["agent"], done["answer"]) == ("a", "I will do it.")
    assert [one["outcome"] for one in results(agcon, done)] == ["error", "denied"]
    assert model.sent("tool")[1] == "The operator denied this. b is asleep"
