"""An agent's process that is started before its first message is sent."""

from dataclasses import replace

import pytest

from agcon.runtimes.acp import spare
from agcon.runtimes.acp.settings import AcpSettings
from tests.runtimes.acp.scripting import Fake, say
from tests.support.console import console
from tests.support.rig import is_alive
from tests.support.waiting import eventually

pytestmark = pytest.mark.shared_host


async def test_typing_starts_the_agent_and_sending_uses_that_process(agcon, fake):
    fake.turns([say("Heard.")])
    async with console(agcon, agent="a") as operator:
        await operator.sees("Message a")
        operator.paste("hello")
        await eventually(lambda: fake.received("initialize"))
        assert not fake.received("session/new")
        operator.press("enter")
        await operator.sees("Heard.")

    (greeted,), (opened,) = fake.received("initialize"), fake.received("session/new")
    assert opened["pid"] == greeted["pid"]
    assert opened["params"]["cwd"] == str(agcon.workspace)


@pytest.fixture
async def waiting(tmp_path):
    """A spare, its agent, and how it was launched."""
    held, agent = spare.Spare(), Fake(tmp_path / "agent")
    settings = AcpSettings(command=agent.agent()["command"])
    yield held, agent, settings.launch("a", {}, str(tmp_path))
    await held.close()


async def test_it_stands_in_only_for_the_same_launch_and_another_replaces_it(waiting):
    held, agent, launch = waiting
    other = replace(launch, environment={"VARIABLE": "new"})
    await held.prepare(launch)
    await held.prepare(launch)
    await eventually(lambda: agent.received("initialize"))
    first = agent.process()

    assert await held.take(other) is await held.take(replace(launch, cwd="/")) is None
    await held.prepare(other)
    await eventually(lambda: not is_alive(first) and len(agent.received("initialize")) > 1)
    assert [one["variable"] for one in agent.received("initialize")] == [None, "new"]
    second = agent.process()
    await held.close()
    assert not is_alive(second)


async def test_it_ends_when_it_is_not_used(waiting, monkeypatch):
    held, agent, launch = waiting
    await held.prepare(launch)
    await eventually(lambda: agent.received("initialize"))
    process = agent.process()

    monkeypatch.setattr(spare, "UNUSED_SECONDS", 0)
    await held.prepare(launch)

    await eventually(lambda: not is_alive(process))
    assert await held.take(launch) is None


async def test_one_that_has_failed_is_not_used(waiting):
    held, agent, launch = waiting
    agent.on("initialize", [{"result": {"protocolVersion": 99}}])
    await held.prepare(launch)

    await eventually(held._held.greeting.done)

    assert await held.take(launch) is None
