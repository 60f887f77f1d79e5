"""A real host's followers, wherever they join and however often they drop out."""

import contextlib
import sqlite3

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agcon.host.serving.session import CATCH_UP_RECORDS
from agcon.model.conversation import Conversation
from agcon.model.timeline import Timeline
from agcon.protocol import commands as c
from agcon.store import snapshots
from tests.host.test_clients import appended, stored
from tests.runtimes.acp.scripting import Fake, end, say, start
from tests.support.fuzzing import examples
from tests.support.model_server import Gate, Reply, call
from tests.support.waiting import eventually

pytestmark = pytest.mark.shared_host


async def logged(client, conversation):
    return list((await client.call(c.ReadRecords(conversation=conversation, limit=5_000))).records)


@pytest.fixture
def long_conversation(agcon, tmp_path):
    """Of more than one page of catching up, and with another's records among its own."""
    fake = Fake(tmp_path / "fake")
    fake.turns(
        [step for n in range(200) for step in (start(f"c{n}", "ls"), end(f"c{n}"))],
        [say("Between.")],
        [say("More.")],
    )
    agcon.configure(a=fake.agent())
    conversation = agcon("run", "go")["id"]
    agcon("run", "between")
    return agcon("send", conversation, "more")["id"]


@examples(15)
@given(data=st.data())
async def test_any_cursor_catches_up_exactly(agcon, long_conversation, data):
    frames = []
    async with await agcon.connect(on_push=frames.append) as client:
        records = await logged(client, long_conversation)
        assert len(records) > CATCH_UP_RECORDS + 2
        edges = st.sampled_from([0, -CATCH_UP_RECORDS - 2, -CATCH_UP_RECORDS - 1, -2, -1])
        near = records[data.draw(edges | st.integers(0, len(records) - 1))]
        after = near.seq + data.draw(st.integers(-1, 1))

        reached = await client.call(c.Follow(conversation=long_conversation, after=after))

    assert stored(frames) == [record for record in records if record.seq > after]
    assert reached.seq == records[-1].seq


@examples(6)
@given(st.lists(st.sampled_from(["stays", "drops", "is away"]), min_size=5, max_size=5))
async def test_live_folding_equals_a_replay_and_the_hosts_own_snapshot(agcon, model, moves):
    """At each gate the follower stays, reconnects, or misses all that comes up to the next."""
    a, b, d, e, f = gates = [Gate() for _ in moves]
    agcon.configure(a={"approval": "auto"})
    reading = call("read_file", path="absent")
    model.script(Reply(a, "one ", b, "two ", "é", d, reading), Reply("three ", e, "four", f, "."))
    frames = []

    async with await agcon.connect() as operator, contextlib.AsyncExitStack() as link:
        conversation = (await operator.call(c.Start(text="go"))).id

        async def follow_again():
            await link.aclose()
            after = max((record.seq for record in stored(frames)), default=0)
            follower = await link.enter_async_context(await agcon.connect(on_push=frames.append))
            await follower.call(c.Follow(conversation=conversation, after=after, files=False))

        await follow_again()
        for gate, move in zip(gates, moves, strict=True):
            await eventually(gate.reached.is_set)
            if move != "stays":
                await (follow_again() if move == "drops" else link.aclose())
            gate.set()
        await operator.call(c.Wait(conversation=conversation))
        if "is away" in moves:
            await follow_again()
        records = await logged(operator, conversation)
        await eventually(lambda: len(stored(frames)) >= len(records))

    view = Timeline.replay(record for frame in appended(frames) for record in frame.records)
    with contextlib.closing(sqlite3.connect(agcon.home.database)) as db:
        snapshot = snapshots.family_of(db, conversation)[conversation]
    assert stored(frames) == records
    assert view.entries == Timeline.replay(records).entries
    assert [one.text for one in view.entries if one.kind == "text"] == ["one two é", "three four."]
    assert snapshot.model_dump() == Conversation.replay(records).model_dump()
