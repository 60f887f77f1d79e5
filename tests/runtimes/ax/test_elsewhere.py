"""Conversations that other clients began, from the fake's log."""

import pytest

from tests.runtimes.ax import messages as m
from tests.runtimes.ax.fake import Log
from tests.runtimes.ax.messages import ASKS
from tests.runtimes.ax.record import notes, outcomes, texts

pytestmark = pytest.mark.shared_host


@pytest.mark.parametrize("column", ["seq", "step"])
def test_the_log_is_listed_and_left_as_it_was(agcon, ax, tmp_path, column):
    log = ax.log = Log(tmp_path / f"{column}.sqlite", column)
    agcon.configure(ax=ax.agent(logged=True))
    log.turn("done", m.user("Why?"), *[m.say("Because.")] * 25)
    log.turn("asks", m.user("Tidy up."), *ASKS)
    log.turn("open", m.user("Deploy."), m.say("Starting."), ends=False)
    ax.script.append([m.say("Mine.")])
    agcon("run", "Begun here.")
    before = log.path.read_bytes()

    found = [(one["key"], one["standing"], one["title"]) for one in agcon("elsewhere")]

    assert found == [
        ("open", "unknown", "Deploy."),
        ("asks", "waiting", "Tidy up."),
        ("done", "finished", "Why?"),
    ]
    assert log.path.read_bytes() == before


def test_a_followed_conversation_grows_and_its_confirmation_is_answered(agcon, logged):
    logged.log.turn("theirs", m.user("Tidy up."), m.say("Looking."), ends=False)
    followed = agcon("follow", "the", "--detach")
    for message in (*ASKS, m.call("c2", command="df")):
        logged.log.add("theirs", message)
    logged.log.add("theirs", state="COMPLETED")
    agcon.until(followed["id"], lambda summary: summary["state"] == "waiting")
    logged.script.append([m.result("c1", output="gone"), m.result("c2"), m.say("Tidy.")])

    done = agcon.answer(agcon("adopt", "theirs"), "allow")

    assert logged.requests == [{"conversation_id": "theirs", "inputs": [m.approval("c1")]}]
    assert (texts(agcon, done), outcomes(agcon, done)) == (["Looking.", "Tidy."], ["ok", "ok"])


def test_a_pending_conversation_is_adopted_only_by_force_and_resumed_with_no_input(agcon, logged):
    logged.log.turn("crashed", m.user("Deploy."), m.say("Starting."), ends=False)
    logged.script.append([m.say("Deployed.")])
    assert "running, crashed or failed" in agcon.error("adopt", "crashed", status=5)
    adopted = agcon("adopt", "crashed", "--force")
    assert not logged.requests

    assert agcon("resume", adopted["id"], "--force")["answer"] == "Deployed."
    assert logged.requests == [{"conversation_id": "crashed"}]


def test_what_another_client_adds_is_caught_up_and_a_damaged_row_is_located(agcon, logged):
    logged.log.turn("shared", m.user("Why?"), m.say("Lost."), m.say("One."))
    logged.log.execute("UPDATE conversation_log SET payload = '{\"mess' WHERE step = 2")
    adopted = agcon("adopt", "shared")
    logged.log.turn("shared", m.user("And?"), m.say("Two."))
    logged.script.append([m.say("Three.")])

    done = agcon("send", adopted["id"], "So?")

    assert (done["answer"], texts(agcon, done)) == ("Three.", ["One.", "Two.", "Three."])
    assert "step 2" in notes(agcon, done)
    assert "from another client: And?" in notes(agcon, done)


def test_without_a_readable_log_it_says_that_it_cannot_list_and_still_talks(agcon, ax, tmp_path):
    assert "cannot list" in agcon.error("elsewhere", "--agent", "ax", status=2)
    (wrong := tmp_path / "ax.yaml").write_text("eventlog: {}\n" * 20)
    agcon.configure(ax=ax.agent(event_log=str(wrong)))
    ax.script.extend([[m.say("One.")], [m.say("Two.")]])

    listed, asked = agcon.cli("elsewhere"), agcon.cli("elsewhere", "--agent", "ax")
    done = agcon("send", agcon("run", "Go.")["id"], "More.")

    assert (listed.status, asked.status, "file is not a database" in listed.err) == (0, 1, True)
    assert (done["answer"], notes(agcon, done).count("Check event_log")) == ("Two.", 1)
