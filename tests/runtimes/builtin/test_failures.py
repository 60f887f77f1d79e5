"""Errors as particular servers word them, and settings that cannot work."""

import datetime
import json
import time

import pytest

from tests.runtimes.builtin.wires import WIRES
from tests.runtimes.builtin.wires.wire import Thought
from tests.support.model_server import Refusal, Reply, Stream, chunk, shell

UPSTREAM = json.dumps({"error": {"message": "prompt is too long: 9 tokens > 8 maximum"}})
ROUTED = {"error": {"message": "Provider returned error", "metadata": {"raw": UPSTREAM}}}


@pytest.mark.parametrize(
    ("refusal", "cause"),
    [
        (Refusal(500, "Context size has been exceeded."), "context_full"),
        (Refusal(400, "request (4390 tokens) exceeds the available context size"), "context_full"),
        (Refusal(400, "The prompt is longer than the maximum model length"), "context_full"),
        (Refusal(413, "Request Entity Too Large"), "context_full"),
        (Refusal(400, "prompt is too long: 9 tokens > 8 maximum", body=ROUTED), "context_full"),
        (Refusal(400, "Invalid 'input[2].call_id': string too long."), "refused_history"),
        (Refusal(500, "Conversation roles must alternate user/assistant"), "refused_history"),
        (Refusal(400, "invalid tool call arguments"), "refused_history"),
        (Refusal(400, "registry.ollama.ai/library/gemma does not support tools"), "failed"),
        (Refusal(400, "Function calling is not enabled for this model"), "failed"),
        (Refusal(500, "context deadline exceeded"), "failed"),
        (Refusal(429, "You exceeded your current quota.", "insufficient_quota"), "failed"),
        (Refusal(404, "model 'm' not found", body={"error": "model 'm' not found"}), "failed"),
        (Refusal(404, "Not Found", body={"detail": "Not Found"}), "failed"),
        (Refusal(502, "Bad Gateway", body="<html><title>Bad Gateway</title></html>"), "failed"),
    ],
    ids=lambda value: getattr(value, "message", ""),
)
async def test_a_refusal_is_classified_and_keeps_its_words(bench, model, refusal, cause):
    model.script(refusal)

    outcome = await bench.say()

    assert outcome.cause == cause
    assert outcome.message.endswith(f": {refusal.message}")


def in_an_hour():
    moment = time.time() + 3600
    date = datetime.datetime.fromtimestamp(moment, datetime.UTC).isoformat()
    spent = {"x-ratelimit-remaining-tokens": "0", "x-ratelimit-reset-tokens": "59m59.5s"}
    return {
        "words": ("Please try again in 59m59.5s.", {}),
        "used-up limit": ("", spent | {"x-ratelimit-reset-requests": "20h"}),
        "date": ("", {"anthropic-ratelimit-tokens-reset": date}),
        "milliseconds": ("", {"X-RateLimit-Reset": str(int(moment * 1000))}),
        "seconds": ("", {"X-RateLimit-Reset": str(int(moment))}),
    }


@pytest.mark.parametrize("form", in_an_hour())
async def test_a_reset_is_found_without_retry_after(bench, model, form):
    words, headers = in_an_hour()[form]
    model.script(Refusal(429, f"Limited. {words}", headers=headers))

    assert (await bench.say()).retry_after == pytest.approx(3600, abs=60)


async def test_a_rate_limit_with_no_reset_invents_none(bench, model):
    model.script(Refusal(429, "Limited.", headers={"X-RateLimit-Reset": "soon"}))

    outcome = await bench.say()

    assert (outcome.cause, outcome.retry_after) == ("rate_limited", None)


@pytest.mark.parametrize(
    "refusal", [Refusal(500, "bad thinking block"), Refusal(400, "Unknown: reasoning_effort")]
)
async def test_only_a_400_about_replayed_reasoning_is_retried(bench, model, refusal):
    model.script(WIRES["openai-compatible"].reply(Thought("hm"), shell("true")), refusal)

    assert (await bench.say()).kind == "failed"
    assert len(model.requests) == 2


async def test_a_refusal_in_words_is_a_failure(bench, model):
    model.script(Reply(chunk({"refusal": "I can't "}), chunk({"refusal": "help."})))

    assert (await bench.say()).message.endswith("refused: I can't help.")


@pytest.mark.parametrize(
    ("wire", "ending", "cause"),
    [
        ("google", "MALFORMED_FUNCTION_CALL", "failed"),
        ("google", "OTHER", "failed"),
        ("anthropic", "model_context_window_exceeded", "context_full"),
        ("anthropic", "pause_turn", "failed"),
        ("openai-compatible", "abort", "failed"),
        ("openai-compatible", "error", "failed"),
        ("openai-compatible", "insufficient_system_resource", "failed"),
    ],
    indirect=["wire"],
)
async def test_an_unusual_ending_is_named(bench, model, wire, ending, cause):
    model.script(wire.reply("So", ending=ending))

    outcome = await bench.say()

    assert outcome.cause == cause
    assert f"({ending})" in outcome.message


async def test_a_prompt_that_google_blocks_is_a_failure(bench, model):
    WIRES["google"].connect(bench)
    model.script(Stream({"promptFeedback": {"blockReason": "PROHIBITED_CONTENT"}}))

    assert (await bench.say()).message.endswith("refused (PROHIBITED_CONTENT).")


async def test_an_empty_stream_is_a_failure(bench, model, wire):
    model.script(Stream())

    assert (await bench.say()).kind == "failed"


async def test_an_empty_reply_ends_a_turn_only_after_results(bench, model, wire):
    model.script(wire.reply(), wire.reply(shell("true")), wire.reply(), wire.reply("Here."))

    assert (await bench.say()).message == "The model's reply was empty."
    assert (await bench.resume()).answer is None
    assert (await bench.resume()).answer is None
    assert (await bench.say("well?")).answer == "Here."


async def test_reasoning_alone_is_no_answer(bench, model, wire):
    model.script(wire.reply(shell("true")), wire.reply(Thought("Next I will")))

    assert "no answer" in (await bench.say()).message


@pytest.mark.parametrize(
    ("settings", "environment", "words"),
    [
        ({"model": "ollama:m"}, {"OLLAMA_BASE_URL": "nowhere"}, "OLLAMA_BASE_URL: expected an"),
        ({"model": "openai:m"}, {"OPENAI_API_KEY": "sk-1\nsk-2"}, "OPENAI_API_KEY holds"),
        ({"model": "openai:gpt-4.1", "reasoning": "high"}, {}, "not known to reason"),
    ],
)
async def test_settings_that_cannot_work_fail_before_a_request(
    bench, model, settings, environment, words
):
    bench.settings = settings
    bench.environment |= {"OPENAI_BASE_URL": model.url, "OPENAI_API_KEY": "sk-1"} | environment

    message = (await bench.say()).message

    assert words in message
    assert "sk-1" not in message
    assert not model.requests
