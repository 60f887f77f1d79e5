"""What the agent is told of its surroundings stays right as the history is worked on."""

import pytest

from tests.host.scenes import quick
from tests.support.model_server import Reply

pytestmark = pytest.mark.shared_host


def changes_told(model):
    return [text for text in model.sent("user") if "<surroundings_changed>" in text]


def test_the_operator_sees_what_changed_in_a_pause_and_the_agent_hears_only_that(agcon, model):
    model.script(Reply(quick()), Reply("Done."), Reply("Again."))
    waiting = agcon("run", "go", status=3)
    assert agcon("world", waiting["id"])["changes"] == ""

    agcon.configure(a={"environments": {"staging": "not-yet"}})

    changes = agcon("world", waiting["id"])["changes"]
    assert "staging (new)" in changes
    assert "starting" in changes
    assert "environment workspace (unchanged" in changes
    assert agcon("inspect", waiting["inbox"][0]["id"])["world_changes"] == changes
    agcon.answer(waiting, "allow")
    agcon("send", waiting["id"], "more")
    (told,) = changes_told(model)
    assert changes in told
    assert "network" not in told


@pytest.fixture
def changed(agcon, model):
    """A conversation whose second turn began with a change of surroundings."""
    model.script(*[Reply("Fine.")] * 3)
    conversation = agcon("run", "one")["id"]
    agcon.configure(a={"environments": {"staging": "."}})
    agcon("send", conversation, "two")
    lines = agcon("history", conversation)["lines"]
    return conversation, next(line["entry"] for line in lines if line["role"] == "agent")


def test_a_change_that_a_rewind_removed_is_told_again(agcon, model, changed):
    conversation, first_answer = changed
    agcon("repair", conversation, "rewind", "--entry", first_answer)

    agcon("send", conversation, "three")

    assert ["staging (new)" in text for text in changes_told(model)] == [True]


def test_a_fork_is_told_what_changed_since_its_own_point(agcon, changed):
    conversation, first_answer = changed

    early, late = agcon("fork", conversation, "--entry", first_answer), agcon("fork", conversation)

    assert "staging (new)" in agcon("world", early["id"])["changes"]
    assert agcon("world", late["id"])["changes"] == ""


def test_after_a_compaction_the_whole_state_is_told_afresh(agcon, model, changed):
    agcon("repair", changed[0], "compact")

    agcon("send", changed[0], "three")

    assert "environment staging: " in model.sent("system")[0]
    assert changes_told(model) == []
