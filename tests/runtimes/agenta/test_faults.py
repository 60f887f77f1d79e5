"""Replies that the real service cannot be made to give."""

import json

import pytest

from tests.runtimes.agenta.stubs import CAPTURED

pytestmark = pytest.mark.shared_host

INVOKE = "/service/invoke"
HALF = b'data: {"type": "message_delta", "data": {"id": "m", "delta": "Half a"}}\n\n'
DONE = b'data: {"type": "done", "data": {"stopReason": "end_turn"}}\n\n'


@pytest.fixture
def alone(agcon, stubs):
    agcon.configure(ag=stubs.agent(platform_url=None))
    return stubs


def texts(agcon, summary):
    return [event["text"] for event in agcon.events(summary["id"], "text_started")]


@pytest.mark.parametrize(
    ("rest", "state", "words"),
    [
        (b"", "failed", "ended without `done`"),
        (b'data: {"type": "done", "data": {}}\n\n', "failed", "ended without `done`"),
        (b"data: <html>\n\n" + DONE, "failed", "not JSON"),
        (b'data: {"type": "usage", "data": []}\n\n' + DONE, "failed", "no event"),
        (b'data: {"type": "do', "unknown", "nobody can be asked"),
    ],
    ids=["no-done", "no-reason", "not-json", "no-event", "cut"],
)
def test_a_broken_stream_keeps_its_text_and_is_not_sent_again(agcon, alone, rest, state, words):
    alone.faults[INVOKE] = HALF + rest

    broken = agcon("run", "Go.", status=1 if state == "failed" else 3)

    assert (broken["state"], broken["answer"], texts(agcon, broken)) == (state, None, ["Half a"])
    assert words in broken["error"]
    assert alone.asked.count(INVOKE) == 1


@pytest.mark.parametrize(("status", "advice"), [(401, "AGENTA_TEST_KEY"), (502, "part of it")])
def test_a_refusal_fails_and_a_resume_sends_the_prompt(agcon, alone, status, advice):
    alone.faults[INVOKE] = status

    failed = agcon("run", "Go.", status=1)

    assert f"HTTP {status}" in failed["error"]
    assert advice in failed["error"]
    alone.faults[INVOKE] = HALF + DONE
    assert agcon.answer(failed, "resume")["answer"] == "Half a"
    assert [body["data"]["inputs"]["messages"] for body in alone.bodies[INVOKE]] == [
        [{"role": "user", "content": "Go."}]
    ] * 2


@pytest.mark.parametrize(("status", "prompt"), [(401, "Go.\n\nNo."), (502, "No.")])
def test_only_a_prompt_that_cannot_have_run_goes_along_with_the_next(agcon, alone, status, prompt):
    alone.faults[INVOKE] = status
    failed = agcon("run", "Go.", status=1)
    alone.faults[INVOKE] = HALF + DONE

    for conversation in (agcon("fork", failed["id"]), failed):
        agcon("send", conversation["id"], "No.")

        assert alone.bodies[INVOKE][-1]["data"]["inputs"]["messages"][-1]["content"] == prompt


def test_an_approval_that_was_refused_is_kept_and_one_that_may_have_arrived_is_not(agcon, alone):
    alone.faults[INVOKE] = (CAPTURED / "paused.sse").read_bytes()
    waiting = agcon("run", "Go.", status=3)
    alone.faults[INVOKE] = 401

    failed = agcon.answer(waiting, "allow", status=1)

    assert [item["kind"] for item in failed["inbox"]] == ["failed"]
    alone.faults[INVOKE] = 500
    lost = agcon.answer(failed, "resume", status=3)
    assert [item["kind"] for item in lost["inbox"]] == ["unknown_outcome"]
    alone.faults[INVOKE] = HALF + DONE
    agcon.answer(lost, "done", "--text", "It printed 91%")
    sent = [json.dumps(body).count('"approved": true') for body in alone.bodies[INVOKE]]
    assert sent == [0, 1, 1, 0]


def test_with_no_platform_it_says_what_is_missing(agcon, alone):
    alone.faults[INVOKE] = HALF + DONE

    done = agcon("run", "Go.")

    assert "has no platform_url" in agcon.events(done["id"], "noted")[0]["text"]
    for command in (["elsewhere", "--agent", "ag"], ["files", done["id"]]):
        result = agcon.cli(*command)
        assert "it has no platform_url" in " ".join((result.out + result.err).split())
    assert set(alone.asked) == {"/service/inspect", INVOKE}
    assert "flags" not in alone.bodies[INVOKE][0]


@pytest.mark.parametrize(
    ("path", "reply", "words"),
    [
        ("/service/inspect", {"revision": {}}, "does not describe an agent"),
        ("/api/sessions/query", 404, "HTTP 404 from http://127.0.0.1"),
        ("/api/sessions/query", {"sessions": [{}]}, "a fault at sessions.session_id"),
    ],
)
def test_a_wrong_address_is_found_before_anything_is_sent(agcon, stubs, path, reply, words):
    stubs.faults[path] = reply

    assert words in agcon.error("run", "Go.", status=2)
    assert INVOKE not in stubs.asked
