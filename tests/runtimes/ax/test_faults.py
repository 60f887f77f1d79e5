"""Broken turns and refused calls, through a real host, against the fake."""

import contextlib
import json

import pytest
import trustme

from tests.runtimes.ax import messages as m
from tests.runtimes.ax.fake import HANG, Conversations, Fault, Garbled, Log, Tasks, Unheard
from tests.runtimes.ax.messages import ASKS
from tests.runtimes.ax.record import inputs, notes, outcomes, texts
from tests.support.waiting import until

pytestmark = pytest.mark.shared_host

CUT = Fault("connection reset", "UNAVAILABLE")


def test_an_approved_call_whose_stream_is_cut_has_an_unknown_outcome(agcon, ax):
    ax.script.extend([ASKS, [CUT]])

    lost = agcon.answer(agcon("run", "Tidy up.", status=3), "allow", status=3)

    assert (lost["state"], lost["inbox"][0]["kind"]) == ("pending", "unknown_outcome")
    assert len(ax.requests) == 2


def test_a_cut_keeps_what_came_and_a_resume_has_no_input(agcon, ax):
    ax.script.extend([[m.say("Half"), CUT], [m.say("Whole.")]])
    lost = agcon("run", "Go.", status=3)
    assert (lost["state"], len(ax.requests)) == ("pending", 1)
    assert "connection reset" in lost["error"]

    done = agcon("resume", lost["id"])

    assert (inputs(ax), texts(agcon, done)) == ([[m.user("Go.")], []], ["Half", "Whole."])


def test_a_message_after_a_stop_does_not_run_the_stopped_turn_again(agcon, ax):
    ax.script.extend([[HANG], [m.say("Fine.")]])
    started = agcon("run", "Drop the table.", "--detach")
    until(lambda: ax.runs)
    agcon.cli("stop", started["id"])
    until(lambda: not ax.busy)

    done = agcon("send", started["id"], "Never mind.")

    assert len({request["conversation_id"] for request in ax.requests}) == len(ax.runs) == 2
    (sent,) = map(m.text_of, ax.runs[1])
    assert sent.endswith("## Goal\n- Drop the table.\n\nNever mind.")
    assert "would run the unfinished turn again" in notes(agcon, done)


def test_a_harness_that_rejects_a_resume_is_explained_and_can_be_handed_off(agcon, ax):
    agcon.configure(ax=ax.agent(), other=ax.agent())
    ax.script.extend([[m.say("Half"), CUT], [Fault("no input messages queued")], [m.say("Mine.")]])

    stuck = agcon("resume", agcon("run", "Go.", status=3)["id"], status=1)

    assert "no input messages queued" in stuck["error"]
    assert "Its harness rejects a resume" in stuck["error"]
    assert agcon.answer(stuck, "redirect", "--agent", "other")["answer"] == "Mine."
    assert "Half" in m.text_of(ax.runs[-1][0])


def test_the_log_gives_what_a_cut_lost(agcon, logged):
    logged.script.extend([[m.say("One."), Unheard(m.say("Two."))], map(Unheard, ASKS)])
    logged.after.extend([CUT, CUT])

    done = agcon("run", "Go.")
    waiting = agcon("send", done["id"], "More.", status=3)

    assert (done["answer"], texts(agcon, done)) == ("One.\n\nTwo.", ["One.", "Two."])
    assert (waiting["inbox"][0]["kind"], len(logged.requests)) == ("approval", 2)
    assert "another client" not in notes(agcon, done)


def test_without_a_log_an_end_that_was_not_seen_is_not_made_up(agcon, ax):
    ax.script.append([m.say("One."), Unheard(m.say("Two."))])
    ax.after.append(CUT)

    done = agcon("resume", agcon("run", "Go.", status=3)["id"])

    assert (done["answer"], len(ax.runs)) == (None, 1)
    assert "The end of its reply may be missing" in notes(agcon, done)


def test_a_message_that_may_have_arrived_is_sent_again_only_on_request(agcon, ax):
    ax.before.append(CUT)
    ax.script.append([m.say("Here.")])

    unsure = agcon("resume", agcon("run", "Go.", status=3)["id"], status=1)

    assert "Resuming once more sends the message again" in unsure["error"]
    assert agcon("resume", unsure["id"])["answer"] == "Here."
    assert inputs(ax) == [[m.user("Go.")], [], [m.user("Go.")]]


def test_a_message_that_may_have_run_unseen_does_not_go_along_with_the_next(agcon, ax):
    ax.script.extend([[Unheard(m.say("Dropped."))], [m.say("Fine.")]])
    ax.after.append(CUT)
    unsure = agcon("resume", agcon("run", "Drop the table.", status=3)["id"], status=1)

    done = agcon("send", unsure["id"], "Never mind.")

    (sent,) = map(m.text_of, ax.runs[1])
    assert sent.endswith("## Goal\n- Drop the table.\n\nNever mind.")
    assert "may or may not have carried out" in notes(agcon, done)


def test_a_note_reruns_nothing_even_behind_an_approval(agcon, logged):
    logged.script.extend([ASKS, [m.say("Anew.")]])
    waiting = agcon("run", "Tidy up.", status=3)
    logged.log.turn(logged.requests[0]["conversation_id"], m.user("Theirs."), ends=False)
    failed = agcon.answer(waiting, "allow", status=1)

    done = agcon("resume", failed["id"], "--text", "Leave it.")

    assert (done["answer"], [] in logged.runs) == ("Anew.", False)
    assert outcomes(agcon, done) == ["cancelled"]


def test_the_log_tells_that_a_message_never_arrived(agcon, logged):
    logged.script.extend([[m.say("One.")], [m.say("Two.")]])
    first = agcon("run", "Go.")
    logged.before.append(CUT)
    agcon("send", first["id"], "More.", status=3)

    assert agcon("resume", first["id"])["answer"] == "Two."
    assert logged.runs == [[m.user("Go.")], [m.user("More.")]]


def test_a_malformed_frame_costs_only_itself(agcon, ax):
    ax.script.append([m.say("One."), Garbled(m.say("Two.")), m.say("Three.")])

    failed = agcon("run", "Go.", status=1)

    assert "1 frame that agcon cannot read" in failed["error"]
    assert texts(agcon, agcon("resume", failed["id"])) == ["One.", "Three."]
    assert len(ax.requests) == 1


def test_the_log_replaces_malformed_frames(agcon, logged):
    logged.script.append([Garbled(m.say("One.")), m.say("Two."), Garbled(m.say("Three."))])

    done = agcon("run", "Go.")

    assert (texts(agcon, done), notes(agcon, done)) == (["One.", "Two.", "Three."], "")


def test_an_approval_does_not_rerun_a_turn_that_another_client_began(agcon, logged):
    logged.script.append(ASKS)
    waiting = agcon("run", "Tidy up.", status=3)
    logged.log.turn(logged.requests[0]["conversation_id"], m.approval("c1"), ends=False)

    failed = agcon.answer(waiting, "allow", status=1)

    assert "Another client has begun a turn" in failed["error"]
    assert (len(logged.requests), outcomes(agcon, failed)) == (1, ["unknown"])


def test_an_automatic_approval_that_may_have_arrived_is_not_sent_again(agcon, logged):
    agcon.configure(ax=logged.agent(logged=True, approval="auto"))
    logged.script.append(ASKS)
    logged.before.extend([None, CUT])

    lost = agcon("run", "Tidy up.", status=3)

    assert (lost["inbox"][0]["kind"], len(logged.requests)) == ("unknown_outcome", 2)


def test_an_unreachable_server_gets_the_message_on_a_resume(agcon, ax):
    agcon.configure(ax=ax.agent(url=ax.url.replace("http", "https")))
    failed = agcon("run", "Go.", status=1)
    assert "cannot be reached, so nothing was sent" in failed["error"]
    agcon.configure(ax=ax.agent())
    ax.script.append([m.say("Here.")])

    assert agcon("resume", failed["id"])["answer"] == "Here."
    assert inputs(ax) == [[m.user("Go.")]]


def test_a_busy_conversation_takes_the_message_later(agcon, ax):
    ax.before.append(Fault("in flight", "FAILED_PRECONDITION"))
    ax.script.append([m.say("Here.")])
    failed = agcon("run", "Go.", status=1)

    assert "is still running this conversation" in failed["error"]
    assert agcon("resume", failed["id"])["answer"] == "Here."


def test_tls_is_verified_and_the_key_is_sent_but_never_shown(agcon, tmp_path, monkeypatch):
    authority, pem = trustme.CA(), tmp_path / "ca.pem"
    trustme.CA().cert_pem.write_to_path(pem)
    server = Conversations(Log(tmp_path / "log"), certificate=authority.issue_cert("127.0.0.1"))
    with contextlib.closing(server) as ax:
        ax.key = "the-right-key"
        ax.script.append([m.say("Here.")])
        agcon.configure(ax=ax.agent(api_key_env="AX_KEY", ca_file=str(pem)))
        assert "AX_KEY, which is not set" in agcon.error("run", "Go.", status=2)
        monkeypatch.setenv("AX_KEY", "the-wrong-key")
        untrusted = agcon("run", "Go.", status=1)
        assert "CERTIFICATE_VERIFY_FAILED" in untrusted["error"]
        authority.cert_pem.write_to_path(pem)
        refused = agcon("resume", untrusted["id"], status=1)
        assert "Check the key in AX_KEY" in refused["error"]
        assert "the-wrong-key" not in json.dumps(agcon.events(refused["id"]))
        monkeypatch.setenv("AX_KEY", "the-right-key")

        assert agcon("resume", refused["id"])["answer"] == "Here."
        assert inputs(ax) == [[m.user("Go.")]]


def test_a_server_of_the_other_generation_is_named(agcon):
    with contextlib.closing(Tasks()) as server:
        agcon.configure(ax={"runtime": "ax", "url": server.url})

        assert 'set generation = "tasks"' in agcon("run", "Go.", status=1)["error"]
