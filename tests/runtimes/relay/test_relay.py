import asyncio
import gzip
import socket

import aiohttp
import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from agcon.model.usage import Tokens
from agcon.runtimes.relay import Upstream
from tests.runtimes.relay.conftest import KEY, Ledger
from tests.support.model_server import USAGE, Gate, Refusal, Reply, Stream, chunk
from tests.support.waiting import eventually


async def test_a_call_is_forwarded_with_the_real_key_and_metered(relay, upstream, model, post):
    model.script(Reply("Hello"))
    async with relay.meter(turn := Ledger(), upstream, "default") as meter:
        reply = await post(meter, "/chat/completions?beta=true", stream=True)
        assert (await reply.text()).endswith("data: [DONE]\n\n")
    assert model.paths == ["/v1/chat/completions?beta=true"]
    assert model.requests == [{"model": "m", "stream": True}]
    assert model.headers[0]["Authorization"] == f"Bearer {KEY}"
    assert meter.token not in str(model.headers[0])
    (ended,) = turn.ended
    assert (turn.begun, ended.id, ended.error) == (["openai:m"], meter.call, None)
    assert ended.tokens == Tokens(input=1000, cached=400, output=20)
    assert ended.first_token_after > 0


async def test_bytes_pass_unchanged_as_they_come(relay, upstream, model, post):
    first, rest = b': ping\r\n\r\ndata:{"x": "\xe6\xbc', b'\xa2\xff"}\n\ndata: [DONE]\n\n'
    model.script(Stream(first, gate := Gate(), rest))
    async with relay.meter(turn := Ledger(), upstream, "m") as meter:
        reply = await post(meter)
        assert await reply.content.readexactly(len(first)) == first
        assert turn.pulses
        assert not turn.ended
        gate.set()
        assert await reply.content.read() == rest
    assert turn.ended[0].tokens is None


async def test_at_a_cap_requests_get_the_typed_429_and_one_item(relay, upstream, model, post):
    model.script(Reply("one"))
    async with relay.meter(turn := Ledger(calls=1), upstream, "m") as meter:
        await (await post(meter)).read()
        assert not meter.paused
        for reply in await asyncio.gather(*(post(meter) for _ in range(3))):
            assert (reply.status, reply.headers["x-should-retry"]) == (429, "false")
            assert (await reply.json())["error"]["type"] == "insufficient_quota"
    assert (meter.paused, meter.failure, turn.refused, len(model.requests)) == (True, None, 1, 1)


async def test_only_a_live_token_is_served(relay, upstream, model, post):
    async with relay.meter(Ledger("e1"), upstream, "m") as first:
        pass
    async with relay.meter(turn := Ledger("e2"), upstream, "m") as second:
        for key in (first.token, KEY, "", second.token[:-1]):
            assert (await post(second, headers={"Authorization": f"Bearer {key}"})).status == 401
        assert (await post(second, headers={})).status == 401
    async with relay.meter(Ledger("e1"), upstream, "m") as resumed:
        assert resumed.token == first.token != second.token
    assert (model.requests, turn.begun) == ([], [])
    assert first.url.startswith("http://127.0.0.1:")


async def test_a_kept_program_s_token_is_refused_between_executions(relay, upstream, model, post):
    model.script(Reply("Again."))
    async with relay.meter(earlier := Ledger("e1"), upstream, "m") as first:
        pass
    assert (await post(first)).status == 401

    async with relay.meter(later := Ledger("e2"), upstream, "m", execution="e1"):
        await (await post(first)).read()
    assert (await post(first)).status == 401

    async with relay.meter(Ledger("e3"), upstream, "m"):  # The program was started anew.
        assert (await post(first)).status == 401
    assert (earlier.begun, later.begun, len(model.requests)) == ([], ["openai:m"], 1)


@pytest.mark.parametrize(
    ("method", "path"),
    [("POST", "/files"), ("DELETE", "/responses"), ("POST", "/responses/..%2F..%2Fadmin")],
)
async def test_a_token_buys_only_model_calls(relay, upstream, model, post, method, path):
    async with relay.meter(turn := Ledger(), upstream, "m") as meter:
        assert (await post(meter, path, method=method)).status == 404
    assert (model.requests, turn.begun) == ([], [])


async def test_the_key_goes_in_its_header_and_no_other(relay, upstream, model, post):
    model.script(Reply("one"), Reply("two"))
    keyless = Upstream("ollama", f"{model.origin}/base/?version=1")
    for where in (upstream, keyless):
        async with relay.meter(Ledger(), where, "m") as meter:
            headers = {"x-api-key": meter.token, "x-echo": meter.token, "thread-id": "t"}
            await (await post(meter, "/v1/messages?beta=true", headers=headers)).read()
    sent = [(one["x-api-key"], one["x-echo"], one["thread-id"]) for one in model.headers]
    assert sent == [(KEY, None, "t"), (None, None, "t")]
    assert model.paths[1] == "/base/v1/messages?version=1&beta=true"


async def test_counting_tokens_is_free_and_compaction_is_not(relay, upstream, model, post):
    usage = {"input_tokens": 90, "output_tokens": 9}
    model.script(*[Refusal(200, "", body={"object": "response.compaction", "usage": usage})] * 2)
    caught_up = []

    async def catch_up():
        caught_up.append(len(turn.begun))

    async with relay.meter(turn := Ledger(), upstream, "default", catch_up=catch_up) as meter:
        await (await post(meter, "/messages/count_tokens")).read()
        await (await post(meter, "/responses/compact", model=None)).read()
    assert (turn.begun, caught_up) == (["openai:default"], [0])
    assert [(end.tokens, end.error) for end in turn.ended] == [(Tokens(input=90, output=9), None)]


@pytest.mark.parametrize(
    ("step", "cause", "wait", "words"),
    [
        (Refusal(429, "Slow", headers={"Retry-After": "3600"}), "rate_limited", 3600, "HTTP 429"),
        (Refusal(429, "Try again in 2m"), "rate_limited", 120, "Try again"),
        (Refusal(400, "prompt is too long"), "context_full", None, "too long"),
        (Refusal(401, f"Wrong key {KEY}"), "failed", None, "Wrong key [the key]. Check MY_KEY."),
        (Stream({"error": {"message": "Out of memory"}}), "failed", None, "Out of memory"),
        (Stream(chunk({"content": "Half"})), "failed", None, "stopped before it was finished"),
        (Refusal(307, "", headers={"Location": "/v2"}), "failed", None, "redirects elsewhere"),
    ],
)
async def test_a_failure_is_told_in_the_providers_words(
    relay, upstream, model, post, step, cause, wait, words
):
    model.script(step, Reply("Fine."))
    async with relay.meter(turn := Ledger(), upstream, "m") as meter:
        assert KEY not in await (await post(meter)).text()
        failure = meter.failure
        await (await post(meter)).read()
    assert (failure.cause, failure.retry_after, meter.failure) == (cause, wait, None)
    assert words in failure.message
    assert [end.error for end in turn.ended] == [failure.message, None]


async def test_an_upstream_that_is_down_is_named_without_its_query(relay, post):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}/v1"
        async with relay.meter(Ledger(), Upstream("x", f"{url}?key=secret"), "m") as meter:
            assert (await post(meter)).status == 502
    assert meter.failure.message.startswith(f"Could not reach {url}: ")
    assert "secret" not in meter.failure.message


@pytest.mark.parametrize("leaver", ["program", "run"])
async def test_a_call_ends_when_either_side_leaves(relay, post, leaver):
    hung_up = asyncio.Event()

    async def endless(request):
        await (response := web.StreamResponse()).prepare(request)
        await response.write(b'data: {"message": {"usage": {"input_tokens": 7}}}\n\n')
        try:
            await asyncio.Future()
        finally:
            hung_up.set()

    async with RawTestServer(endless) as server:
        async with relay.meter(
            turn := Ledger(), Upstream("x", str(server.make_url(""))), "m"
        ) as it:
            reply = await post(it)
            await reply.content.readline()
            if leaver == "program":
                reply.close()
                await it.settled(60)
                assert turn.ended
        await eventually(hung_up.is_set)
    (ended,) = turn.ended
    assert (ended.error, ended.tokens) == ("The call was interrupted.", Tokens(input=7))


async def test_a_broken_connection_is_broken_for_the_program_too(relay, post):
    async def breaking(request):
        await (response := web.StreamResponse()).prepare(request)
        await response.write(b"data: {}\n\n")
        request.transport.close()
        return response

    async with (
        RawTestServer(breaking) as server,
        relay.meter(Ledger(), Upstream("x", str(server.make_url(""))), "m") as meter,
    ):
        with pytest.raises(aiohttp.ClientPayloadError):
            await (await post(meter)).read()
    assert meter.failure.message.startswith("Lost the connection")


async def test_compressed_bodies_are_passed_on_and_still_metered(relay):
    async def echo(request):
        assert (await request.json()) == {"model": "m"}
        (response := web.json_response({"usage": USAGE})).enable_compression(web.ContentCoding.gzip)
        return response

    async with (
        RawTestServer(echo) as server,
        relay.meter(turn := Ledger(), Upstream("x", str(server.make_url(""))), "m") as meter,
        aiohttp.ClientSession() as client,
    ):
        headers = {"api-key": meter.token, "Content-Encoding": "gzip"}
        body = gzip.compress(b'{"model": "m"}')
        reply = await client.post(f"{meter.url}/responses", data=body, headers=headers)
        assert await reply.json() == {"usage": USAGE}
    assert turn.ended[0].tokens.input == 1000


async def test_the_callers_proxy_is_used_and_the_programs_is_not(relay, model, post):
    model.script(Reply("Through the proxy."))
    environment = {"HTTP_PROXY": model.origin, "no_proxy": ".corp", "MY_KEY": KEY, "COPY": KEY}
    upstream = Upstream.of("a", "x", "http://models.invalid/v1", "MY_KEY", environment)
    async with relay.meter(Ledger(), upstream, "m") as meter:
        await (await post(meter)).read()
    assert model.paths == ["http://models.invalid/v1/chat/completions"]
    for direct in ("http://models.corp/v1", model.url):
        assert Upstream("x", direct, environment=environment).proxy() is None
    direct = dict.fromkeys(("no_proxy", "NO_PROXY"), ".corp,127.0.0.1")
    assert upstream.hidden_from(environment) == {"HTTP_PROXY": model.origin} | direct
