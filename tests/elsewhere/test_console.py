import uuid

import pytest

from agcon.ui.actions import elsewhere
from tests.support.console import NARROW, console
from tests.support.model_server import Reply

pytestmark = pytest.mark.shared_host


@pytest.fixture
def at_the_desk(agcon, model, homes):
    """With a conversation to open on, so that the keys are not the composer's."""
    model.script(Reply("Ready."))
    agcon("run", "hello")


async def test_a_live_one_is_followed_read_only_and_adopted_once_it_has_crashed(
    agcon, homes, hold, at_the_desk
):
    codex = homes["codex"]
    lock = hold(codex, key := codex.add("crashed", str(uuid.uuid4())))
    lines = codex.lines(key)
    codex.rewrite(key, lines[:9])
    async with console(agcon) as operator:
        await operator.sees("Ready.")
        await operator.act("A")
        await operator.sees("Started elsewhere", "● live", "Deploy it", "works on it")
        operator.press("a")
        await operator.is_told("Follow it instead")
        await operator.act("A")
        await operator.sees("Started elsewhere")
        operator.press("enter")
        await operator.sees("read-only  Another Codex process works on it", "Read-only. A adopts")
        codex.append(key, *lines[9:])
        await operator.sees("Deploying.", "sleep 60")
        await operator.act("x")
        await operator.is_told("only followed")
        lock.close()
        await operator.sees("Its process ended in a call to shell.")
        await operator.act("A")
        await operator.sees("◌ crashed")
        operator.press("a")
        await operator.sees("Adopted from", "Inbox · 1", "may or may not have happened")
        await operator.no_longer_sees("read-only")


async def test_the_picker_locates_damage_fetches_older_ones_and_asks_before_forcing(
    agcon, homes, at_the_desk, monkeypatch
):
    monkeypatch.setattr(elsewhere, "FIRST_ROWS", 1)
    pi = homes["pi"]
    async with console(agcon, NARROW) as operator:
        await operator.sees("Ready.")
        await operator.act("A")
        await operator.is_told("Found no conversation in")
        pi.cut(pi.add("crashed", "a-damaged"), "Deploying.")
        pi.add("finished", "b-sound")
        await operator.act("A")
        await operator.sees("Why is it slow?", "… older ones")
        operator.press("G", "enter")
        await operator.sees("◌ unknown", "damaged", "Damaged:")
        assert "line6,byte" in "".join(operator.screen.replace("│", "").split())
        operator.press("a")
        await operator.sees("Adopt it all the same?")
        operator.press("y")
        await operator.sees("left in mid-turn", "◌ pending")
