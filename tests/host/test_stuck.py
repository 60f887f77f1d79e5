"""`stalled`, `rate_limited` and `loop`, with each of their actions."""

import time

import pytest

from tests.host.scenes import effects, only_item, quick, release, slow, started
from tests.support.model_server import Gate, Refusal, Reply, call, shell
from tests.support.rig import is_alive
from tests.support.waiting import until

pytestmark = pytest.mark.shared_host

IMPATIENT = {"approval": "auto", "stall_after_s": 0.3}


def stalled(agcon, conversation):
    """Under load a start may stall too, so callers first wait for the silence that they mean."""
    return agcon.until(conversation, lambda summary: summary["inbox"])


@pytest.fixture
def silent_model(agcon, model):
    agcon.configure(a=IMPATIENT, b={})
    model.script(Reply("One chunk", gate := Gate(), " and the rest."))
    conversation = agcon("run", "go", "--detach")["id"]
    until(lambda: agcon.events(conversation, "text_started"))
    return stalled(agcon, conversation), gate


@pytest.fixture
def silent_tool(agcon, model):
    agcon.configure(a=IMPATIENT, b={})
    model.script(Reply(slow(first="true")), Reply("Done."))
    conversation = agcon("run", "go", "--detach")["id"]
    command = started(agcon)
    return stalled(agcon, conversation), command


def finished(agcon, summary):
    return agcon.until(summary["id"], lambda now: now["state"] == "completed")


def test_a_silent_model_shows_its_age_and_the_item_leaves_when_it_speaks(agcon, silent_model):
    summary, gate = silent_model
    item = only_item(summary, "stalled")
    assert (summary["state"], summary["activity"]) == ("running", "calling openai-compatible:m")
    assert item["actions"] == ["wait", "retry", "redirect", "stop"]
    assert item["opened_at"] - summary["progress_at"] >= 0.29
    assert "last heard" in agcon.cli("show", summary["id"]).out

    gate.set()

    assert finished(agcon, summary)["answer"] == "One chunk and the rest."
    assert "progress again" in agcon.answer(summary, "retry", status=5)["error"]["message"]


def test_retrying_a_silent_model_asks_again_without_the_fragment(agcon, model, silent_model):
    model.script(Reply("Second try."))

    agcon.answer(silent_model[0], "retry", "--detach")

    assert finished(agcon, silent_model[0])["answer"] == "Second try."
    assert model.requests[1]["messages"] == model.requests[0]["messages"]


def test_a_silent_model_can_be_stopped(agcon, silent_model):
    stopped = agcon.answer(silent_model[0], "stop", status=1)

    assert (stopped["state"], stopped["inbox"]) == ("cancelled", [])


def test_a_silent_model_can_be_swapped_for_another(agcon, model, silent_model):
    model.script(Reply("Spare."), model="spare")

    agcon.answer(silent_model[0], "redirect", "--model", "openai-compatible:spare", "--detach")

    assert finished(agcon, silent_model[0])["answer"] == "Spare."


def test_a_slow_tool_is_asked_about_again_and_runs_once(agcon, model, silent_tool):
    summary, command = silent_tool
    assert only_item(summary, "stalled")["actions"] == ["wait", "kill", "redirect", "stop"]

    again = agcon.answer(summary, "wait", status=3)

    assert only_item(again, "stalled")["id"] != summary["inbox"][0]["id"]
    assert is_alive(command)
    release(agcon)
    finished(agcon, summary)
    assert (effects(agcon), model.sent("tool")) == (["slow"], ["finished\n"])


def test_ending_a_silent_tool_lets_the_turn_go_on(agcon, model, silent_tool):
    summary, command = silent_tool

    agcon.answer(summary, "kill", "--detach")

    assert finished(agcon, summary)["answer"] == "Done."
    assert not is_alive(command)
    assert "signal" in model.sent("tool")[0]


def test_redirecting_from_a_silent_tool_ends_it(agcon, silent_tool):
    summary, command = silent_tool

    assert agcon.answer(summary, "redirect", "--agent", "b")["agent"] == "b"
    until(lambda: not is_alive(command))


def limited(agcon, model, seconds):
    agcon.configure(a={}, b={})
    model.script(Refusal(429, "Slow down.", headers={"Retry-After": str(seconds)}))
    return agcon("run", "go", status=3)


def test_a_distant_reset_counts_down_across_a_restart_until_it_is_cut_short(agcon, model):
    waiting = limited(agcon, model, 3600)
    item = only_item(waiting, "rate_limited")
    assert (waiting["state"], len(model.requests)) == ("waiting", 1)
    assert item["actions"] == ["wait", "retry", "redirect", "stop"]
    assert "Slow down." in item["detail"]
    assert item["retry_at"] == pytest.approx(item["opened_at"] + 3600, abs=5)
    assert "resets in 59m" in agcon.cli("inbox").out

    agcon.answer(waiting, "wait", "--detach")
    agcon.kill_host()

    assert "resumes in 5" in agcon.cli("show", waiting["id"]).out
    assert agcon("host", "status")["running"] == 1
    model.script(Reply("Early."))
    assert agcon("resume", waiting["id"])["answer"] == "Early."
    assert agcon("host", "status")["running"] == 0


def test_waiting_resumes_at_the_reset(agcon, model):
    waiting = limited(agcon, model, 1)
    model.script(lambda _: Reply(str(time.time())))

    done = agcon.answer(waiting, "wait")

    assert float(done["answer"]) >= waiting["inbox"][0]["retry_at"]


def test_stopping_a_sleeping_conversation_ends_its_timer(agcon, model):
    waiting = limited(agcon, model, 3600)
    agcon.answer(waiting, "wait", "--detach")

    assert agcon("stop", waiting["id"])["resume_at"] is None
    assert agcon("host", "status")["running"] == 0


@pytest.mark.parametrize(
    ("action", "agent", "asked"),
    [
        (["retry"], "a", "m"),
        (["redirect", "--agent", "b"], "b", "m"),
        (["redirect", "--model", "openai-compatible:spare"], "a", "spare"),
    ],
)
def test_a_rate_limit_can_be_left_behind(agcon, model, action, agent, asked):
    waiting = limited(agcon, model, 3600)
    model.script(Reply("Through."))

    done = agcon.answer(waiting, *action)

    assert (done["answer"], done["agent"]) == ("Through.", agent)
    assert model.requests[-1]["model"] == asked


def test_a_bad_redirect_leaves_the_item_open(agcon, model):
    waiting = limited(agcon, model, 3600)

    for flags in ([], ["--model", "nonsense"], ["--agent", "c"], ["--agent", "b", "--model", "x"]):
        agcon.answer(waiting, "redirect", *flags, status=2)

    assert agcon.answer(waiting, "stop", status=1)["state"] == "cancelled"


@pytest.fixture
def looping(agcon, model):
    agcon.configure(a={"approval": "auto"})
    model.script(*(Reply(quick()) for _ in range(4)))
    waiting = agcon("run", "go", status=3)
    assert only_item(waiting, "loop")["actions"] == ["continue", "steer", "stop"]
    return waiting


def test_a_loop_that_may_go_on_is_noticed_again(agcon, model, looping):
    model.script(*(Reply(quick()) for _ in range(4)))

    only_item(agcon.answer(looping, "continue", status=3), "loop")

    assert len(effects(agcon)) == 8


def test_a_loop_can_be_steered(agcon, model, looping):
    model.script(Reply("Right."))

    agcon.answer(looping, "steer", status=2)
    agcon.answer(looping, "steer", "--text", "Try the other log.")

    assert model.sent("user")[-1] == "Try the other log."


def test_a_loop_can_be_stopped(agcon, model, looping):
    assert agcon.answer(looping, "stop", status=1)["state"] == "cancelled"
    assert len(model.requests) == 4


def test_polling_with_changing_results_is_no_loop(agcon, model):
    agcon.configure(a={"approval": "auto"})
    model.script(*(Reply(shell("echo x >> n; wc -l < n")) for _ in range(9)), Reply("Up."))

    assert agcon("run", "go")["answer"] == "Up."


def test_the_bound_on_tool_rounds_counts_across_pauses(agcon, model):
    agcon.configure(a={"max_tool_rounds": 2})
    model.script(Reply(quick("one")), Reply(quick("two")), Reply("Done."))

    second = agcon.answer(agcon("run", "go", status=3), "allow", status=3)
    bounded = agcon.answer(second, "allow", status=3)

    assert "2 tool rounds" in only_item(bounded, "loop")["title"]
    assert agcon.answer(bounded, "continue")["answer"] == "Done."


def test_two_agents_that_hand_work_back_and_forth_are_a_loop(agcon, model):
    auto = {"approval": "auto"}
    agcon.configure(a=auto | {"handoffs": ["b"]}, b=auto | {"handoffs": ["a"]})
    model.script(*(Reply(call("handoff", target=target)) for target in "ba" * 10))

    only_item(agcon("run", "go", status=3), "loop")

    assert len(model.requests) == 8
