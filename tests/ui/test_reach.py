"""What the console tells of an agent's tools, confinement and standing grants."""

import pytest

from tests.support.console import console
from tests.support.model_server import Reply, shell

pytestmark = pytest.mark.shared_host


async def test_the_header_and_a_view_say_what_the_agent_can_reach(agcon):
    agcon.configure(a={"handoffs": ["b"]}, b={"name": "Backup"})
    async with console(agcon, agent="a") as operator:
        await operator.sees("Message a", "no sandbox")
        operator.press("escape", "I")
        await operator.sees("What a can do", "read_file", "shell", "Backup")


async def test_a_revoked_grant_asks_again(agcon, model):
    model.script(Reply(shell("touch one")), Reply("Once."), Reply(shell("touch one")))
    conversation = agcon.answer(agcon("run", "go", status=3), "always")["id"]
    async with console(agcon) as operator:
        await operator.sees("Once.")
        await operator.act("P")
        await operator.sees("Always allowed", "command: touch one")
        operator.press("d")
        await operator.is_told("Revoked")
    assert agcon("send", conversation, "again", status=3)["inbox"][0]["kind"] == "approval"
