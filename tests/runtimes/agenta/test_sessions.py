"""Sessions that another client started. Only the stub platform takes part."""

import pytest

from tests.runtimes.agenta.deployment import bash
from tests.support.model_server import Gate, Refusal, Reply, call
from tests.support.waiting import until

pytestmark = pytest.mark.shared_host


def left(stubs, model, key, *replies, **how):
    model.script(*replies)
    stubs.begin(key, "Free some space", **how)
    stubs.rest()
    return stubs.sessions[key]


def outcomes(agcon, summary):
    return [event["result"]["outcome"] for event in agcon.events(summary["id"], "tool_ended")]


def test_each_session_is_listed_as_it_stands(agcon, stubs, model):
    left(stubs, model, "over", Reply("Done."))
    left(stubs, model, "refused", Refusal(400, "No"))
    left(stubs, model, "agcon-over", Reply("Done."))
    left(stubs, model, "agcon-asks", Reply(bash("true")))
    left(stubs, model, "withdrawn", Reply(bash("true"))).interactions[0]["status"] = "cancelled"
    left(stubs, model, "died", Reply("Half")).records.pop()
    left(stubs, model, "damaged", Reply("Done.")).records[1]["attributes"] = {"text": []}
    model.script(Reply("Working", gate := Gate()))
    stubs.begin("busy", "Free some space")
    until(gate.reached.is_set)

    listed = agcon("elsewhere", "--agent", "ag")

    assert {one["key"]: (one["standing"], one["ending"], one["damaged"]) for one in listed} == {
        "over": ("finished", "completed", 0),
        "refused": ("finished", "failed", 0),
        "agcon-asks": ("waiting", None, 0),
        "withdrawn": ("finished", "cancelled", 0),
        "died": ("crashed", None, 0),
        "damaged": ("finished", "completed", 1),
        "busy": ("live", None, 0),
    }
    assert {one["title"] for one in listed} == {"Free some space"}
    assert "Agenta is running it" in agcon.error("adopt", "bus", status=5)


def test_following_shows_a_call_once_across_its_pause_and_changes_nothing(agcon, stubs, model):
    session = left(stubs, model, "followed", Reply("Looking.", bash("echo 91%")), Reply("Full."))
    stubs.respond(session.interactions[0]["id"], {"approved": True})
    stubs.rest()

    followed = agcon("follow", "followed", "--detach")

    texts = [event["text"] for event in agcon.events(followed["id"], "text_started")]
    assert (followed["state"], texts) == ("completed", ["Looking.", "Full."])
    assert (outcomes(agcon, followed), len(stubs.runs)) == (["ok"], 2)


def test_waiting_work_is_answered_through_the_platform_call_by_call(agcon, stubs, model):
    replies = Reply(bash("echo one >> log")), Reply(bash("echo two >> log")), Reply("Left it.")
    session = left(stubs, model, "rescued", *replies)

    adopted = agcon.cli("adopt", "rescued", "--json").json

    assert (adopted["state"], adopted["inbox"][0]["title"]) == ("waiting", "bash echo one >> log")
    second = agcon.answer(adopted, "allow", status=3)
    done = agcon.answer(second, "deny", "--text", "Deploys are frozen")
    assert (done["answer"], outcomes(agcon, done)) == ("Left it.", ["ok", "denied"])
    assert "Deploys are frozen" in model.sent("user")[-1]
    assert (
        agcon.cli("cat", done["id"], "log").out == (session.folder / "log").read_text() == "one\n"
    )


def test_a_form_is_a_question(agcon, stubs, model):
    form = call("request_input", message="Which disk?", requestedSchema={"type": "object"})
    left(stubs, model, "form", Reply(form), Reply("On it."), tools=["request_input"])

    adopted = agcon.cli("adopt", "form", "--json").json

    assert adopted["inbox"][0]["title"].startswith("Which disk?")
    assert agcon.answer(adopted, "reply", "--text", "/var")["answer"] == "On it."
    assert model.sent("tool") == ["/var"]


@pytest.mark.parametrize(("when", "action"), [("before", "deny"), ("at-once", "allow")])
def test_an_answer_given_in_agenta_first_stands_and_the_call_runs_once(
    agcon, stubs, model, when, action
):
    session = left(stubs, model, when, Reply(bash("echo one >> log")), Reply("Ran."))
    adopted = agcon.cli("adopt", when, "--json").json
    request = session.interactions[0]["id"]

    def other_operator():
        stubs.respond(request, {"approved": True})

    if when == "before":
        other_operator()
    else:
        stubs.faults[f"/api/sessions/interactions/{request}/respond"] = other_operator
    done = agcon.answer(adopted, action)

    assert (done["answer"], outcomes(agcon, done)[-1]) == ("Ran.", "ok")
    assert (session.folder / "log").read_text() == "one\n"
    assert any("Agenta first" in note["text"] for note in agcon.events(done["id"], "noted"))


def test_a_request_that_was_withdrawn_is_not_answered(agcon, stubs, model):
    session = left(stubs, model, "stale", Reply(bash("true")))
    adopted = agcon.cli("adopt", "stale", "--json").json
    session.interactions[0]["status"] = "cancelled"

    failed = agcon.answer(adopted, "allow", status=1)

    assert "withdrawn" in failed["error"]
    assert (outcomes(agcon, failed), len(stubs.runs)) == (["cancelled"], 1)


def test_a_second_mount_is_a_folder_of_its_own(agcon, stubs, model):
    for key in ("mounted", "shared"):
        writes = Reply(bash(f"mkdir a; echo {key} > a/note")), Reply("Done.")
        left(stubs, model, key, *writes, permissions="allow")
    mounts = [{"id": "mounted", "name": "cwd"}, {"id": "shared", "name": "team"}]
    stubs.faults["/api/sessions/mounts/"] = {"count": 2, "mounts": mounts}

    adopted = agcon("adopt", "mounted")

    notes = [agcon.cli("cat", adopted["id"], path).out for path in ("a/note", "@team/a/note")]
    assert notes == ["mounted\n", "shared\n"]
