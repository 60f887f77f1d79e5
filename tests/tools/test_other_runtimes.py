"""Resolved tools on the real Codex, opencode and codex-acp. Only the model is scripted."""

import json

import pytest

from tests.runtimes.acp import opencode
from tests.runtimes.codex import scripting as codex
from tests.support import codex_acp
from tests.support.model_server import Reply, call
from tests.support.responses_server import Response
from tests.support.waiting import until
from tests.tools.shed import tables
from tests.tools.test_through_the_host import TOOLS, effects

pytestmark = [pytest.mark.outside, pytest.mark.shared_host]

AGENTS = {
    "codex": (codex.agent, Response, lambda name, **given: Response(call(name, **given))),
    "opencode": (
        opencode.agent,
        Reply,
        lambda name, **given: Reply(call(f"agcon_{name}", **given)),
    ),
    "codex-acp": (
        codex_acp.agent,
        Response,
        lambda name, **given: codex.Namespaced("mcp__agcon", name, **given),
    ),
}


@pytest.fixture
def configure(agcon, model, tmp_path):
    def write(program, tools=("append", "watch", "change"), **keys):
        make, says, calls = AGENTS[program]
        table = make(tmp_path, model, tools=[*tools], **keys)
        # If opencode asks for itself too, the operator is still asked only once.
        table["env"]["OPENCODE_PERMISSION"] = '{"agcon_append": "ask"}'
        agcon.configure(a=table)
        agcon.home.settings.write_text(tables(tools=TOOLS) + agcon.home.settings.read_text())
        return says, calls

    return write


def last_request(model):
    return json.dumps([one for one in model.requests if one["model"] != "titles"][-1])


@pytest.mark.parametrize("program", AGENTS)
def test_a_call_is_approved_run_and_recorded_once(agcon, model, configure, program):
    says, calls = configure(program)
    (agcon.workspace / "go").touch()
    model.script(
        calls("watch"), calls("append", line="one"), calls("append", line="x"), says("Done.")
    )

    first = agcon("run", "go", status=3)
    assert (first["inbox"][0]["tool"], effects(agcon)) == ("append", ["watch"])
    second = agcon.answer(first, "edit", "--arguments", '{"line": "two"}', status=3)
    done = agcon.answer(second, "deny", "--text", "Enough lines.")

    assert (done["answer"], effects(agcon)) == ("Done.", ["watch", "two"])
    proposed = [event["call"]["name"] for event in agcon.events(done["id"], "tool_proposed")]
    ended = [event["result"]["outcome"] for event in agcon.events(done["id"], "tool_ended")]
    assert (proposed, ended) == (["watch", "append", "append"], ["ok", "ok", "denied"])
    assert "The operator changed the arguments" in last_request(model)
    assert "Enough lines." in last_request(model)
    assert not [
        note for note in agcon.events(done["id"], "noted") if "never reached" in note["text"]
    ]


def test_a_call_that_a_crash_cut_off_is_run_again_only_when_told(agcon, model, configure):
    says, calls = configure("codex", approval="auto")
    model.script(calls("change"), says("Done."))
    started = agcon("run", "go", "--detach")["id"]
    until(lambda: effects(agcon))

    agcon.host().kill()
    unknown = agcon.until(started, lambda summary: summary["state"] == "pending")
    assert "still alive" in agcon.error("answer", unknown["inbox"][0]["id"], "rerun", status=5)
    (agcon.workspace / "go").touch()
    until(lambda: not agcon("inspect", unknown["inbox"][0]["id"])["live_pids"])
    done = agcon.answer(unknown, "rerun")

    assert (done["answer"], effects(agcon)) == ("Done.", ["change", "change"])
    assert "your call change {} has now ended (ok)" in last_request(model)


def test_codex_gets_a_new_thread_and_a_brief_when_its_tools_change(agcon, model, configure):
    says, calls = configure("codex", tools=["watch"], approval="auto")
    model.script(
        says("The pool is full."), says("Still."), calls("append", line="a"), says("Done.")
    )
    started = agcon("run", "go")["id"]
    agcon("send", started, "and now?")
    assert "new one" not in str(codex.notes(agcon, started))

    configure("codex", tools=["append"], approval="auto")
    agcon("send", started, "note it")

    assert effects(agcon) == ["a"]
    assert "The pool is full." in last_request(model)
    assert "its tools have changed" in str(codex.notes(agcon, started, "warning"))
