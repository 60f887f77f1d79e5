"""Cutting bytes into frames, and frames into calls, does not depend on how they arrive."""

import asyncio
import json

from hypothesis import given
from hypothesis import strategies as st

from agcon.model.outside_json import json_or_none
from agcon.runtimes.builtin.chat.frames import DONE, read_frames
from agcon.runtimes.builtin.chat.mending import mended
from agcon.runtimes.transport.http.frames import Frames
from agcon.runtimes.transport.jsonrpc import Peer
from tests.support.fuzzing import chunkings, examples, made_of, spoiled
from tests.support.model_server import USAGE, chunk

WORDS = made_of(*'a é漢😀"\\{}:\n\r\u2028\x85', "data:", "[DONE]", most=8)
OBJECTS = st.lists(st.fixed_dictionaries({"said": WORDS}), max_size=4)
NOISE = made_of(
    *(b"data:", b"data: ", b"event: error", b"error:", b":", b"id: 1", b"[DONE]", b" "),
    *(b"\n", b"\n\n", b"\r", b"\r\n", b'{"a":1}', b'{"a":', b"1}", b"[", b"null", b"NaN"),
    *(b'"\\ud83d"', b"\xef\xbb\xbf", b"\xc3", b"\xa9", b"\xff", b"\0"),
    b'{"method":"say","params":"',
    b'"}',
)


async def each(items):
    for item in items:
        yield item


def cut_by_http(content_type, chunks):
    frames = Frames(content_type)
    return [*(text for one in chunks for text in frames.feed(one)), *filter(None, [frames.rest()])]


async def cut_by_chat(chunks):
    return [frame async for frame in read_frames(each(chunks))]


async def cut_by_jsonrpc(chunks):
    heard, reader = [], asyncio.StreamReader()
    serving = asyncio.create_task(Peer(reader, None, None, lambda _, p: heard.append(p)).serve())
    for one in chunks:
        reader.feed_data(one)
        await asyncio.sleep(0)
    reader.feed_eof()
    await serving
    return heard


async def mend(frames):
    return [frame async for frame in mended(each(frames))]


@given(OBJECTS, st.sampled_from(["\n", "\r\n"]), st.booleans(), st.data())
async def test_each_framing_gives_back_what_was_sent(objects, end, only_ascii, data):
    def sent(form):
        texts = (form.replace("*", json.dumps(one, ensure_ascii=only_ascii)) for one in objects)
        return data.draw(chunkings("".join(texts).encode()))

    events = sent(f": alive{end}event: message{end}data: *{end}{end}")

    assert [*map(json.loads, cut_by_http("text/event-stream", events))] == objects
    assert [*map(json.loads, cut_by_http("application/jsonl", sent(f"*{end}")))] == objects
    assert await cut_by_chat(events) == objects
    assert await cut_by_jsonrpc(sent(f'{{"method": "say", "params": *}}{end}')) == objects


@examples(120)
@given(NOISE, st.data())
async def test_noise_is_cut_alike_however_it_arrives(noise, data):
    chunks = data.draw(chunkings(noise))

    for kind in ("text/event-stream", "application/jsonl", "application/json"):
        assert cut_by_http(kind, chunks) == cut_by_http(kind, [noise])
    assert await cut_by_chat(chunks) == await cut_by_chat([noise])
    assert await cut_by_jsonrpc(chunks) == await cut_by_jsonrpc([noise])


@examples(120)
@given(made_of('"', "\\", "\\ud83d", "\\ude00", "\ud83d", "é", "NaN", "-Infinity", "[", "]", ","))
def test_json_that_is_read_can_be_written_again(text):
    for form in (text, f'"{text}"', f"[{text}]"):
        for given_as in (form, form.encode(errors="surrogatepass")):
            assert json.dumps(json_or_none(given_as), ensure_ascii=False, allow_nan=False).encode()


@examples(120)
@given(
    calls=st.lists(
        st.tuples(st.sampled_from(["shell", "search"]), st.dictionaries(WORDS, WORDS, max_size=2)),
        min_size=1,
        max_size=3,
    ),
    marks=st.sampled_from([("index", "id"), ("index",), ("id",), ()]),
    data=st.data(),
)
async def test_calls_come_out_whole_however_their_arguments_are_cut(calls, marks, data):
    """Whether or not the server gives each an index, or an id."""
    deltas = []
    for number, (name, arguments) in enumerate(calls):
        index = {"index": number if "index" in marks else 0}
        opening = {"id": f"c{number}" if "id" in marks else "", "function": {"name": name}}
        pieces = data.draw(chunkings(json.dumps(arguments)))
        deltas += [index | opening, *(index | {"function": {"arguments": p}} for p in pieces)]

    (last,) = await mend([*(chunk({"tool_calls": [one]}) for one in deltas), DONE])

    whole = [call["function"] for call in last["choices"][0]["delta"]["tool_calls"]]
    assert [(call["name"], json.loads(call["arguments"])) for call in whole] == calls


REPLY = [
    chunk({"reasoning_details": [{"type": "reasoning.text", "text": "Hm", "index": 0}]}),
    chunk({"reasoning_details": [{"type": "reasoning.text", "text": ".", "index": 0}]}),
    chunk({"content": "Looking."}),
    chunk({"tool_calls": [{"index": 0, "id": "x", "function": {"name": "a", "arguments": "{"}}]}),
    chunk({"tool_calls": [{"index": 0, "function": {"arguments": "}"}, "extra_content": {}}]}),
    chunk({"function_call": {"name": "b", "arguments": "{}"}}),
    chunk({}, "tool_calls"),
    {"usage": USAGE | {"completion_tokens_details": {"reasoning_tokens": 1}}},
]


@examples(120)
@given(spoiled(REPLY))
async def test_a_spoiled_reply_ends_once_in_a_finish_or_an_error(frames):
    *spoken, last = await mend(frames)

    assert last["error"]["message"] if "error" in last else last["choices"][0]["finish_reason"]
    assert not any(one["choices"][0]["finish_reason"] for one in spoken)
    assert json.dumps(last)
