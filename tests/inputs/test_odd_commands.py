"""Whatever a client sends, it gets an answer or loses its own link, and nothing else is harmed."""

import asyncio
import contextlib
import json
from typing import get_args

import pytest
from pydantic import ValidationError
from websockets.asyncio.client import unix_connect
from websockets.exceptions import ConnectionClosed

from agcon.model.errors import AgconError
from agcon.protocol import commands as c
from agcon.protocol.frames import REQUEST_BYTES
from agcon.protocol.setup import RemoveAgent, SaveAgent
from tests.support.fuzzing import ODD_VALUES, nested, places_in, replaced
from tests.support.model_server import Reply, call, shell

pytestmark = pytest.mark.shared_host

HELLO = {"type": "hello", "operator": "script"}
USUAL = {
    "text": "note",
    "title": "t",
    "path": "note.txt",
    "agent": "a",
    "runtime": "builtin",
    "format": "run-state",
    "key": "k",
    "grant": "g",
    "name": "n",
    "action": "resume",
    "upload": "u" * 32,
    "base64": "",
    "older_than_s": 10**9,
    "dry_run": True,
    "offset": 0,
    "caps": {"usd": 1, "tokens": 1, "model_calls": 1, "working_time": 1},
    "repair": {"kind": "trim", "limit": 9, "entry": None, "text": None},
    "values": {"name": "A"},
    "decision": {"action": "deny", "text": None, "arguments": None, "pattern": None},
}
REMOVING = (RemoveAgent, SaveAgent, c.Delete, c.Prune)


def kinds(union):
    return [union] if isinstance(union, type) else [k for a in get_args(union) for k in kinds(a)]


def filled(kind, known):
    """With every field named, so that each can be spoiled."""
    usual = USUAL | known
    return {
        name: usual[name] if field.is_required() or name in ("dry_run", "values") else field.default
        for name, field in kind.model_fields.items()
    }


def worth_sending(kind, usual, path):
    """Every odd value that the command's schema lets through, and one that it does not."""
    passing, refused = [], []
    for odd in ODD_VALUES:
        try:
            kind.model_validate(replaced(usual, path, odd))
            passing.append(odd)
        except ValidationError:
            refused.append(odd)
    return passing + refused[:1]


class Link:
    def __init__(self, agcon):
        self._path, self.socket = str(agcon.home.socket), None

    async def open(self, hello=HELLO):
        self.socket = await unix_connect(self._path, max_size=None)
        await self.socket.send(json.dumps(hello))
        return json.loads(await self.socket.recv())

    async def ask(self, command):
        """The reply, or None if the host hung up on a frame that is no JSON to it."""
        await self.socket.send(json.dumps({"id": 1, "command": command}))
        try:
            while (frame := json.loads(await self.socket.recv()))["type"] != "reply":
                pass
        except ConnectionClosed as closed:
            if closed.rcvd is None or closed.rcvd.reason != "That is not an agcon frame.":
                raise
            await self.open()
            return None
        return frame


@pytest.fixture
async def link(agcon):
    agcon("ls")
    await (link := Link(agcon)).open()
    yield link
    await link.socket.close()


async def test_no_odd_value_in_any_field_of_any_command_is_a_fault(agcon, model, link):
    agcon.configure(a={"approval": "auto"})
    model.script(Reply(call("write_file", path="note.txt", content="a note")), Reply("Done."))
    conversation = agcon("run", "go")["id"]
    (tool,) = agcon.events(conversation, "tool_proposed")
    known = {"conversation": conversation, "workspace": str(agcon.workspace)}
    known |= dict.fromkeys(("call", "span", "item", "message"), tool["id"])
    commands = [kind for kind in kinds(get_args(c.Command)[0]) if kind is not c.Shutdown]
    # Questions come before changes, so that they find something to answer about.
    commands.sort(key=lambda kind: (kind in REMOVING, issubclass(kind, c.Change)))
    faults, carried_out = {}, set()

    for kind in commands:
        usual = filled(kind, known)
        for path in [one for one in places_in(usual) if one[0] not in ("type", "dry_run")]:
            for odd in worth_sending(kind, usual, path):
                match await link.ask(replaced(usual, path, odd)):
                    case {"error": {"code": AgconError.code, "message": message}}:
                        faults[usual["type"], path, ascii(odd)[:20]] = message
                    case {"error": None}:
                        carried_out.add(usual["type"])

    assert faults == {}
    assert {"start", "send", "set_budget", "read_file", "search", "read_trace"} <= carried_out
    assert all(agcon.events(summary["id"]) for summary in agcon("ls"))


@pytest.mark.parametrize("odd", [nested(150), float("nan"), 10**2_000], ids=["deep", "nan", "huge"])
async def test_an_edit_that_the_log_could_not_hold_is_refused_and_the_item_stays(
    agcon, model, link, odd
):
    model.script(Reply(shell("true")))
    waiting = agcon("run", "go", status=3)
    arguments = {"command": "true", "timeout_s": odd}
    decision = {"action": "edit", "arguments": arguments}

    reply = await link.ask(
        {"type": "answer", "item": waiting["inbox"][0]["id"], "decision": decision}
    )
    refusal = agcon.answer(waiting, "edit", "--arguments", json.dumps(arguments), status=2)

    assert reply["error"]["code"] == "usage"
    assert refusal["error"]["message"].startswith("--arguments")
    assert len(refusal["error"]["message"]) < 200
    assert agcon("show", waiting["id"], status=0)["inbox"] == waiting["inbox"]


@pytest.mark.parametrize(
    ("frame", "code"),
    [
        (b'{"id": 1, "command": "\xff"}', 1007),
        (b'{"id": 1, "command": "\\ud83d"}', 1002),
        (b'{"id": 1, "command": ' + b"[" * 1_000_000, 1002),
        (b'{"id": ' + b"9" * 1_000_000 + b', "command": {}}', 1002),
        (b'{"id": NaN, "command": {}}', 1002),
        (b"[]", 1002),
        (b"", 1002),
    ],
    ids=["not utf-8", "half a pair", "deep", "huge", "nan", "no object", "empty"],
)
async def test_a_frame_that_is_no_request_ends_only_its_own_link(agcon, link, frame, code):
    async with await agcon.connect() as other:
        await link.socket.send(frame, text=True)

        with pytest.raises(ConnectionClosed) as closed:
            await link.socket.recv()

        assert closed.value.rcvd.code == code
        assert (await other.call(c.Status())).pid


async def test_a_frame_over_the_limit_is_refused_by_its_header_alone(agcon, link):
    link.socket.transport.write(b"\x81\xff" + (REQUEST_BYTES + 1).to_bytes(8) + bytes(4))

    with pytest.raises(ConnectionClosed) as closed:
        await link.socket.recv()

    assert closed.value.rcvd.code == 1009
    assert agcon("host", "status")["pid"]


async def test_a_flood_of_requests_is_answered_in_full(agcon, link):
    async def flood():
        for number in range(2_000):
            await link.socket.send(json.dumps({"id": number, "command": {"type": "status"}}))

    async def replies():
        return {json.loads(await link.socket.recv())["id"] for _ in range(2_000)}

    assert (await asyncio.gather(flood(), replies()))[1] == set(range(2_000))


async def test_an_odd_hello_is_welcomed_or_hung_up_on(agcon, link):
    hello = HELLO | {"protocol": 1, "heartbeat_s": 5, "environment": {"HOME": "/", "TZ": "UTC"}}
    served = 0

    for path in places_in(hello):
        for odd in ODD_VALUES:
            with contextlib.suppress(ConnectionClosed):
                await link.socket.close()
                await link.open(replaced(hello, path, odd))
                reply = await link.ask({"type": "list_agents"})
                assert reply["error"] is None, (path, ascii(odd)[:20])
                served += 1

    assert served > 10
    assert agcon("host", "status")["pid"]
