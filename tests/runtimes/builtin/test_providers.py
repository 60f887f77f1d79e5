"""Every provider, through its real SDK."""

import asyncio
import itertools
import json
import socket

import httpx2
import pytest

from tests.runtimes.builtin.wires import KEY, SIGNATURE, WIRES, Thought
from tests.support.model_server import Call, Gate, Stream, call, shell
from tests.support.waiting import eventually

THOUGHT = " Look first,\n\nthen act: 漢字 \u2028 é "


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


async def test_signed_reasoning_is_replayed_exactly_from_memory_and_from_the_log(
    bench, model, wire
):
    model.script(wire.reply(Thought(THOUGHT), look()), wire.reply("One."), wire.reply("Two."))

    await bench.say()
    await bench.say("again")

    assert wire.reasoning(model.requests[1]) == [(THOUGHT, SIGNATURE)]
    assert wire.reasoning(model.requests[2]) == [(THOUGHT, SIGNATURE)]


async def test_refused_reasoning_is_left_out_from_then_on_and_new_reasoning_is_not(
    bench, model, wire
):
    model.script(
        wire.reply(Thought("old"), look()),
        wire.refusal(400, wire.bad_reasoning),
        wire.reply(Thought("new"), look()),
        wire.reply("One."),
        wire.reply("Two."),
    )

    assert (await bench.say()).answer == "One."
    assert (await bench.say("again")).answer == "Two."

    sent = [[text for text, _ in wire.reasoning(request)] for request in model.requests]
    assert sent == [[], ["old"], [], ["new"], ["new"]]
    assert bench.shown("reasoning") == ["old", "new"]
    assert [bool(made.error) for made in bench.entries("model_call")] == [0, 1, 0, 0, 0]


async def test_refused_reasoning_is_retried_only_once(bench, model, wire):
    refusal = wire.refusal(400, wire.bad_reasoning)
    model.script(wire.reply(Thought("old"), look()), refusal, refusal)

    assert wire.bad_reasoning in (await bench.say()).message
    assert len(model.requests) == 3


async def test_a_server_that_takes_no_reasoning_stops_being_offered_it(bench, model):
    wire = WIRES["openai-compatible"]
    replies = [*(wire.reply(Thought("hm"), look()) for _ in range(5)), wire.reply("Done.")]

    def serve(request):
        if wire.reasoning(request):
            return wire.refusal(400, wire.bad_reasoning)
        return replies.pop(0)(request)

    model.script(*[serve] * 12)

    assert (await bench.say()).answer == "Done."
    assert len(model.requests) == 6 + 2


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


@pytest.mark.parametrize(("first", "second"), list(itertools.permutations(WIRES, 2)))
async def test_history_crosses_providers_without_its_reasoning(bench, model, first, second):
    source = WIRES[first].connect(bench)
    odd_id = "functions.shell:0" if first in ("ollama", "openai-compatible") else "call_plain"
    made = Call("shell", {"command": "echo found"}, odd_id)
    model.script(source.reply(Thought("private"), made), source.reply("It is found."))
    await bench.say()
    target = WIRES[second].connect(bench)
    model.script(target.reply("Taking over."))

    assert (await bench.say("carry on")).answer == "Taking over."

    sent = json.dumps(model.requests[-1])
    assert target.results(model.requests[-1]) == ["found\n"]
    assert "It is found." in sent
    assert "private" not in sent
    assert SIGNATURE[:8] not in sent


async def test_a_history_with_holes_from_repairs_is_still_accepted(bench, model, wire):
    model.script(wire.reply(Thought("hm"), look(), look()), wire.reply("One."), wire.reply("Two."))
    await bench.say()
    bench.repair("drop", entry=bench.entries("message")[0].id)
    bench.repair("drop", entry=bench.entries("tool")[0].id)
    bench.repair("edit", entry=bench.entries("text")[-1].id, text=" \n")

    assert (await bench.say("again")).answer == "Two."
    assert wire.results(model.requests[-1]) == ["No matches."]


async def test_a_made_up_tool_name_does_not_poison_the_history(bench, model, wire):
    model.script(wire.reply(call("functions.shell", command="true")), wire.reply("Oops."))

    assert (await bench.say()).answer == "Oops."
    assert "There is no tool 'functions.shell'." in wire.results(model.requests[1])[0]
