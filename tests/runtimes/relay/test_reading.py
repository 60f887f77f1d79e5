import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agcon.model.usage import Tokens
from agcon.runtimes.relay.reading import Reading
from agcon_conformance import Reply, Response
from tests.runtimes.builtin.wires import WIRES
from tests.support.fuzzing import examples

SPENT = Tokens(input=1000, cached=400, output=20)
STREAMS = {
    "chat": list(Reply("漢字", usage=SPENT).frames()),
    "responses": list(Response("漢字", usage=SPENT).frames()),
    "messages": list(WIRES["anthropic"].frames(["漢字"], "stop")),
}


def stream(frames, line_end="\n"):
    lines = (one if isinstance(one, str) else json.dumps(one, ensure_ascii=False) for one in frames)
    return "".join(f"data: {line}{line_end * 2}" for line in lines).encode()


def read(data, size=None):
    reading, size = Reading(), size or len(data) or 1
    for start in range(0, len(data), size):
        reading.feed(data[start : start + size])
    return reading


@pytest.mark.parametrize("api", STREAMS)
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("size", [1, 7, None])
def test_usage_is_read_however_the_stream_is_cut(api, line_end, size):
    reading = read(stream(STREAMS[api], line_end), size)
    assert (reading.tokens, reading.error) == (SPENT, None)
    assert (reading.has_output, reading.ended, reading.whole) == (True, True, True)


@pytest.mark.parametrize(
    ("usage", "tokens"),
    [
        (None, None),
        ({}, None),
        ({"prompt_tokens": "many", "completion_tokens": True}, None),
        ({"prompt_tokens": 0, "completion_tokens": 0}, Tokens()),
        ({"prompt_tokens": 9, "prompt_cache_hit_tokens": 4}, Tokens(input=9, cached=4)),
        ({"prompt_tokens": 9, "cache_read_input_tokens": 4}, Tokens(input=9, cached=4)),
        (
            {"input_tokens": 2, "cache_read_input_tokens": 4, "cache_creation_input_tokens": 3},
            Tokens(input=9, cached=4, cache_written=3),
        ),
        (
            {"output_tokens": 9, "output_tokens_details": {"reasoning_tokens": 4}},
            Tokens(output=9, reasoning=4),
        ),
    ],
)
def test_a_body_gives_its_usage_and_none_is_not_zero(usage, tokens):
    reading = read(json.dumps({"usage": usage}, indent=1).encode(), 5)
    reading.finish()
    assert (reading.tokens, reading.whole) == (tokens, True)


def test_running_totals_are_not_added_up():
    totals = [{"usage": {"prompt_tokens": 10, "completion_tokens": n}} for n in (1, 2, 3)]
    reading = read(stream([*totals, {"usage": None}]).rstrip())
    reading.finish()
    assert reading.tokens == Tokens(input=10, output=3)


@pytest.mark.parametrize(
    "frame",
    [
        {"type": "response.failed", "response": {"error": {"message": "Unwell"}}},
        {"type": "error", "error": {"type": "api_error", "message": "Unwell"}},
        {"type": "error", "message": "Unwell"},
        {"choices": [{"finish_reason": "error", "error": {"message": "Unwell"}}]},
    ],
)
def test_an_error_inside_a_stream_keeps_its_words(frame):
    assert read(stream([frame])).error == "Unwell"


NAMES = ("type", "usage", "response", "message", "error", "choices", "delta", "input_tokens")
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(NAMES), inner),
    max_leaves=8,
)


@examples(100)
@given(st.lists(VALUES, max_size=3), st.binary(max_size=20))
def test_nonsense_does_not_hide_the_usage_that_follows(values, noise):
    nonsense = stream(map(json.dumps, values)) + b"data: " + noise + b"\n\n"
    reading = read(nonsense + stream(STREAMS["chat"]), 16)
    reading.finish()
    assert reading.tokens == SPENT
