"""Whatever a runtime or a model server sends, it harms at most its own turn."""

import asyncio
import json
from types import SimpleNamespace

import pytest
from websockets.exceptions import ConnectionClosed

from agcon.model.outside_json import DEEPEST, json_or_none, read_json
from agcon.runtimes.builtin.chat import frames as chat
from agcon.runtimes.codex.socket import Socket
from agcon.runtimes.transport import jsonrpc
from agcon.runtimes.transport.child import Child
from tests.properties.test_framing import cut_by_chat
from tests.runtimes.acp.scripting import Fake, say, texts, update
from tests.support.fuzzing import ODD_VALUES, nested
from tests.support.model_server import Reply, Stream, chunk
from tests.support.waiting import eventually

pytestmark = pytest.mark.shared_host


def require_readable(agcon, summary):
    for command in ("show", "tail", "history", "trace", "usage", "export"):
        assert agcon.cli(command, summary["id"]).status == 0


def test_an_agents_malformed_lines_are_passed_over_and_the_turn_goes_on(agcon, tmp_path):
    fake = Fake(tmp_path / "fake")
    lines = ["{", "[" * 100_000, "9" * 100_000, "NaN", '{"id": 1e999}', '{"method": 5}', "\0"]
    news = [
        step
        for number, odd in enumerate(ODD_VALUES)
        for step in (
            update("tool_call", toolCallId=f"c{number}", status="completed", rawInput={"a": odd}),
            update("tool_call", toolCallId=odd, title=odd, content=odd, rawOutput=odd),
            update("usage_update", used=odd, size=odd, cost={"amount": odd, "currency": "USD"}),
            update("plan", entries=[{"content": odd, "status": "pending"}]),
        )
    ]
    fake.turns([*({"line": line} for line in lines), *news, say("Half \ud83d a pair.")])
    agcon.configure(a=fake.agent())

    summary = agcon("run", "go")

    assert texts(agcon, summary) == ["Half \ufffd a pair."]
    assert len(agcon.events(summary["id"], "tool_ended")) >= len(ODD_VALUES)
    require_readable(agcon, summary)


def calling(argument):
    function = {"name": "shell", "arguments": f'{{"command": "true", "more": {argument}}}'}
    return Stream(chunk({"tool_calls": [{"id": "x", "function": function}]}), chunk({}, "stop"))


@pytest.mark.parametrize(
    "argument",
    [json.dumps(nested(levels)) for levels in (DEEPEST, 198)] + ["1e999", "NaN", "9" * 4_000],
    ids=["too deep", "as deep as a parser goes", "infinite", "nan", "huge"],
)
def test_arguments_that_the_log_could_not_hold_go_back_to_the_model(agcon, model, argument):
    model.script(calling(argument), Reply("Done."))

    summary = agcon("run", "go")

    assert model.sent("tool")[0].startswith("Not run")
    require_readable(agcon, summary)


@pytest.mark.parametrize(
    "frame",
    [{"choices": 5}, {"choices": ["x"]}, chunk({"tool_calls": ["x"]}), chunk({"content": 5})],
)
def test_a_frame_with_a_wrong_type_fails_the_turn_and_keeps_the_text(agcon, model, frame):
    model.script(Stream(chunk({"content": "So far"}), frame, chunk({}, "stop")))

    summary = agcon("run", "go", status=1)

    assert "not a Chat Completions stream" in summary["error"]
    assert texts(agcon, summary) == ["So far"]


@pytest.mark.parametrize("piece", [b"x" * 99, b"data: x\n" * 9, "é".encode() * 50])
async def test_an_endless_frame_from_a_model_server_is_refused_at_the_limit(monkeypatch, piece):
    monkeypatch.setattr(chat, "FRAME_BYTES", 2**12)
    pieces = iter([piece] * 1_000)

    (frame,) = await cut_by_chat(pieces)

    assert "sent a frame of over" in frame["error"]["message"]
    assert len(list(pieces)) > 900


@pytest.mark.parametrize(
    ("script", "excess"),
    [
        ("exec cat /dev/zero", "sent a line of over 1 MB"),
        ("""exec yes '{"id": 1, "method": "ask"}'""", "had over 50 requests open at once"),
    ],
)
async def test_a_program_that_breaks_a_limit_is_ended_and_the_limit_named(
    monkeypatch, script, excess
):
    monkeypatch.setattr(jsonrpc, "LINE_BYTES", 2**20)
    monkeypatch.setattr(jsonrpc, "MOST_OPEN_REQUESTS", 50)
    child = await Child.spawn(
        ["/bin/sh", "-c", script],
        cwd="/",
        environment={"PATH": "/usr/bin:/bin"},
        on_request=lambda *_: asyncio.Event().wait(),
        on_notification=print,
    )

    with pytest.raises(jsonrpc.PeerGoneError, match=excess):
        await child.peer.request("hello", None)

    await child.close(patience=0)
    assert await child.obituary() == f"was ended because it {excess}"


async def test_a_flood_over_a_websocket_is_taken_no_faster_than_it_is_handled():
    taken, heard, leads = 0, [], []

    async def recv(decode):
        nonlocal taken
        if (taken := taken + 1) > 200:
            raise ConnectionClosed(None, None)
        leads.append(taken - len(heard))
        return json.dumps({"method": "say", "params": "x" * 50_000}).encode()

    flood = SimpleNamespace(recv=recv, close=lambda: asyncio.sleep(0))
    socket = Socket(flood, None, lambda method, _: heard.append(method))
    await eventually(lambda: not socket.alive)
    await socket.close()

    assert len(heard) == 200
    assert max(leads) < 10


def test_outside_json_is_mended_where_it_can_be():
    assert read_json(r'["\ud800", "\ud83d\ude00", NaN]') == ["\ufffd", "😀", None]
    assert read_json(b'"caf\xe9"') == "caf\ufffd"
    assert json_or_none("[" * 100_000) is json_or_none("9" * 100_000) is None
