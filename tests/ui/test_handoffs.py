import pytest

from tests.host.scenes import effects, quick
from tests.support.console import console
from tests.support.model_server import Reply, call

pytestmark = [pytest.mark.shared_host, pytest.mark.usefixtures("quick_fingers")]


@pytest.fixture
def team(agcon):
    agcon.configure(
        a={"handoffs": ["dba", "sre"]},
        dba={"name": "helper", "model": "openai-compatible:dba"},
        sre={"name": "helper", "model": "openai-compatible:sre"},
        far={"runtime": "acp", "command": ["no-such-agent"]},
    )


async def test_the_picker_tells_targets_apart_and_the_chosen_one_takes_over(agcon, model, team):
    model.script(Reply("Disk is full."))
    model.script(Reply("Cleared it."), model="sre")
    agcon("run", "what is wrong?")
    async with console(agcon) as operator:
        await operator.sees("Hand off to: dba · sre")
        await operator.act("h")
        await operator.sees("dba  helper  builtin · openai-compatible:dba", "Left behind: nothing")
        operator.press("G")
        await operator.sees("✗ not ready", "no-such-agent", "the full history", "Disk is full.")
        operator.press("k", "enter")
        await operator.sees("a handed off to sre", "Cleared it.", "Message sre")
    assert model.sent("assistant") == ["Disk is full."]


@pytest.fixture
def proposed(agcon, model, team):
    model.script(Reply(call("handoff", target="sre", note="Needs a restart.")))
    agcon("run", "go", status=3)


async def test_a_proposal_is_accepted_with_a_brief_of_the_operators(agcon, model, proposed):
    model.script(Reply("Restarted."), model="sre")
    async with console(agcon) as operator:
        await operator.sees("Hand off to sre", "Needs a restart.", "y accept")
        await operator.act("e")
        await operator.sees("Brief for sre")
        operator.send("Only the replica.")
        await operator.sees("Restarted.")
    assert "Only the replica." in model.sent("user")[-1]


async def test_a_proposal_is_redirected(agcon, model, proposed):
    model.script(Reply("Mine now."), model="dba")
    async with console(agcon) as operator:
        await operator.sees("h hand off", "y accept")
        await operator.act("h")
        await operator.sees("▸sre", "proposed")
        operator.press("k", "enter")
        await operator.sees("a handed off to dba", "Mine now.")


async def test_a_child_shows_under_its_parent_and_is_approved_from_there(agcon, model, team):
    model.script(Reply(call("delegate", target="dba", task="vacuum")), Reply("All done."))
    model.script(Reply(quick()), Reply("Vacuumed."), model="dba")
    agcon("run", "tidy up", status=3)
    async with console(agcon) as operator:
        await operator.sees("└ ? dba: vacuum", "Conversation · vacuum")
        operator.press("0", "k")
        await operator.sees("Conversation · tidy up", "Approve · dba", "y allow")
        await operator.act("y")
        await operator.sees("All done.", "└ ✓ dba: vacuum")
        await operator.sees("4 model calls", within=operator.deck.budget)
    assert effects(agcon) == ["quick"]
