"""Through a real host, against the fake."""

import json
from pathlib import Path

import pytest

from tests.runtimes.ax import messages as m
from tests.runtimes.ax.fake import Fault
from tests.runtimes.ax.messages import ASKS
from tests.runtimes.ax.record import inputs, notes, outcomes

pytestmark = pytest.mark.shared_host


def test_a_turn_shows_thoughts_calls_and_files_and_sends_the_harness_settings(agcon, ax):
    agcon.configure(ax=ax.agent(harness="mine", harness_config={"model": "m", "depth": 2}))
    work = [m.think("Hm."), m.call("c1", command="df"), m.result("c1", output="98%")]
    files = [m.media("image", "TYPE_PNG", b"\x89PNG"), m.media("document", "TYPE_PDF", b"%PDF")]
    ax.script.append([*work, *files, m.call("c2", "notify"), m.say("Full."), m.say("Clear it.")])

    done = agcon("run", "Why?")

    assert (done["answer"], done["usage"]["input_tokens"]) == ("Full.\n\nClear it.", None)
    (request,) = ax.requests
    assert (request["inputs"], request["harness_id"]) == ([m.user("Why?")], "mine")
    assert json.loads(request["harness_config"]) == {"model": "m", "depth": 2}
    thought, image, document, *_ = agcon.events(done["id"], "text_started")
    assert (thought["channel"], thought["text"]) == ("reasoning", "Hm.")
    saved = [Path(one["text"].partition(" as ")[2]) for one in (image, document)]
    assert [(f.suffix, f.read_bytes()) for f in saved] == [(".png", b"\x89PNG"), (".pdf", b"%PDF")]
    assert outcomes(agcon, done) == ["ok", "unknown"]


def test_an_approval_survives_a_restart_and_a_queued_message_waits_for_it(agcon, ax):
    ax.script.extend([ASKS, [m.result("c1", output="gone")], [m.say("Yes.")]])
    waiting = agcon("run", "Tidy up.", status=3)
    agcon("send", waiting["id"], "Done?", status=3)
    agcon.kill_host()

    done = agcon.answer(waiting, "allow")

    assert waiting["inbox"][0]["arguments"] == {"command": "rm -r old"}
    assert inputs(ax) == [[m.user("Tidy up.")], [m.approval("c1")], [m.user("Done?")]]
    assert (done["answer"], outcomes(agcon, done)) == ("Yes.", ["ok"])
    assert "AX asks: Delete old?" in notes(agcon, done)


def test_a_confirmation_that_names_no_call_is_asked_in_its_own_words(agcon, ax):
    ax.script.extend([[m.call("c1"), m.confirm("q", "Go?")], [m.result("c1", output="went")]])
    waiting = agcon("run", "Go.", status=3)

    done = agcon.answer(waiting, "allow")

    assert waiting["inbox"][0]["arguments"] == {"question": "Go?"}
    assert (inputs(ax)[1], outcomes(agcon, done)) == ([m.approval("q")], ["ok", "ok"])


def test_each_confirmation_gets_its_own_answer(agcon, ax):
    ax.script.extend([[*ASKS, m.call("c2"), m.confirm("c2")], [m.result("c1", error="no")]])
    first, second = agcon("run", "Go.", status=3)["inbox"]

    agcon("answer", first["id"], "deny", status=3)
    done = agcon("answer", second["id"], "allow")

    assert inputs(ax)[1:] == [[m.decline("c1"), m.approval("c2")]]
    assert outcomes(agcon, done) == ["denied", "unknown"]


def test_a_stop_declines_what_was_asked(agcon, ax):
    ax.script.extend([ASKS, [m.say("Left.")]])
    waiting = agcon("run", "Tidy up.", status=3)
    agcon.cli("stop", waiting["id"])

    agcon("send", waiting["id"], "Leave it.")

    assert inputs(ax)[1] == [m.decline("c1"), m.user("Leave it.")]


def test_an_approval_that_is_turned_away_is_asked_for_again(agcon, ax):
    ax.script.extend([ASKS, [m.result("c1", output="gone")]])
    waiting = agcon("run", "Tidy up.", status=3)
    ax.before.append(Fault("expired", "UNAUTHENTICATED"))
    failed = agcon.answer(waiting, "allow", status=1)

    again = agcon.answer(failed, "resume", "--force", status=3)

    assert outcomes(agcon, agcon.answer(again, "allow")) == ["cancelled", "ok"]
    assert ax.runs[1:] == [[m.approval("c1")]]


def test_an_approval_is_not_carried_to_a_new_conversation(agcon, ax):
    ax.script.extend([ASKS, [m.say("Anew.")]])
    waiting = agcon("run", "Tidy up.", status=3)
    agcon.configure(ax=ax.agent(harness="other"))

    done = agcon.answer(waiting, "allow")

    assert (outcomes(agcon, done), len(ax.runs[1])) == (["cancelled"], 1)
    assert not agcon.events(done["id"], "tool_started")


def test_another_harness_gets_a_new_conversation_and_a_lost_history_is_noticed(agcon, ax):
    ax.script.extend([[m.say("One.")], [m.say("Two.")], [m.say("Three.")]])
    first = agcon("run", "Go.")
    agcon.configure(ax=ax.agent(harness="other"))
    agcon("send", first["id"], "More.")
    assert "One." in m.text_of(ax.runs[1][0])
    ax.log.execute("DELETE FROM conversation_log")

    assert "no longer had this conversation" in notes(agcon, agcon("send", first["id"], "Again."))
