"""The real ADK: approvals, its tree of agents, artifacts, and work that others began."""

import pytest

from agcon_conformance import Response
from tests.runtimes.adk.reading import Effects, kinds, notes, outcomes, texts
from tests.runtimes.codex import scripting
from tests.runtimes.record import heard
from tests.support.model_server import Gate, Reply, call, shell
from tests.support.rig import CALL_USD

pytestmark = [pytest.mark.outside, pytest.mark.shared_host]


def transfer(name):
    return call("transfer_to_agent", agent_name=name)


def test_parallel_approvals_outlast_the_host_and_each_runs_once(agcon, ops, model):
    ops()
    effects = Effects(agcon)
    model.script(
        Reply(*(shell(effects.command(word)) for word in "abc")), Reply("Two."), Reply("Noted.")
    )
    waiting = agcon("run", "Do all three", status=3)
    items = {item["arguments"]["command"][5]: item["id"] for item in waiting["inbox"]}
    agcon("answer", items["a"], "allow", status=3)

    agcon.kill_host()

    agcon("answer", items["b"], "deny", "--text", "It is frozen", status=3)
    assert effects() == []
    done = agcon("answer", items["c"], "allow")
    assert (done["answer"], effects()) == ("Noted.", ["a", "c"])
    assert sorted(outcomes(agcon, done)) == ["denied", "ok", "ok"]
    assert heard(model, "It is frozen") == 1
    assert done["usage"]["model_calls"] == 3
    assert done["usage"]["cost_usd"] == pytest.approx(3 * CALL_USD)


def test_a_rule_denies_and_a_stopped_approval_never_runs(agcon, ops, model):
    ops(rules={"deny": [{"tool": "shell", "pattern": "rm *"}]})
    effects = Effects(agcon)
    model.script(Reply(shell("rm nothing")), Reply(shell(effects.command("a"))), Reply("Left."))
    waiting = agcon("run", "Go", status=3)
    agcon("stop", waiting["id"])

    done = agcon("resume", waiting["id"])

    assert (done["answer"], effects()) == ("Left.", [])
    assert outcomes(agcon, done) == ["denied", "cancelled"]


def test_a_long_running_tool_is_a_question(agcon, ops, model):
    ops()
    model.script(Reply(call("ask_human", question="Which region?")), Reply("Going north."))
    waiting = agcon("run", "Deploy", status=3)
    assert kinds(waiting) == ("waiting", ["question"])
    assert "Which region?" in waiting["inbox"][0]["title"]

    assert agcon.answer(waiting, "reply", "--text", "eu-north")["answer"] == "Going north."
    assert heard(model, "eu-north") == 1


def test_the_tree_is_offered_and_a_transfer_switches_the_agent(agcon, ops, model):
    ops()
    model.script(Reply(transfer("billing")), Reply(shell("true")), Reply("Paid."), Reply("Yes."))
    assert {one["id"]: one["handoffs"] for one in agcon("agents") if one["runtime"] == "adk"} == {
        "ops": ["ops/billing", "ops/dba"],
        "ops/billing": ["ops/refunds", "ops"],
        "ops/refunds": ["ops/billing"],
        "ops/dba": ["ops"],
    }

    waiting = agcon("run", "Pay it", status=3)

    assert waiting["agent"] == "ops/billing"
    agcon.answer(waiting, "allow")
    assert agcon("send", waiting["id"], "Sure?")["agent"] == "ops/billing"
    assert heard(model, "You are the billing desk") == 1
    assert [e["target"] for e in agcon.events(waiting["id"], "handed_off")] == ["ops/billing"]


def test_a_member_takes_over_with_the_history_and_the_artifacts(agcon, ops, model):
    ops(approval="auto")
    saves = [call("save", path="out/r 1.txt", text=text) for text in ("old", "hi??>>~")]
    model.script(Reply(saves[0], shell("echo seen")), Reply(saves[1]), Reply("It is the disk."))
    model.script(Reply("Refunded."), Reply("Back."))
    name = agcon("run", "Why is checkout down?")["id"]
    assert agcon.cli("cat", name, "out/r 1.txt").out.strip() == "hi??>>~"

    done = agcon("handoff", name, "ops/refunds")

    assert (done["agent"], done["answer"]) == ("ops/refunds", "Refunded.")
    for words in ("You are the refunds desk", "Why is checkout down?", "It is the disk.", "seen"):
        assert heard(model, words), words
    assert agcon.cli("cat", name, "out/r 1.txt").out.strip() == "hi??>>~"
    back = agcon("handoff", name, "ops")
    assert (back["agent"], heard(model, "You are the triage desk")) == ("ops", 1)
    assert texts(agcon, back) == ["It is the disk.", "Refunded.", "Back."]
    assert back["usage"]["model_calls"] == 5


def test_a_conversation_can_begin_with_a_member(agcon, ops, model):
    ops()
    model.script(Reply("Indexed."))

    assert agcon("run", "--agent", "ops/dba", "Index it")["agent"] == "ops/dba"
    assert heard(model, "You are the dba desk") == 1


def test_a_conversation_goes_from_adk_to_codex(agcon, server, model, tmp_path):
    coder = scripting.agent(tmp_path, model, approval="auto")
    agcon.configure(ops=server.agent(approval="auto"), coder=coder)
    effects = Effects(agcon)
    model.script(Reply(shell(effects.command("adk"))), Reply("The pool is too small."))
    model.script(Response(scripting.shell("echo 64 > pool; cat pool")), Response("Raised it."))
    name = agcon("run", "Why is checkout down?")["id"]

    done = agcon("handoff", name, "coder", "--note", "Fix the pool")

    assert (done["agent"], done["answer"]) == ("coder", "Raised it.")
    for words in ("Why is checkout down?", "did-adk", "The pool is too small.", "Fix the pool"):
        assert heard(model, words), words
    assert (effects(), outcomes(agcon, done)) == (["adk"], ["ok", "ok"])
    assert done["usage"]["model_calls"] == 4


def test_a_wrong_app_is_refused_by_name(agcon, ops):
    ops(app="opps")

    assert "has no app 'opps'. Did you mean 'ops'?" in agcon.error("run", "Go", status=2)


def test_waiting_work_of_others_is_listed_followed_adopted_and_answered(agcon, ops, server, model):
    ops(other_users=["night shift"])
    effects = Effects(agcon)
    model.script(Reply(transfer("dba")), Reply("Asking.", shell(effects.command("a"))))
    server.begin("night shift", "etl", "Rebuild the index").read()
    model.script(Reply("Unseen."), Reply("Rebuilt."))
    server.begin("stranger", "etl", "Not configured").read()

    (found,) = agcon("elsewhere", "--agent", "ops")

    assert (found["title"], found["standing"]) == ("Rebuild the index", "waiting")
    followed = agcon("follow", "etl", "--agent", "ops", "--detach")
    assert texts(agcon, followed) == ["Asking."]
    agcon.cli("adopt", "etl", "--agent", "ops")
    waiting = agcon("show", followed["id"])
    assert (kinds(waiting), effects()) == (("waiting", ["approval"]), [])
    done = agcon.answer(waiting, "allow")
    assert (done["agent"], done["answer"], effects()) == ("ops/dba", "Rebuilt.", ["a"])
    assert texts(agcon, done) == ["Asking.", "Rebuilt."]
    assert done["usage"]["model_calls"] == 1


@pytest.mark.parametrize("action", ["allow", "deny"])
def test_what_another_client_approved_runs_once_and_shows(agcon, ops, server, model, action):
    ops(user=action)
    effects = Effects(agcon)
    model.script(Reply(shell(effects.command("a"))), Reply("Ran it."))
    waiting = agcon("run", "Go", status=3)
    sessions = f"/apps/ops/users/{action}/sessions"
    session = server.call(f"{sessions}/{server.call(sessions)[0]['id']}")
    (request,) = [one for e in session["events"] for one in e.get("longRunningToolIds", ())]
    yes = {"id": request, "name": "adk_request_confirmation", "response": {"confirmed": True}}
    message = {"role": "user", "parts": [{"functionResponse": yes}]}
    run = {"appName": "ops", "userId": action, "sessionId": session["id"], "newMessage": message}
    server.open("/run_sse", run | {"streaming": True}).read()

    done = agcon.answer(waiting, action)

    assert (done["answer"], effects(), len(model.requests)) == ("Ran it.", ["a"], 2)
    assert ("ran to its end: did-a" in notes(agcon, done)) == (action == "deny")


def test_work_that_may_be_running_is_adopted_only_by_force(agcon, ops, server, model):
    ops(user="busy")
    model.script(Reply("Thin", gate := Gate(), "king."))
    with server.begin("busy", "s1", "Think") as running:
        assert gate.reached.wait(60)

        assert [one["standing"] for one in agcon("elsewhere", "--agent", "ops")] == ["unknown"]
        assert "--force" in agcon.error("adopt", "s1", "--agent", "ops", status=5)
        agcon.cli("adopt", "s1", "--agent", "ops", "--force")
        name = agcon("elsewhere", "--agent", "ops")[0]["adopted_as"]
        assert kinds(agcon("show", name)) == ("unknown", ["interrupted"])

        gate.set()
        running.read()
    done = agcon("resume", name, "--force")
    assert (done["answer"], len(model.requests)) == ("Thinking.", 1)
    assert "Another client" not in notes(agcon, done)
