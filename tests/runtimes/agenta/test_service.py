"""Through the host to the real agent service, with the stub runner and platform behind it."""

import json

import pytest

from tests.runtimes.agenta.deployment import Deployment, bash
from tests.runtimes.agenta.stub_session import PROJECT
from tests.runtimes.record import notes
from tests.support.model_server import Gate, Reply, call
from tests.support.waiting import until

pytestmark = [pytest.mark.outside, pytest.mark.shared_host]

REVISION = "019b0000-0000-7000-8000-000000000002"


@pytest.fixture(scope="module")
def deployment(tmp_path_factory):
    deployment = Deployment(tmp_path_factory.mktemp("agenta"))
    yield deployment
    deployment.close()


@pytest.fixture
def stubs(deployment, agcon, model):
    deployment.stubs.reset(model.url)
    agcon.configure(ag=deployment.agent())
    yield deployment.stubs
    assert [path for path in deployment.stubs.asked if path[0] != "/"] == [], "It tried to leave."


def said(agcon, summary):
    return [one["text"] for one in agcon.events(summary["id"]) if one["type"].startswith("text_")]


def test_the_settings_reach_the_runner_and_the_trace_and_cost_come_back(
    agcon, deployment, stubs, model
):
    own_login = {"llm": {"connection": {"mode": "self_managed"}}}
    keys = {"harness": "codex", "sandbox": "daytona", "provider": "openai", "model": "gpt-5"}
    keys |= {"instructions": "Be brief.", "project": PROJECT, "template": own_login}
    agcon.configure(ag=deployment.agent(**keys))
    model.script(Reply("Fine."))

    done = agcon("run", "How is it?")

    (run,) = stubs.runs
    assert (run["harness"], run["sandbox"], run["agentsMd"]) == ("codex", "daytona", "Be brief.")
    assert run["model"].endswith("gpt-5")
    assert notes(agcon, done) == [f"Agenta trace {run['runContext']['trace']['trace_id']}"]
    assert (done["usage"]["cost_usd"], done["usage"]["model_calls"]) == (0.002, None)
    assert f"/api/sessions/query?project_id={PROJECT}" in stubs.asked


@pytest.mark.parametrize(
    ("keys", "status", "words"),
    [
        ({"harness": "claud"}, 2, "harness: Agenta offers no 'claud'. Did you mean 'claude'?"),
        ({"template": {"mcp": []}}, 2, "knows no 'mcp'. Did you mean 'mcps'?"),
        ({"harness": "claud", "platform_url": None}, 1, "expected one of claude, codex"),
        ({"api_key_env": None}, 2, "HTTP 401"),
    ],
)
def test_what_agenta_does_not_offer_is_refused(agcon, deployment, stubs, keys, status, words):
    agcon.configure(ag=deployment.agent(**keys))

    refused = agcon.cli("run", "Go.")

    assert (refused.status, stubs.runs) == (status, [])
    assert words in " ".join((refused.out + refused.err).split())


def test_a_stored_agent_runs_with_its_own_template(agcon, deployment, stubs, model):
    template = {"agent": {"harness": {"kind": "claude"}}}
    data = {"uri": "agenta:builtin:agent:v0", "parameters": template}
    stubs.revisions[REVISION] = {"id": REVISION, "data": data}
    agcon.configure(ag=deployment.agent(harness=None, revision=REVISION))
    model.script(Reply("Stored."))

    assert agcon("run", "Go.")["answer"] == "Stored."
    assert stubs.runs[0]["harness"] == "claude"


def test_a_question_and_an_approval_outlive_the_host_and_cover_one_call(agcon, stubs, model):
    line = "mkdir -p logs; echo one >> logs/a"
    model.script(Reply(call("ask_operator", question="Which disk?")), Reply(bash(line)))
    model.script(Reply(bash(line)), Reply("Done."))
    asked = agcon("run", "Go.", status=3)
    assert asked["inbox"][0]["title"] == "Which disk?"
    agcon.kill_host()

    first = agcon.answer(asked, "reply", "--text", "/var", status=3)
    second = agcon.answer(first, "allow", status=3)
    done = agcon.answer(second, "allow")

    assert (done["answer"], model.sent("tool")[0]) == ("Done.", "/var")
    assert [json.dumps(run["messages"]).count('"approved"') for run in stubs.runs] == [0, 0, 1, 1]
    assert agcon.cli("cat", done["id"], "logs/a").out == "one\none\n"


def test_a_rule_denies_a_call_under_automatic_approval(agcon, deployment, stubs, model):
    rules = {"deny": [{"tool": "bash", "pattern": "rm *"}]}
    agcon.configure(ag=deployment.agent(approval="auto", rules=rules))
    model.script(Reply(bash("echo x > keep")), Reply(bash("rm keep")), Reply("Kept."))

    done = agcon("run", "Go.")

    assert (done["answer"], agcon.cli("cat", done["id"], "keep").out) == ("Kept.", "x\n")


def test_a_cut_stream_is_caught_up_from_the_records_with_no_gap_or_repeat(
    agcon, deployment, stubs, model
):
    agcon.configure(ag=deployment.agent(approval="auto"))
    model.script(Reply("Looking.", bash("true")), Reply("Reco", gate := Gate(), "vered."))
    started = agcon("run", "Go.", "--detach")
    until(lambda: said(agcon, started) == ["Looking.", "Reco"])
    stubs.faults["/api/sessions/records/query"] = 403

    stubs.hang_up()

    lost = agcon("wait", started["id"], status=3)
    assert (lost["state"], "may still be running" in lost["error"]) == ("unknown", True)
    stubs.faults.clear()
    agcon("resume", started["id"], "--force", "--detach")
    gate.set()
    done = agcon("wait", started["id"])
    assert (done["answer"], said(agcon, done)) == ("Recovered.", ["Looking.", "Reco", "vered."])
    assert (len(stubs.runs), len(agcon.events(done["id"], "tool_proposed"))) == (1, 1)
    assert done["usage"]["cost_usd"] == 0.004


@pytest.mark.parametrize("platform", [False, True])
def test_a_stop_hangs_up_and_one_that_is_not_confirmed_says_so(
    agcon, deployment, stubs, model, platform
):
    agcon.configure(ag=deployment.agent(**{} if platform else {"platform_url": None}))
    model.script(Reply("Half", Gate()))
    started = agcon("run", "Go.", "--detach")
    until(lambda: said(agcon, started))
    stubs.faults["/api/sessions/streams/"] = 503

    agcon.cli("stop", started["id"])

    assert any("did not confirm the stop" in note for note in notes(agcon, started)) == platform
    if not platform:
        stubs.rest()


def test_a_stop_withdraws_an_open_request_and_a_stopped_turn_can_be_resumed(agcon, stubs, model):
    model.script(Reply(bash("echo one > log")), Reply("Half", Gate()), Reply("Whole."))
    waiting = agcon("run", "Go.", status=3)

    agcon.cli("stop", waiting["id"])

    (session,) = stubs.sessions.values()
    assert session.interactions[0]["status"] == "cancelled"
    agcon("resume", waiting["id"], "--detach")
    until(lambda: said(agcon, waiting))
    agcon.cli("stop", waiting["id"])
    assert agcon("resume", waiting["id"])["answer"] == "Whole."
    assert not (session.folder / "log").exists()


def test_a_fork_is_a_new_session_that_hears_the_history(agcon, stubs, model):
    model.script(Reply("It is the cache."), Reply("Sure."))
    fork = agcon("fork", agcon("run", "What is slow?")["id"])

    agcon("send", fork["id"], "Are you sure?")

    assert len(stubs.sessions) == 2
    assert model.sent("user") == ["What is slow?", "Are you sure?"]


def test_an_adopted_session_goes_on_under_its_own_id(agcon, stubs, model):
    model.script(Reply("It is the cache."), Reply("Sure."))
    stubs.begin("theirs", "What is slow?")
    stubs.rest()

    agcon("send", agcon("adopt", "theirs")["id"], "Are you sure?")

    assert list(stubs.sessions) == ["theirs"]
    assert model.sent("assistant") == ["It is the cache."]
