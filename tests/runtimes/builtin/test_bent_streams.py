"""Chat Completions as Ollama, vLLM, llama.cpp and routers have been reported to send it."""

import asyncio
import json

import pytest

from agcon.runtimes.builtin.chat.frames import DONE, read_frames
from tests.support.model_server import USAGE, Call, Gate, Reasoning, Reply, Stream, chunk, shell
from tests.support.waiting import eventually

A, B = '{"command": "echo a"}', '{"command": "echo b"}'
STOP = chunk({}, "stop")


def delta(index=None, id=None, name=None, arguments=None):
    return {"index": index, "id": id, "function": {"name": name, "arguments": arguments}}


def data(frame):
    return f"data: {json.dumps(frame, ensure_ascii=False)}\n\n".encode()


TWO_CALLS = {
    "index always 0": [delta(0, "x", "shell", A), delta(0, "y", "shell", B)],
    "no index": [delta(None, "x", "shell", A), delta(None, "y", "shell", B)],
    "empty ids": [delta(0, "", "shell", A), delta(1, "", "shell", B)],
    "no ids and index 0": [delta(0, None, "shell", A), delta(0, None, "shell", B)],
    "neither": [delta(name="shell", arguments=A), delta(name="shell", arguments=B)],
    "one id": [delta(0, "x", "shell", A), delta(1, "x", "shell", B)],
    "one id and one index": [delta(0, "x", "shell", A), delta(0, "x", "shell", B)],
    "objects": [delta(0, "x", "shell", json.loads(A)), delta(1, "y", "shell", json.loads(B))],
    "index 0, in pieces": [
        *(delta(0, None, "shell", ""), delta(0, arguments=A[:9]), delta(0, arguments=A[9:])),
        *(delta(0, None, "shell", ""), delta(0, arguments=B[:9]), delta(0, arguments=B[9:])),
    ],
    "interleaved from index 1": [
        *(delta(1, "x", "shell", A[:9]), delta(2, "y", "shell", B[:9])),
        *(delta(1, arguments=A[9:]), delta(2, arguments=B[9:])),
    ],
    "interleaved by id": [
        *(delta(0, "x", "shell", ""), delta(0, "y", "shell", "")),
        *(delta(0, "x", arguments=A), delta(0, "y", arguments=B)),
    ],
}
ONE_CALL = {
    "name repeated": [delta(0, "x", "shell", A[:9]), delta(0, "x", "shell", A[9:])],
    "new id each time": [
        *(delta(0, "x", "shell", ""), delta(0, "y", "shell", A[:9]), delta(0, "z", "shell", A[9:]))
    ],
    "empty id and name later": [delta(0, "x", "shell", A[:9]), delta(0, "", "", A[9:])],
    "name repeated, braces inside": [
        delta(0, None, "shell", piece) for piece in ['{"command": "echo a #', "{}", '"}']
    ],
    "name in pieces": [delta(0, "x", "sh"), delta(0, None, "ell"), delta(0, arguments=A)],
    "name last": [delta(0, "x", arguments=A), delta(0, name="shell")],
    "index counts chunks": [delta(0, "x", "shell", A[:9]), delta(1, arguments=A[9:])],
    "placeholder first": [delta(0, "x", "shell", "{}"), delta(0, arguments=A)],
    "placeholder last": [delta(0, "x", "shell", A), delta(0, arguments="{}")],
    "repeated whole": [delta(0, "x", "shell", A), delta(0, "x", "shell", A)],
    "name again at the end": [delta(0, "x", "shell", A), delta(0, None, "shell", "")],
    "empty last delta": [delta(0, "x", "shell", A), delta(1, "", "", "")],
}


@pytest.mark.parametrize("case", TWO_CALLS | ONE_CALL)
async def test_no_call_is_lost_merged_or_doubled(bench, model, case):
    deltas = (TWO_CALLS | ONE_CALL)[case]
    model.script(Stream(*(chunk({"tool_calls": [d]}) for d in deltas), STOP), Reply("Done."))

    assert (await bench.say()).answer == "Done."
    assert model.sent("tool") == (["a\n", "b\n"] if case in TWO_CALLS else ["a\n"])


@pytest.mark.parametrize("given", [None, "", "call_0"])
async def test_ids_are_made_unique_once_and_kept(bench, model, given):
    twice = Reply(Call("shell", A, given), Call("shell", A, given))
    model.script(twice, twice, Reply("One."), Reply("Two."))

    await bench.say()
    await bench.say()

    ids = [
        [m["tool_call_id"] for m in request["messages"] if m["role"] == "tool"]
        for request in model.requests
    ]
    assert len(set(ids[2]) - {"", None}) == 4
    assert (ids[1], ids[3]) == (ids[2][:2], ids[2])


@pytest.mark.parametrize(
    "broken",
    [
        delta(0, None, "shell", '{"command": "touch effects'),
        delta(0, None, "shell", '["touch effects"]'),
        delta(0, None, "shell", '{"command": "touch effects", "timeout_s": NaN}'),
        delta(0, "x", None, '{"command": "touch effects"}'),
    ],
)
async def test_a_broken_call_gets_an_error_and_spares_the_next(bench, model, broken):
    following = delta(int(not broken["function"]["name"]), None, "shell", B)
    model.script(Stream(chunk({"tool_calls": [broken, following]}), STOP), Reply("Done."))

    assert (await bench.say()).answer == "Done."
    assert [entry.result.outcome for entry in bench.entries("tool")] == ["error", "ok"]
    assert not list(bench.workspace.iterdir())


async def test_arguments_that_are_still_coming_are_a_sign_of_life(bench, model):
    pieces = [chunk({"tool_calls": [delta(0, "x", "shell", letter)]}) for letter in A]
    model.script(Stream(*pieces[:-1], gate := Gate(), pieces[-1], STOP), Reply("Done."))

    running = asyncio.create_task(bench.say())
    await eventually(lambda: bench.pulses >= len(A) - 1)
    gate.set()

    assert (await running).answer == "Done."


@pytest.mark.parametrize(
    "error",
    [
        data({"error": {"message": "Out of memory"}}),
        data({"error": "Out of memory"}),
        data({"object": "error", "message": "Out of memory", "code": 500}),
        data({"choices": [{"error": {"message": "Out of memory"}, "finish_reason": "error"}]}),
        b'error: {"code": 500, "message": "Out of memory"}\n\n',
        b'event: error\ndata: {"message": "Out of memory"}\n\n',
        b"event: error\ndata: Out of memory\n\n",
        b'{"error": "Out of memory"}\n',
    ],
)
async def test_an_error_inside_a_200_fails_with_its_words_and_the_text_so_far(bench, model, error):
    model.script(Stream(chunk({"content": "So far"}), error, "[DONE]"))

    assert (await bench.say()).message == f"Error from {model.url}: Out of memory"
    assert bench.shown() == ["So far"]


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        ({"code": 400, "message": "it exceeds the available context size"}, "context_full"),
        ({"code": 429, "message": "Upstream is busy"}, "rate_limited"),
    ],
)
async def test_an_error_inside_a_200_is_classified_like_any_other(bench, model, error, cause):
    model.script(Stream({"error": error}))

    assert (await bench.say()).cause == cause


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (data(chunk({"content": "So"})) + b'data: {"choices": [{"del', "stopped before"),
        (b"<!doctype html>\n<p>Sign in</p>", "not a Chat Completions stream: <!doctype html>"),
        (b'{\n  "error": {"message": "No such route"}\n}', "No such route"),
        (b"data: {oops}\n\n" + data(STOP), "not a Chat Completions stream: {oops}"),
    ],
)
async def test_a_body_that_is_no_whole_stream_fails(bench, model, body, words):
    model.script(Stream(body))

    assert words in (await bench.say()).message


HELLO = chunk({"content": "Hello."})
WHOLE = {"choices": [{"message": {"content": "Hello."}, "finish_reason": "stop"}]}
TOLERATED = {
    "no end marker": [HELLO, STOP],
    "no finish reason": [HELLO, "[DONE]"],
    "another word for stop": [HELLO, chunk({}, "eos_token")],
    "no delta at the end": [HELLO, {"choices": [{"finish_reason": "stop"}]}],
    "no choices at the start": [{"choices": None}, {"choices": []}, HELLO, STOP],
    "keep-alives": [b": ping\n\n", b"id: 1\n\n", b"data:\n\n", HELLO, b"\n\n", STOP],
    "no blank lines": [data(HELLO)[:-1], data(STOP)[:-2]],
    "odd metadata": [HELLO | {"created": "now", "model": 3, "error": None}, STOP],
    "content in parts": [chunk({"content": [{"type": "text", "text": "Hello."}]}), STOP],
    "not streamed": [json.dumps(WHOLE, indent=1).encode()],
}


@pytest.mark.parametrize("case", TOLERATED)
async def test_a_harmless_difference_is_an_answer(bench, model, case):
    model.script(Stream(*TOLERATED[case]))

    assert (await bench.say()).answer == "Hello."


async def test_frames_survive_being_split_anywhere():
    frame = chunk({"content": "漢\u2028字\x85"})
    body = b"\xef\xbb\xbf" + data(frame).replace(b"\n", b"\r\n") + b"data: [DONE]\r\n\r\n"

    async def bytewise():
        for index in range(len(body)):
            yield body[index : index + 1]

    assert [one async for one in read_frames(bytewise())] == [frame, DONE]


async def test_a_preamble_and_the_same_text_as_the_answer_both_show(bench, model):
    model.script(Reply("Checked.", shell("true")), Reply("Checked."))

    assert (await bench.say()).answer == "Checked."
    assert bench.shown() == ["Checked.", "Checked."]


@pytest.mark.parametrize(
    "parts",
    [
        [Reasoning("Hm."), "\n\n", "Yes."],
        [chunk({"reasoning": "Hm.", "content": ""}), "Yes."],
        [chunk({"reasoning": "Hm.", "reasoning_content": "Hm."}), "Yes."],
        ["<think>", "Hm.", "</think>", "\n\nYes."],
        ["<thi", "nk>Hm.</th", "ink>Yes."],
        ["\n", "<think>\nHm.</think>\n", "Yes."],
    ],
)
async def test_reasoning_in_any_form_is_kept_out_of_the_answer(bench, model, parts):
    model.script(Reply(*parts))

    assert (await bench.say()).answer == "Yes."
    assert (bench.shown("reasoning"), bench.shown()) == (["Hm."], ["Yes."])


async def test_a_tag_in_the_middle_of_an_answer_is_text(bench, model):
    model.script(Reply("Models write ", "<think>", " first."))

    assert (await bench.say()).answer == "Models write <think> first."


async def test_a_routers_signatures_go_back_where_they_came_from(bench, model):
    block = {"type": "reasoning.text", "index": 0}
    sealed = {"type": "reasoning.encrypted", "index": 1, "data": "ZZ=="}
    pieces = [block | {"text": "H"}, block | {"text": "m."}, block | {"signature": "S="}, sealed]
    extra = {"google": {"thought_signature": "G="}}
    made = chunk({"tool_calls": [delta(0, "x", "shell", A) | {"extra_content": extra}]})
    reply = Stream(*(chunk({"reasoning_details": [piece]}) for piece in pieces), made, STOP)
    model.script(reply, Reply("One."), Reply("Two."))

    await bench.say()
    await bench.say()

    for request in model.requests[1:]:
        replayed = request["messages"][2]
        assert replayed["reasoning_details"] == [block | {"text": "Hm.", "signature": "S="}, sealed]
        assert replayed["tool_calls"][0]["extra_content"] == extra


def usage(sent, received, **more):
    return {"prompt_tokens": sent, "completion_tokens": received, **more}


@pytest.mark.parametrize(
    ("reports", "expected"),
    [
        ([], None),
        ([{}, None], None),
        ([usage(0, 0)], (0, 0, 0)),
        ([usage(1000, 5), usage(1000, 10), USAGE], (1000, 400, 20)),
        ([usage(0, 0), USAGE, usage(0, 0)], (1000, 400, 20)),
        ([usage(1000, 20, prompt_tokens_details=None)], (1000, 0, 20)),
        ([usage(1000, 20, prompt_cache_hit_tokens=800)], (1000, 800, 20)),
        ([usage(200, 20, cache_read_input_tokens=800)], (1000, 800, 20)),
        ([usage(600, 20, cached_tokens=400, total_tokens=1020)], (1000, 400, 20)),
        ([usage(1000, 20, total_tokens=1050)], (1000, 0, 50)),
    ],
)
async def test_usage_is_counted_once_and_none_is_not_zero(bench, model, reports, expected):
    model.script(Stream(HELLO, STOP, *({"choices": [], "usage": report} for report in reports)))

    await bench.say()

    tokens = bench.entries("model_call")[0].tokens
    assert (tokens and (tokens.input, tokens.cached, tokens.output)) == expected
