import pytest

from tests.host.scenes import effects, only_item, quick, release, slow, started
from tests.support.model_server import Reply, Stream
from tests.support.rig import CALL_USD

pytestmark = pytest.mark.shared_host


def capped(agcon, model, **caps):
    agcon.configure(a={"approval": "auto", "budget": caps})
    model.script(Reply(quick("one")), Reply(quick("two")), Reply("Done."))
    return agcon("run", "go", status=3)


@pytest.mark.parametrize(
    ("cap", "low", "high"), [("usd", 0.003, "$1"), ("tokens", 2_000, 9_000), ("model_calls", 2, 3)]
)
def test_a_cap_pauses_before_the_next_model_call_until_it_is_raised(agcon, model, cap, low, high):
    waiting = capped(agcon, model, **{cap: low})
    flag = f"--{cap.replace('_', '-')}"

    assert (waiting["state"], len(model.requests)) == ("waiting", 2)
    assert only_item(waiting, "budget")["actions"] == ["raise", "stop"]
    assert "needs a new cap" in agcon.answer(waiting, "raise", status=2)["error"]["message"]
    refusal = agcon.answer(waiting, "raise", flag, low, status=2)
    assert "not an increment" in refusal["error"]["message"]

    assert agcon.answer(waiting, "raise", flag, high)["answer"] == "Done."
    assert effects(agcon) == ["one", "two"]


def test_the_budget_command_lifts_a_pause_only_if_the_cap_is_high_enough(agcon, model):
    waiting = capped(agcon, model, model_calls=1)

    assert agcon("budget", waiting["id"], "--usd", 5, status=3)["inbox"] == waiting["inbox"]
    done = agcon("budget", waiting["id"], "--model-calls", 10)

    assert (done["answer"], done["inbox"]) == ("Done.", [])
    caps = agcon("budget", done["id"])["budget"]
    assert caps == {"usd": 5, "tokens": None, "model_calls": 10, "working_time": None}


def test_a_cap_holds_after_a_stop_and_in_later_turns(agcon, model):
    waiting = capped(agcon, model, model_calls=1)
    assert agcon.answer(waiting, "stop", status=1)["state"] == "cancelled"

    only_item(agcon("send", waiting["id"], "more", status=3), "budget")

    assert len(model.requests) == 1


def test_a_cap_set_in_mid_turn_applies_to_the_next_call(agcon, model):
    agcon.configure(a={"approval": "auto"})
    model.script(Reply(slow()))
    conversation = agcon("run", "go", "--detach")["id"]
    started(agcon)

    agcon("budget", conversation, "--model-calls", 1, "--detach")
    release(agcon)

    only_item(agcon("wait", conversation, status=3), "budget")


def test_agents_only_tighten_a_cap_and_the_operator_overrides_them(agcon, model):
    agcon.configure(
        a={"budget": {"model_calls": 10}},
        loose={"budget": {"model_calls": 99, "tokens": 50_000}},
        tight={"budget": {"model_calls": 5}},
    )
    model.script(*[Reply("Fine.")] * 3)
    conversation = agcon("run", "go")["id"]

    loose = agcon("handoff", conversation, "loose")["budget"]
    agcon("budget", conversation, "--model-calls", 20)
    tight = agcon("handoff", conversation, "tight")["budget"]

    assert (loose["model_calls"], loose["tokens"], tight["model_calls"]) == (10, 50_000, 20)


def test_a_fork_inherits_history_but_no_spend(agcon, model):
    def spending(tokens):
        return Reply("Fine.", usage={"prompt_tokens": tokens, "completion_tokens": 0})

    model.script(*map(spending, [100, 0, 150, 50]))
    original = agcon("run", "one")["id"]
    totals = [agcon("send", original, text)["usage"]["input_tokens"] for text in ("two", "three")]

    fork = agcon("send", agcon("fork", original)["id"], "four")

    assert totals == [100, 250]
    assert fork["usage"]["input_tokens"] + agcon("show", original)["usage"]["input_tokens"] == 300


def test_cached_input_is_counted_in_the_input_and_priced_apart(agcon, model):
    model.script(Reply("Fine."))

    usage = agcon("run", "go")["usage"]

    assert (usage["input_tokens"], usage["cached_tokens"]) == (1_000, 400)
    assert usage["cost_usd"] == CALL_USD == (600 * 2 + 400 * 0.5 + 20 * 8) / 1e6


def test_cached_input_that_is_reported_apart_costs_the_same(agcon, model, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "k")
    agcon.configure(a={"model": "anthropic:m", "base_url": model.origin})
    apart = {"input_tokens": 600, "cache_read_input_tokens": 400, "output_tokens": 0}
    message = {"id": "r", "type": "message", "role": "assistant", "model": "m", "content": []}
    model.script(
        Stream(
            {"type": "message_start", "message": message | {"usage": apart}},
            {
                "type": "content_block_start",
                "index": 0,
                "content_block": {"type": "text", "text": "Hi"},
            },
            {"type": "content_block_stop", "index": 0},
            {
                "type": "message_delta",
                "delta": {"stop_reason": "end_turn"},
                "usage": {"output_tokens": 20},
            },
            {"type": "message_stop"},
        )
    )

    usage = agcon("run", "go")["usage"]

    assert (usage["input_tokens"], usage["cost_usd"]) == (1_000, CALL_USD)


@pytest.mark.parametrize(
    ("name", "priced"),
    [("openai-compatible:gpt-4o", True), ("ollama:gpt-4o", False), ("openai-compatible:x9", False)],
)
def test_a_model_is_priced_by_its_list_name_unless_it_is_local(agcon, model, name, priced):
    agcon.configure(a={"model": name})
    model.script(Reply("Fine."))

    usage = agcon("run", "go")["usage"]

    assert (usage["cost_usd"] is not None, usage["unpriced_calls"]) == (priced, int(not priced))


def test_a_money_cap_on_an_unpriced_model_is_refused(agcon, model):
    agcon.configure(a={"model": "ollama:x9"}, b={"model": "ollama:x9", "budget": {"usd": 1}})
    model.script(Reply("Fine."))

    assert '[prices."x9"]' in agcon.error("run", "--agent", "b", "go", status=2)
    assert "needs a price" in agcon.error("budget", agcon("run", "go")["id"], "--usd", 1, status=2)


@pytest.mark.parametrize("flags", [("--usd", "-1"), ("--usd", "nan"), ("--tokens", "1.5")])
def test_a_cap_that_is_no_amount_is_refused_by_its_flag(agcon, flags):
    assert agcon.error("budget", "any", *flags, status=2).startswith(f"{flags[0]}: ")
