import asyncio

from agcon.model.usage import Tokens
from tests.runtimes.relay.conftest import KEY, Ledger
from tests.support.model_server import Gate, Reply, Stream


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
