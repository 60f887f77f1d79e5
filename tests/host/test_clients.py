"""Several clients on one host, through the protocol."""

import asyncio
import json

import pytest
from websockets.asyncio.client import unix_connect
from websockets.exceptions import ConnectionClosed

from agcon.model.timeline import Timeline
from agcon.protocol import commands as c
from agcon.sdk import Appended, Changed, ConflictError, Decision, UsageError
from tests.host.scenes import effects, quick
from tests.support.model_server import Gate, Reply, shell
from tests.support.waiting import eventually

pytestmark = pytest.mark.shared_host


def appended(frames):
    return [frame for frame in frames if isinstance(frame, Appended)]


def stored(frames):
    return [record for frame in appended(frames) if frame.stored for record in frame.records]


async def test_a_follower_that_keeps_dropping_out_gets_every_record_once(agcon, model):
    agcon.configure(a={"approval": "auto"})
    model.script(*(Reply("Step ", str(n), quick(f"n{n}")) for n in range(12)), Reply("Done."))
    conversation = agcon("run", "go", "--detach")["id"]
    seen = []

    while not seen or seen[-1].event.type != "execution_ended":
        frames = []
        async with await agcon.connect(on_push=frames.append) as client:
            await client.call(
                c.Follow(conversation=conversation, after=seen[-1].seq if seen else 0)
            )
            await eventually(lambda frames=frames: stored(frames))
        seen += stored(frames)

    async with await agcon.connect() as client:
        assert tuple(seen) == (await client.call(c.ReadRecords(conversation=conversation))).records


async def test_a_view_built_from_a_page_and_live_frames_equals_the_log(agcon, model):
    model.script(Reply("a", "b", gate := Gate(), *"cdefgh"))
    conversation = agcon("run", "go", "--detach")["id"]
    await eventually(lambda: agcon.events(conversation, "text_started"))
    frames = []

    async with await agcon.connect(on_push=frames.append) as client:
        await client.call(c.Follow(conversation=conversation))
        view = Timeline((await client.call(c.ReadPage(conversation=conversation))).entries)
        gate.set()
        await client.call(c.Wait(conversation=conversation))
        records = (await client.call(c.ReadRecords(conversation=conversation))).records

    for frame in appended(frames):
        for record in frame.records:
            view.apply(record)
    assert view.entries == Timeline.replay(records).entries
    assert view.entries[-1].text == "abcdefgh"


async def test_a_watcher_hears_of_conversations_that_others_start(agcon, model):
    model.script(Reply(quick()))
    frames = []
    async with await agcon.connect(on_push=frames.append) as client:
        await client.call(c.Watch())

        waiting = agcon("run", "go", status=3)

        await eventually(lambda: frames and frames[-1].conversations[0].cursor == waiting["cursor"])
    assert isinstance(frames[-1], Changed)
    assert frames[-1].conversations[0].inbox[0].id == waiting["inbox"][0]["id"]


async def test_of_two_operators_who_answer_one_item_one_wins_and_the_other_is_told(agcon, model):
    model.script(Reply(quick()), Reply("Done."))
    waiting = agcon("run", "go", status=3)
    answer = c.Answer(item=waiting["inbox"][0]["id"], decision=Decision(action="allow"))

    async with await agcon.connect() as one, await agcon.connect() as other:
        results = await asyncio.gather(one.call(answer), other.call(answer), return_exceptions=True)

    (refusal,) = [result for result in results if isinstance(result, ConflictError)]
    assert "already settled by" in str(refusal)
    agcon("wait", waiting["id"])
    assert effects(agcon) == ["quick"]


async def test_a_request_sent_twice_at_once_is_carried_out_once(agcon, model):
    model.script(Reply("Done."))
    start = c.Start(text="go")

    async with await agcon.connect() as one, await agcon.connect() as other:
        a, b = await asyncio.gather(*(k.call(start, request_id="twice") for k in (one, other)))

    assert a.id == b.id
    assert agcon("wait", a.id)["workspace"]["kind"] == "private"
    assert len(model.requests) == 1


def test_each_piece_of_work_gets_its_callers_environment_which_is_never_stored(
    agcon, model, monkeypatch
):
    agcon.configure(a={"api_key_env": "MY_KEY"})
    model.script(Reply(shell("echo $CLUSTER")), Reply("Done."))
    agcon("host", "stop")
    monkeypatch.setenv("MY_KEY", "key-of-the-first-caller")
    monkeypatch.setenv("CLUSTER", "staging")
    waiting = agcon("run", "go", status=3)

    monkeypatch.delenv("MY_KEY")
    assert "MY_KEY" in agcon.answer(waiting, "allow", status=2)["error"]["message"]
    monkeypatch.setenv("MY_KEY", "key-of-the-second-caller")
    monkeypatch.setenv("CLUSTER", "production")
    agcon.answer(waiting, "allow")

    keys = [headers["Authorization"] for headers in model.headers]
    assert keys == ["Bearer key-of-the-first-caller", "Bearer key-of-the-second-caller"]
    assert model.sent("tool") == ["production\n"]
    for path in filter(lambda path: path.is_file(), agcon.home.data_dir.rglob("*")):
        assert b"key-of-the" not in path.read_bytes(), path


async def test_a_command_that_the_host_cannot_read_gets_an_error_and_the_link_stays(agcon):
    agcon("ls")
    async with unix_connect(str(agcon.home.socket)) as link:
        await link.send(json.dumps({"type": "hello", "operator": "script"}))
        await link.recv()
        huge = {"type": "read_records", "conversation": "x", "after": 10**30}
        for number, command in enumerate([{"type": "dance"}, huge, None]):
            await link.send(json.dumps({"id": number, "command": command}))
            reply = json.loads(await link.recv())
            assert (reply["id"], reply["error"]["code"]) == (number, "usage")

        await link.send("not a frame")
        with pytest.raises(ConnectionClosed, match="not an agcon frame"):
            await link.recv()

    assert agcon("host", "status")["pid"]


async def test_a_message_too_large_to_send_says_what_to_do(agcon):
    async with await agcon.connect() as client:
        with pytest.raises(UsageError, match="Put it in a file"):
            await client.call(c.Start(text="x" * 2**25))
