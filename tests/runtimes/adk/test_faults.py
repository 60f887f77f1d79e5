"""The real ADK, when the link, the server or the host fails."""

import urllib.request

import pytest

from tests.runtimes.adk.gateway import Gateway
from tests.runtimes.adk.reading import Effects, kinds, notes, outcomes, texts
from tests.runtimes.record import heard
from tests.support.model_server import Gate, Reply, call, shell
from tests.support.waiting import until

pytestmark = [pytest.mark.outside, pytest.mark.shared_host]


@pytest.fixture
def gateway(server, ops):
    gateway = Gateway(server)
    ops(url=gateway.url)
    yield gateway
    gateway.close()


def stored(server, conversation, app="ops"):
    sessions = f"/apps/{app}/users/agcon/sessions"
    (session,) = [one["id"] for one in server.call(sessions) if conversation in one["id"]]
    return server.call(f"{sessions}/{session}")["events"]


@pytest.mark.parametrize("status", [401, 502])
def test_a_refused_prompt_is_kept_and_sent_only_when_asked(agcon, gateway, model, status):
    gateway.status = status
    model.script(Reply("Hello."))

    failed = agcon("run", "Say hello", status=1)

    assert (kinds(failed), gateway.runs) == (("failed", ["failed"]), 1)
    assert str(status) in failed["error"]
    assert agcon.answer(failed, "resume")["answer"] == "Hello."
    assert heard(model, "Say hello") == 1


def test_a_refused_approval_is_kept_and_has_not_run(agcon, gateway, model):
    effects = Effects(agcon)
    model.script(Reply(shell(effects.command("a"))), Reply("Ran."))
    waiting = agcon("run", "Go", status=3)
    gateway.status = 503

    failed = agcon.answer(waiting, "allow", status=1)

    assert (kinds(failed), effects(), gateway.runs) == (("failed", ["failed"]), [], 2)
    assert (agcon.answer(failed, "resume")["answer"], effects()) == ("Ran.", ["a"])


@pytest.mark.parametrize("last_words", [b"", b'data: {"id": \n\n', b'data: {"id": 1}\n\n'])
def test_what_finished_behind_a_broken_stream_is_caught_up(agcon, gateway, model, last_words):
    gateway.cut_at, gateway.finishes_first, gateway.last_words = b"ing.", True, last_words
    model.script(Reply("Look", "ing.", call("unasked", command="true")), Reply("Found."))

    done = agcon("run", "Look")

    assert (done["answer"], texts(agcon, done)) == ("Found.", ["Looking.", "Found."])
    assert (outcomes(agcon, done), gateway.runs) == (["ok"], 1)
    usage = done["usage"]
    assert (usage["model_calls"], usage["unmetered_calls"], usage["input_tokens"]) == (2, 0, 2000)


def test_work_that_goes_on_unseen_is_unknown_and_is_not_done_twice(agcon, gateway, server, model):
    effects = Effects(agcon)
    gateway.cut_at, gateway.down = b"Then", True
    first, second = Gate(), Gate()
    model.script(
        Reply("First. ", "Then", first, call("unasked", command=effects.held("a"))),
        Reply("Do", second, "ne."),
    )

    lost = agcon("run", "Go", status=3)

    assert (kinds(lost), texts(agcon, lost)) == (("unknown", ["interrupted"]), ["First. "])
    assert "--force" in agcon.error("resume", lost["id"], status=5)
    gateway.down = False
    first.set()
    until(effects)
    moved = agcon("resume", lost["id"], "--force", status=3)
    assert kinds(moved) == ("unknown", ["unknown_outcome"]), "It has moved on, so it asks again."
    assert f"rerun does ADK run again: unasked {effects.command('a')[:30]}" in moved["error"]
    effects.release()
    second.set()
    until(lambda: stored(server, lost["id"])[-1]["actions"].get("endOfAgent"))
    done = agcon.answer(moved, "rerun", "--force")
    assert (done["answer"], effects(), gateway.runs) == ("Done.", ["a"], 1)


def test_after_a_crash_only_the_calls_that_the_operator_names_run_again(agcon, ops, server, model):
    ops()
    effects = Effects(agcon)
    batch = [call("unasked", command=effects.held(word)) for word in "ab"]
    model.script(Reply(call("transfer_to_agent", agent_name="dba")), Reply(*batch), Reply("Done."))
    name = agcon("run", "Go", "--detach")["id"]
    until(lambda: effects() == ["a", "b"])
    until(lambda: len(agcon.events(name, "tool_proposed")) == 3)

    server.kill()

    lost = agcon("wait", name, status=3)
    assert kinds(lost) == ("unknown", ["unknown_outcome"] * 2)
    items = {item["arguments"]["command"][5]: item["id"] for item in lost["inbox"]}
    server.restart()
    effects.release()
    agcon("answer", items["a"], "done", "--text", "I saw it finish", status=3)
    done = agcon("answer", items["b"], "rerun", "--force")
    assert (done["agent"], done["answer"], effects()) == ("ops/dba", "Done.", ["a", "b", "b"])
    assert (heard(model, "I saw it finish"), len(model.requests)) == (1, 3)


@pytest.mark.parametrize("app", ["ops", "plain"])
def test_a_stopped_call_is_not_run_again_by_a_resume(agcon, ops, server, model, app):
    ops(approval="auto", app=app)
    effects = Effects(agcon)
    model.script(Reply(shell(effects.held("a"))), Reply("Left it."))
    name = agcon("run", "Go", "--detach")["id"]
    until(effects)
    agcon("stop", name)
    until(lambda: stored(server, name, app)[-1].get("errorCode") == "INVOCATION_ABORTED")

    assert (agcon("resume", name)["answer"], effects()) == ("Left it.", ["a"])


def test_a_new_host_catches_up_on_what_finished_without_it(agcon, gateway, server, model):
    model.script(Reply("Half", gate := Gate(), " and the rest."))
    name = agcon("run", "Go", "--detach")["id"]
    assert gate.reached.wait(60)

    agcon.kill_host()
    gate.set()

    until(lambda: len(stored(server, name)) == 3)
    done = agcon("wait", name)
    assert (done["answer"], gateway.runs) == ("Half and the rest.", 1)
    assert done["usage"]["input_tokens"] == 1000


def test_a_session_that_the_server_has_lost_goes_on_with_a_brief(agcon, ops, server, model):
    ops(user="forgetful")
    model.script(Reply("It is the disk."), Reply("Still the disk."))
    name = agcon("run", "What is slow?")["id"]
    (session,) = server.call(sessions := "/apps/ops/users/forgetful/sessions")
    address = f"{server.url}{sessions}/{session['id']}"
    urllib.request.urlopen(urllib.request.Request(address, method="DELETE")).close()

    done = agcon("send", name, "Sure?")

    assert (heard(model, "It is the disk."), heard(model, "Sure?")) == (1, 1)
    assert "no longer has the session" in notes(agcon, done)
