"""Every provider, through its real SDK."""

import asyncio
import json
import socket

import httpx2
import pytest

from tests.runtimes.builtin.wires import WIRES
from tests.runtimes.builtin.wires.wire import KEY, Thought
from tests.support.model_server import Call, Gate, Stream, call, shell
from tests.support.waiting import eventually


def look():
    return call("search", pattern="anything")


async def test_text_reasoning_a_call_and_usage_make_the_round_trip(bench, model, wire):
    model.script(
        wire.reply(Thought("Try echo."), shell("echo héllo")), wire.reply("It said héllo.")
    )

    outcome = await bench.say()

    assert outcome.answer == "It said héllo."
    assert (bench.shown("reasoning"), bench.shown()) == (["Try echo."], ["It said héllo."])
    assert wire.results(model.requests[1]) == ["héllo\n"]
    assert {path.partition("?")[0] for path in model.paths} == {wire.route}
    for made in bench.entries("model_call"):
        assert (made.tokens.input, made.tokens.cached, made.tokens.output) == (1000, 400, 20)
        assert made.first_token_after is not None


async def test_text_shows_while_the_stream_is_open(bench, model, wire):
    frames, gate = list(wire.frames(["So far, so good."], "stop")), Gate()
    held = next(n for n, frame in enumerate(frames) if "so good" in json.dumps(frame))
    model.script(Stream(*frames[:held], gate, *frames[held:]))

    running = asyncio.create_task(bench.say())
    await eventually(lambda: bench.shown() == ["So far, "])
    gate.set()

    assert (await running).answer == "So far, so good."


async def test_a_refusal_of_something_else_names_the_call_and_is_not_retried(bench, model, wire):
    made = look()
    words = wire.bad_history.format(made.id)
    model.script(wire.reply(Thought("hm"), made), wire.refusal(400, words))

    outcome = await bench.say()

    assert (outcome.cause, outcome.entry) == ("refused_history", bench.entries("tool")[0].id)
    assert outcome.message.endswith(words)
    assert len(model.requests) == 2


async def test_a_rate_limit_carries_its_reset(bench, model, wire):
    model.script(wire.refusal(429, "Slow down.", headers={"Retry-After": "3600"}))

    outcome = await bench.say()

    assert (outcome.cause, outcome.retry_after) == ("rate_limited", 3600)
    assert outcome.message.startswith(f"HTTP 429 from {model.origin}")
    assert outcome.message.endswith(": Slow down.")
    assert len(model.requests) == 1


async def test_an_overflow_is_context_full(bench, model, wire):
    model.script(wire.refusal(400, wire.overflow))

    outcome = await bench.say()

    assert outcome.cause == "context_full"
    assert outcome.message.endswith(wire.overflow)


async def test_a_bad_key_is_named_by_its_variable_and_never_shown(bench, model, wire):
    model.script(wire.refusal(401, f"Incorrect API key:\n{KEY}."))

    outcome = await bench.say()

    assert outcome.cause == "failed"
    assert outcome.message.endswith(f"Incorrect API key: [the key]. Check {wire.key_variable}.")


async def test_an_overloaded_server_is_asked_once_and_the_call_is_unmetered(bench, model, wire):
    model.script(wire.refusal(503, "Overloaded."))

    outcome = await bench.say()

    assert (outcome.cause, len(model.requests)) == ("failed", 1)
    assert outcome.message.endswith(": Overloaded.")
    assert bench.state.tally.usage().unmetered_calls == 1


async def test_an_unreachable_server_is_one_line_without_its_password(bench, wire):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}/v1"
        bench.settings["base_url"] = f"http://me:secret@{address}"

        outcome = await bench.say()

    assert outcome.message.startswith(f"Could not reach http://{address}: ")
    assert "secret" not in outcome.message


@pytest.mark.parametrize(
    ("ending", "words"), [("length", "output limit"), ("filter", "refused"), (None, "stopped")]
)
async def test_an_unfinished_reply_fails_and_is_not_replayed(bench, model, wire, ending, words):
    model.script(wire.reply("The cause is", ending=ending), wire.reply("Whole."))

    outcome = await bench.say()

    assert (outcome.kind, bench.shown()) == ("failed", ["The cause is"])
    assert words in outcome.message
    assert (bench.entries("model_call")[0].tokens is None) == (ending is None)
    assert (await bench.resume()).answer == "Whole."
    assert model.requests[1] == model.requests[0]


@pytest.mark.parametrize("ending", [None, "filter"])
async def test_the_calls_of_an_unfinished_reply_never_run(bench, model, wire, ending):
    model.script(wire.reply(shell("touch effects"), ending=ending))

    assert (await bench.say()).kind == "failed"
    assert not bench.entries("tool")


async def test_an_error_inside_the_stream_fails_with_its_words(bench, model, wire):
    model.script(Stream(*wire.frames(["So far"], None), wire.error_frame("The GPU fell over.")))

    outcome = await bench.say()

    assert outcome.message.endswith(": The GPU fell over.")
    assert bench.shown() == ["So far"]


@pytest.mark.parametrize("wire", [name for name in WIRES if name != "google"], indirect=True)
async def test_cut_off_arguments_never_run_and_whole_ones_beside_them_do(bench, model, wire):
    cut = Call("write_file", '{"path":"a", "content": "hal')
    model.script(wire.reply(shell("echo whole"), cut, ending="length"), wire.reply("Sorry."))
    model.script(wire.reply("Still fine."))

    assert (await bench.say()).answer == "Sorry."
    assert (await bench.say()).answer == "Still fine."

    whole, refused = wire.results(model.requests[2])
    assert (whole, refused[:8]) == ("whole\n", "Not run:")
    assert not list(bench.workspace.iterdir())


async def test_half_a_surrogate_pair_does_not_break_the_log(bench, model, wire):
    model.script(wire.reply("a\ud83db", shell("echo \ud83d")), wire.reply("Fine."))

    assert (await bench.say()).answer == "Fine."
    assert bench.shown()[0] == "a\ufffdb"


async def test_the_key_and_address_are_the_callers_not_this_processs(
    bench, model, wire, monkeypatch
):
    for name in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "GOOGLE_API_KEY"):
        monkeypatch.setenv(name, "the-workers-key")
    monkeypatch.setenv("GOOGLE_GENAI_USE_VERTEXAI", "true")
    model.script(wire.reply("Hello."))

    await bench.say()

    assert KEY in str(model.headers[0])
    assert "the-workers-key" not in str(model.headers[0])
    del bench.environment[wire.key_variable]
    assert f"{wire.key_variable}, which is not set" in (await bench.say()).message


async def test_one_request_goes_out_and_no_timeout_can_cut_it(bench, model, wire, monkeypatch):
    requests, send = [], httpx2.AsyncHTTPTransport.handle_async_request
    monkeypatch.setattr(
        httpx2.AsyncHTTPTransport,
        "handle_async_request",
        lambda transport, request: requests.append(request) or send(transport, request),
    )
    model.script(wire.reply("Hello."))

    await bench.say()

    (request,) = requests
    assert request.extensions["timeout"] == {"connect": 15} | dict.fromkeys(
        ["read", "write", "pool"]
    )
    assert "x-server-timeout" not in request.headers


async def test_settings_reach_the_request(bench, model, wire):
    bench.settings |= {"max_output_tokens": 77, "reasoning": "low", "instructions": "Be brief."}
    model.script(wire.reply("Hello."))

    await bench.say()

    sent = json.dumps(model.requests[0])
    assert wire.limit in sent
    assert '"low"' in sent.lower()
    assert "Be brief." in sent
