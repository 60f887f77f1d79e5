"""The MCP server that ACP agents are given. The test makes the calls for a fake agent."""

import json
import subprocess
from pathlib import Path

import pytest

from tests.runtimes.acp.scripting import OPTIONS, Fake, say, update
from tests.support.waiting import until
from tests.tools.shed import tables
from tests.tools.test_through_the_host import TOOLS, effects

pytestmark = pytest.mark.shared_host


class Borrower:
    def __init__(self, agcon, folder):
        self.agcon, self.fake, self.bridge = agcon, Fake(folder / "fake"), None
        agcon.configure(a=self.fake.agent(tools=["append", "change"]))
        agcon.home.settings.write_text(tables(tools=TOOLS) + agcon.home.settings.read_text())

    def begin(self):
        self.id = self.agcon("run", "go", "--detach")["id"]
        (opened,) = until(lambda: self.fake.received("session/new"))
        (self.server,) = opened["params"]["mcpServers"]
        words, pipe = [self.server["command"], *self.server["args"]], subprocess.PIPE
        self.bridge = subprocess.Popen(words, stdin=pipe, stdout=pipe, text=True)
        assert self.fake.prompts() == []
        self.send("tools/list", {}, id=0)
        assert len(json.loads(self.bridge.stdout.readline())["result"]["tools"]) == 2
        until(self.fake.prompts)

    def send(self, method, params, **more):
        print(json.dumps({"method": method, "params": params, **more}), file=self.bridge.stdin)
        self.bridge.stdin.flush()

    def asks(self, name, **arguments):
        self.send("tools/call", {"name": name, "arguments": arguments}, id=1)
        return self.agcon.until(self.id, lambda summary: summary["inbox"])

    def gives_up(self):
        self.send("notifications/cancelled", {"requestId": 1})
        self.bridge.stdout.readline()


@pytest.fixture
def agent(agcon, tmp_path):
    yield (borrower := Borrower(agcon, tmp_path))
    borrower.fake.release("over")
    if borrower.bridge:
        borrower.bridge.communicate()


def test_an_approval_expires_when_the_agent_stops_waiting(agcon, agent):
    agent.fake.turns([{"until": "over"}, say("Done.")])
    agent.begin()
    (item,) = agent.asks("append", line="one")["inbox"]

    agent.gives_up()
    agcon.until(agent.id, lambda summary: not summary["inbox"])

    agcon("answer", item["id"], "allow", status=5)
    (ended,) = agcon.events(agent.id, "tool_ended")
    assert (ended["result"]["outcome"], effects(agcon)) == ("cancelled", [])
    assert Path(agent.server["args"][-1]).parent.stat().st_mode & 0o777 == 0o700


def test_a_result_that_the_agent_did_not_wait_for_reaches_it_as_a_note(agcon, agent):
    agent.fake.turns([{"until": "over"}, say("It timed out.")], [say("So it worked.")])
    agent.begin()
    agcon.answer(agent.asks("change"), "allow", "--detach")
    until(lambda: effects(agcon))

    agent.gives_up()
    agent.fake.release("over")
    until(lambda: agcon.events(agent.id, "model_call_ended"))
    (agcon.workspace / "go").touch()

    assert (agcon("wait", agent.id)["answer"], effects(agcon)) == ("So it worked.", ["change"])
    assert "your call change {} has now ended (ok)" in agent.fake.prompts()[1]


def test_only_a_call_to_a_lent_tool_is_spared_the_agents_own_question(agcon, agent):
    lent = {"toolCallId": "1", "title": "agcon_append", "kind": "other"}
    namesake = {"toolCallId": "2", "title": "agcon_append", "kind": "execute"}
    agent.fake.turns(
        [
            {"ask": {"toolCall": lent, "options": OPTIONS}},
            update("tool_call_update", toolCallId="1", status="failed", rawOutput="No route"),
            {"ask": {"toolCall": namesake, "options": OPTIONS}},
        ]
    )
    agent.begin()

    (item,) = agcon("wait", agent.id, status=3)["inbox"]

    assert (agent.fake.choices(), item["tool"]) == (["yes"], "shell")
    notes = [note["text"] for note in agcon.events(agent.id, "noted")]
    assert "The agent's call to append never reached agcon. No route" in notes
