import pytest

from tests.host.scenes import effects, only_item, quick, slow, started
from tests.support.model_server import Gate, Refusal, Reply, call
from tests.support.rig import is_alive
from tests.support.waiting import until

pytestmark = pytest.mark.shared_host


def delegate(target, task="look into it"):
    return call("delegate", target=target, task=task)


def spending(tokens):
    return {"prompt_tokens": tokens - 10, "completion_tokens": 10, "total_tokens": tokens}


def tokens(usage):
    return usage["input_tokens"] + usage["output_tokens"]


def family(agcon, **parent):
    agcon.configure(
        a={"handoffs": ["b", "c"]} | parent,
        b={"model": "openai-compatible:child", "handoffs": ["c"], "approval": "auto"},
        c={"model": "openai-compatible:careful"},
    )


@pytest.fixture(autouse=True)
def three_agents(agcon):
    family(agcon)


def test_a_child_sees_only_its_task_and_its_answer_and_spend_go_to_the_parent(agcon, model):
    model.script(Reply(delegate("b"), usage=spending(50)), Reply("Solved.", usage=spending(50)))
    model.script(Reply("It is the pool.", usage=spending(300)), model="child")

    done = agcon("run", "secret goal")

    assert (model.sent("user", 1), model.sent("tool")) == (["look into it"], ["It is the pool."])
    assert (tokens(done["own_usage"]), tokens(done["usage"])) == (100, 400)
    (child,) = done["children"]
    assert (child["parent"], child["workspace"]) == (done["id"], done["workspace"])
    assert child["id"] not in [one["id"] for one in agcon("ls")]
    assert "\tb\t" in agcon.cli("ls").out


def test_a_grandchilds_approval_survives_the_host_and_reaches_that_agent(agcon, model):
    model.script(Reply(delegate("b")), Reply("Top."))
    model.script(Reply(delegate("c")), Reply("Middle."), model="child")
    model.script(Reply(quick()), Reply("Bottom."), model="careful")
    waiting = agcon("run", "go", status=3)
    assert (waiting["state"], only_item(waiting, "approval")["agent"]) == ("waiting", "c")

    agcon.kill_host()

    assert agcon("inbox") == waiting["inbox"]
    done = agcon.answer(waiting, "allow")
    assert (done["id"], done["answer"], effects(agcon)) == (waiting["id"], "Top.", ["quick"])
    assert (model.sent("tool", -2), model.sent("tool")) == (["Bottom."], ["Middle."])


def test_resuming_the_parent_resumes_the_interrupted_child_and_no_other(agcon, model):
    model.script(Reply(delegate("b"), delegate("c")), Reply("Both."))
    model.script(Reply("Early."), model="child")
    model.script(Reply(gate := Gate()), Reply("Late."), model="careful")
    conversation = agcon("run", "go", "--detach")["id"]
    until(lambda: gate.reached.is_set() and agcon.events(conversation, "tool_ended"))

    agcon.kill_host()

    assert agcon("show", conversation)["state"] == "pending"
    assert len(agcon("resume", conversation)["children"]) == 2
    assert model.sent("tool") == ["Early.", "Late."]


def test_stopping_the_parent_stops_its_children_and_their_commands(agcon, model):
    model.script(Reply(delegate("b"), delegate("c")))
    model.script(Reply(slow()), model="child")
    model.script(Reply(quick()), model="careful")
    conversation = agcon("run", "go", status=3)["id"]
    command = started(agcon)

    stopped = agcon("stop", conversation)

    assert [one["state"] for one in (stopped, *stopped["children"])] == ["cancelled"] * 3
    assert (stopped["inbox"], agcon("host", "status")["running"]) == ([], 0)
    until(lambda: not is_alive(command))


def test_a_forced_handoff_ends_the_command_of_a_running_child(agcon, model):
    model.script(Reply(delegate("b"), delegate("c")))
    model.script(Reply(slow()), model="child")
    model.script(Reply(quick()), Reply("Taken."), model="careful")
    conversation = agcon("run", "go", status=3)["id"]
    command = started(agcon)

    assert agcon("handoff", conversation, "c")["answer"] == "Taken."
    until(lambda: not is_alive(command))


def test_stopping_a_child_lets_the_parent_go_on(agcon, model):
    model.script(Reply(delegate("c")), Reply("Without it."))
    model.script(Reply(quick()), model="careful")
    waiting = agcon("run", "go", status=3)

    agcon("stop", waiting["children"][0]["id"])

    assert agcon("wait", waiting["id"])["answer"] == "Without it."
    assert model.sent("tool") == ["No answer: it was stopped"]


@pytest.mark.parametrize(("action", "result"), [("resume", "Recovered."), ("dismiss", "No answer")])
def test_a_childs_failure_waits_for_the_operator(agcon, model, action, result):
    model.script(Reply(delegate("b")), Reply("Done."))
    model.script(Refusal(401, "Revoked."), Reply("Recovered."), model="child")
    waiting = agcon("run", "go", status=3)
    assert (waiting["state"], only_item(waiting, "failed")["agent"]) == ("waiting", "b")

    assert agcon.answer(waiting, action)["answer"] == "Done."
    assert model.sent("tool")[0].startswith(result)


@pytest.fixture
def capped(agcon, model):
    family(agcon, budget={"tokens": 400})
    model.script(Reply(delegate("b"), usage=spending(100)), Reply("Top."))
    model.script(Reply(quick(), usage=spending(300)), Reply("Child."), model="child")
    waiting = agcon("run", "go", status=3)
    assert "400 of 400 tokens" in only_item(waiting, "budget")["title"]
    return waiting


def test_the_parents_cap_pauses_its_child_and_is_the_one_raised(agcon, capped):
    done = agcon.answer(capped, "raise", "--tokens", 9_000)

    assert (done["answer"], done["budget"]["tokens"]) == ("Top.", 9_000)
    assert done["children"][0]["budget"]["tokens"] is None


def test_stopping_at_the_parents_cap_stops_the_parent(agcon, capped):
    stopped = agcon.answer(capped, "stop", status=1)

    assert (stopped["state"], stopped["inbox"]) == ("cancelled", [])


def test_a_child_that_cannot_start_is_an_error_for_the_model(agcon, model):
    agcon.configure(a={"handoffs": ["b"]}, b={"api_key_env": "ABSENT_KEY"})
    model.script(Reply(delegate("b")), Reply("Alone, then."))

    assert agcon("run", "go")["children"] == []
    assert "ABSENT_KEY" in model.sent("tool")[0]


def test_delegation_goes_five_agents_deep(agcon, model):
    agcon.configure(a={"handoffs": ["b"]}, b={"handoffs": ["a"]})
    model.script(*(Reply(delegate(target)) for target in "bababa"), *[Reply("Up.")] * 6)

    assert agcon("run", "go")["usage"]["model_calls"] == 12
    assert "at most 5 agents deep" in model.sent("tool", 6)[0]
