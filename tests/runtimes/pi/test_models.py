"""Providers, caps and refusals, with the real pi."""

import json

import pytest

from tests.host.scenes import spoken
from tests.runtimes.builtin.wires import WIRES
from tests.runtimes.builtin.wires.wire import KEY, SIGNATURE, Thought
from tests.runtimes.pi import program
from tests.runtimes.pi.conftest import bash
from tests.runtimes.record import heard, notes, results
from tests.support.model_server import USAGE, Gate, Refusal, Reply

pytestmark = [pytest.mark.outside, pytest.mark.shared_host]

NEARLY_FULL = USAGE | {"prompt_tokens": 19_000, "total_tokens": 19_020}
SMALL = {"compaction": {"reserveTokens": 2000, "keepRecentTokens": 1}}


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_each_api_pauses_at_a_cap_and_never_shows_pi_the_key(
    agcon, model, use_pi, monkeypatch, provider
):
    wire = WIRES[provider]
    monkeypatch.setenv(wire.key_variable, KEY)
    use_pi(model=wire.model, base_url=model.origin + wire.path, budget={"model_calls": 1})
    model.script(wire.reply(Thought("Hm."), "Looking.", bash("env")), wire.reply("Found."))

    paused = agcon("run", "Go.", status=3)

    assert ([item["kind"] for item in paused["inbox"]], paused["error"]) == (["budget"], None)
    done = agcon.answer(paused, "raise", "--model-calls", "5")
    usage = done["usage"]
    assert (done["answer"], usage["model_calls"], usage["input_tokens"]) == ("Found.", 2, 2000)
    assert (usage["cached_tokens"], usage["cost_usd"] > 0) == (800, True)
    assert {path.partition("?")[0] for path in model.paths} == {wire.route}
    assert KEY in str(model.headers[-1])
    environment = results(agcon, done)[0]["output"]
    assert (KEY in environment, "agcon-" in environment.replace("/agcon-", "")) == (False, False)
    assert (heard(model, SIGNATURE), heard(model, '"text": ""')) == (1, 0)
    assert not [note for note in notes(agcon, done) if "pi" in note.split()]


@pytest.mark.parametrize("own_login", [False, True])
def test_compaction_is_a_model_call(agcon, model, use_pi, own_login):
    if own_login:
        full = USAGE | {"prompt_tokens": 99_000, "total_tokens": 99_020}
        use_pi(table=program.with_own_login, settings=SMALL, budget={"model_calls": 1})
    else:
        full = NEARLY_FULL
        use_pi(context_window=20_000, settings=SMALL, budget={"model_calls": 1})
    model.script(Reply(bash("echo x >> log"), usage=full), Reply("The summary."), Reply("Done."))

    paused = agcon("run", "Go.", status=3)

    assert ([item["kind"] for item in paused["inbox"]], len(model.requests)) == (["budget"], 1)
    done = agcon.answer(paused, "raise", "--model-calls", "9")
    assert [bool(request.get("tools")) for request in model.requests] == [True, False, True]
    usage = done["usage"]
    assert (done["answer"], usage["model_calls"], usage["unmetered_calls"]) == ("Done.", 3, 0)
    assert usage["input_tokens"] == full["prompt_tokens"] + 2000
    said = " ".join(notes(agcon, done))
    assert ("pi compacted" in said, "failed" in said) == (True, False)
    assert said.count("Caps are soft") == own_login
    assert (agcon.workspace / "log").read_text() == "x\n"
    if own_login:
        assert usage["cost_usd"] == pytest.approx((99_800 + 1200 * 0.5 + 60 * 2) / 1e6)


def test_a_long_rate_limit_is_not_retried_and_the_model_can_be_switched(agcon, model, use_pi):
    use_pi(instructions="Answer in Latin.", settings={"retry": {"baseDelayMs": 600_000}})
    model.script(Refusal(429, "Slow down", headers={"Retry-After": "3600"}), Reply("Ave."))

    limited = agcon("run", "Go.", status=3)

    (item,) = limited["inbox"]
    assert (item["kind"], len(model.requests)) == ("rate_limited", 1)
    assert item["retry_at"] - item["opened_at"] == pytest.approx(3600, abs=5)
    done = agcon.answer(limited, "redirect", "--model", "openai-compatible:qwen3:high")
    assert (done["answer"], model.requests[-1]["model"]) == ("Ave.", "qwen3:high")
    assert (heard(model, "Answer in Latin."), len(model.sent("user"))) == (1, 1)


def test_retries_stalls_and_loops_reach_the_operator(agcon, model, use_pi, tmp_path):
    use_pi(stall_after_s=1, max_tool_rounds=1, reasoning="max")
    settings = (tmp_path / "pi/settings.json").read_text()
    model.script(Refusal(503, "Overloaded"), Reply("Half", Gate()), Reply(bash("true")))
    model.script(Reply("Done."))
    started = agcon("run", "Go.", "--detach")
    spoken(agcon, started["id"])  # An item from before that would leave by itself.

    stalled = agcon.until(started["id"], lambda now: "compatible:m" in json.dumps(now["inbox"]))

    agcon.answer(stalled, "retry", "--detach")
    looping = agcon.until(started["id"], lambda now: now["state"] == "waiting")
    agcon.answer(looping, "steer", "--text", "Wrap up", "--detach")
    done = agcon.until(started["id"], lambda now: now["state"] == "completed")
    assert (done["answer"], done["usage"]["model_calls"], heard(model, "Wrap up")) == (
        "Done.",
        4,
        1,
    )
    level, retry = notes(agcon, done)
    assert ("no reasoning level 'max'" in level, "Overloaded" in retry) == (True, True)
    assert (tmp_path / "pi/settings.json").read_text() == settings
