"""Resolved tools on `builtin`, with a real host: approvals, crashes, and what an agent can do."""

import json

import pytest

from tests.support.model_server import Reply, call, shell
from tests.support.waiting import until
from tests.tools.fake_gateway import HANG_UP, reference
from tests.tools.shed import SECRETS, command, tables

pytestmark = pytest.mark.shared_host

HOLD = 'echo "$1" >> effects; until [ -e go ]; do sleep 0.02; done'
TOOLS = {
    "append": command("sh", "-c", 'echo "$1" >> effects', "sh", "{line}", line="string"),
    "look": command("env", read_only=True, secrets=["TOKEN"]),
    "change": command("sh", "-c", HOLD, "sh", "change"),
    "watch": command("sh", "-c", HOLD, "sh", "watch", read_only=True),
}


@pytest.fixture
def configure(agcon, monkeypatch):
    monkeypatch.setenv("VAULT_TOKEN", SECRETS["TOKEN"])

    def write(declared=None, others=None, **keys):
        agcon.configure(a={"tools": [*TOOLS]} | keys, **others or {})
        top = tables(tools=TOOLS, secrets={"TOKEN": {"env": "VAULT_TOKEN"}}, **declared or {})
        agcon.home.settings.write_text(top + agcon.home.settings.read_text())

    return write


def effects(agcon):
    path = agcon.workspace / "effects"
    return path.read_text().split() if path.exists() else []


def test_only_a_fitting_call_that_changes_something_asks(agcon, model, configure, monkeypatch):
    configure()
    monkeypatch.setenv("OPENAI_API_KEY", "sk-not-for-tools")
    (agcon.workspace / "AGENTS.md").write_text("Answer in French.")
    model.script(
        Reply(call("look"), call("append"), shell("touch made")),
        Reply(call("append", line="one")),
        Reply("Fini."),
    )

    waiting = agcon("run", "go", status=3)
    assert (waiting["inbox"][0]["arguments"], effects(agcon)) == ({"line": "one"}, [])
    done = agcon.answer(waiting, "edit", "--arguments", '{"line": "two"}')

    assert (done["answer"], effects(agcon)) == ("Fini.", ["two"])
    assert [tool["function"]["name"] for tool in model.requests[0]["tools"]] == [*TOOLS]
    assert "<agents_md>\nAnswer in French.\n" in model.sent("system")[0]
    variables, unfit, absent, _ = model.sent("tool")
    assert "TOKEN=[secret:TOKEN]" in variables.splitlines()
    assert not [name for name in ("VAULT_TOKEN", "OPENAI_API_KEY") if name in variables]
    assert "'line' is a required property" in unfit
    assert absent.startswith("There is no tool 'shell'.")
    assert "append" in agcon.cli("trace", done["id"]).out


def test_an_approval_names_the_defaults_that_the_call_will_get(agcon, model):
    scope = {"type": "string", "default": "everything"}
    declared = tables(tools={"wipe": command("echo", "{scope}", required=False, scope=scope)})
    agcon.configure(a={"tools": ["wipe"]})
    agcon.home.settings.write_text(declared + agcon.home.settings.read_text())
    model.script(Reply(call("wipe"), call("wipe", scope="cache")))

    details = [item["detail"] for item in agcon("run", "go", status=3)["inbox"]]

    assert details == ['By default, wipe also gets scope = "everything".', None]


def test_rules_apply_also_to_a_read_only_tool(agcon, model, configure):
    configure(
        rules={"deny": ["look"], "allow": [{"tool": "append", "argument": "line", "pattern": "a*"}]}
    )
    model.script(
        Reply(call("look")), Reply(call("append", line="ab")), Reply(call("append", line="b"))
    )

    waiting = agcon("run", "go", status=3)

    assert (waiting["inbox"][0]["arguments"], effects(agcon)) == ({"line": "b"}, ["ab"])
    assert "A rule denies it: look" in model.sent("tool")[0]


def test_after_a_crash_only_the_read_only_tool_runs_again_unasked(agcon, model, configure):
    configure(approval="auto")
    model.script(Reply(call("change")), Reply(call("watch")), Reply("Done."), Reply("Done."))
    changing = agcon("run", "go", "--detach")["id"]
    until(lambda: effects(agcon))
    watching = agcon("run", "go", "--detach")["id"]
    until(lambda: len(effects(agcon)) == 2)

    agcon.host().kill()
    unknown = agcon.until(changing, lambda summary: summary["state"] == "pending")
    (agcon.workspace / "go").touch()

    assert unknown["inbox"][0]["kind"] == "unknown_outcome"
    assert agcon("resume", changing, status=3)["state"] == "pending"
    assert agcon("resume", watching)["state"] == "completed"
    assert agcon.answer(unknown, "done")["state"] == "completed"
    assert effects(agcon) == ["change", "watch", "watch"]


def test_a_call_keeps_its_result_when_the_worker_dies_under_it(agcon, model, configure):
    configure(approval="auto")
    model.script(Reply(call("change")), Reply("Done."))
    started = agcon("run", "go", "--detach")["id"]
    until(lambda: effects(agcon))

    agcon.kill_worker()
    (agcon.workspace / "go").touch()
    lost = agcon("wait", started, status=3)

    assert lost["inbox"][0]["kind"] == "interrupted"
    assert (agcon.answer(lost, "resume")["answer"], effects(agcon)) == ("Done.", ["change"])


def test_a_call_with_no_answer_is_the_operators_to_settle(agcon, model, configure, gateway):
    configure({"gateway": gateway.table}, tools=[reference("CREATE")], approval="auto")
    gateway.replies["call"] = HANG_UP
    model.script(Reply(call("github__CREATE", title="x")), Reply("Filed."))

    unknown = agcon("run", "go", status=3)
    assert (unknown["inbox"][0]["kind"], len(model.requests)) == ("unknown_outcome", 1)
    gateway.replies.clear()

    assert agcon.answer(unknown, "rerun")["answer"] == "Filed."
    assert len(gateway.calls) == 2


def test_an_agent_with_half_its_tools_never_reaches_its_model(agcon, model, configure, gateway):
    configure({"gateway": gateway.table}, tools=["append", reference("CREATE")])
    gateway.alter = lambda specs: []

    failed = agcon("run", "go", status=1)

    assert "it left out tools.composio.github.CREATE.work" in failed["error"]
    assert agcon("agents", "a")["problem"] == failed["error"]
    assert model.requests == []


def test_agents_shows_what_one_can_do(agcon, configure, gateway):
    keys = {"rules": {"deny": ["append"]}, "handoffs": ["b"]}
    tools = ["search", "look", reference("CREATE")]
    configure({"gateway": gateway.table}, {"b": {"name": "Bea"}}, tools=tools, **keys)
    (skill := agcon.workspace / ".agents/skills/drain").mkdir(parents=True)
    (skill / "SKILL.md").write_text("---\ndescription: Drain a node.\n---\n")

    found = agcon("agents", "a")
    text = agcon.cli("agents", "a").out

    rows = {section["key"]: section["rows"] for section in found["sections"]}
    assert [row[:4] for row in rows["tools"]] == [
        ["search", "built-in", "yes", ""],
        ["look", "command", "yes", "TOKEN"],
        ["read_skill", "skills", "yes", ""],
        ["github__CREATE", "tools.composio.github.CREATE.work", "no", "TOKEN"],
    ]
    assert rows["skills"] == [["drain", str(skill), "Drain a node."]]
    assert (rows["rules"], rows["sandbox"]) == ([["deny", "append"]], [["no sandbox"]])
    assert rows["handoffs"] == [["b", "Bea", "builtin"]]
    assert all(f"\n{section['title']}\n" in text for section in found["sections"])
    assert SECRETS["TOKEN"] not in json.dumps(found)
    assert "There is no agent 'c'" in agcon.error("agents", "c", status=2)
