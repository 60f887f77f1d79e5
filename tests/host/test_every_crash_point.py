"""A crash leaves the log cut after some transaction. Every such cut has to be sound."""

import asyncio
import contextlib
import json
import sqlite3

import pytest

from agcon.host.recording.journal import Caller
from agcon.host.service import Service
from agcon.model import events as ev
from agcon.model.conversation import Conversation
from agcon.model.inbox import Decision
from agcon.protocol import commands as c
from agcon.store import log
from tests.host.scenes import quick
from tests.support.model_server import Reply, call


@contextlib.asynccontextmanager
async def host_in_this_process(home):
    service = Service(home)
    await service.journal.open()
    writing = asyncio.create_task(service.journal.write_forever())
    try:
        await service.recover()
        yield service
    finally:
        await service.wind_down()
        writing.cancel()
        await service.journal.close()


def cut_log(home, last):
    with contextlib.closing(sqlite3.connect(home.database)) as db, db:
        db.execute("DELETE FROM events WHERE seq > ?", [last])
        db.execute("DELETE FROM snapshots")
        db.execute("DELETE FROM meta")


@pytest.fixture
def transactions(monkeypatch):
    """The records of each transaction, as they reach the disk."""
    written, append = [], log.append

    def observed(db, batch):
        append(db, batch)
        written.append(batch.records)

    monkeypatch.setattr(log, "append", observed)
    return written


async def work_through_two_handoffs(agcon, model):
    agcon.configure(
        a={"approval": "auto", "handoffs": ["b"]},
        b={"handoffs": ["a", "c"]},
        c={"approval": "auto"},
    )
    model.script(
        Reply("First.", quick()),
        Reply(call("handoff", target="b")),
        Reply(call("delegate", target="c", task="help")),
        Reply("Helped."),
        Reply(call("handoff", target="a")),
        Reply("Done."),
    )
    caller = Caller("someone", {"PATH": "/usr/bin:/bin"})
    async with host_in_this_process(agcon.home) as host:
        start = c.Start(text="go", workspace=str(agcon.workspace))
        wait = c.Wait(conversation=(await host.changes.make(start, caller, None)).id)
        (item,) = (await host.queries.answer(wait, caller)).inbox
        accept = c.Answer(item=item.id, decision=Decision(action="accept"))
        await host.changes.make(accept, caller, None)
        assert (await host.queries.answer(wait, caller)).answer == "Done."
    return wait.conversation, caller


async def test_a_handoffs_result_and_the_switch_are_one_transaction(agcon, model, transactions):
    await work_through_two_handoffs(agcon, model)

    def count(records, wanted):
        return sum(wanted(record.event) for record in records)

    results = [
        count(records, lambda e: isinstance(e, ev.ToolEnded) and "Handed off" in e.result.output)
        for records in transactions
    ]
    switches = [count(records, lambda e: isinstance(e, ev.HandedOff)) for records in transactions]
    assert results == switches
    assert sum(switches) == 2


async def test_whatever_transaction_was_the_last_the_operator_has_a_way_on(
    agcon, model, transactions
):
    conversation, caller = await work_through_two_handoffs(agcon, model)
    cuts = [records[-1].seq for records in transactions]
    states = set()

    for cut in reversed(cuts):
        cut_log(agcon.home, cut)
        async with host_in_this_process(agcon.home) as host:
            summary = await host.queries.answer(c.Show(conversation=conversation), caller)
            live = await host.journal.load(conversation)
            records = await host.journal.reader.run(log.records, conversation)

        states.add((summary.state, *(item.kind for item in summary.inbox)))
        replayed = Conversation.replay(records)
        assert json.loads(replayed.model_dump_json()) == json.loads(live.state.model_dump_json())

    assert states == {
        ("completed",),
        ("waiting", "handoff"),
        ("pending", "interrupted"),
        ("pending", "unknown_outcome"),
    }


def test_a_read_only_call_with_no_result_is_rerun_without_asking(agcon, model):
    (agcon.workspace / "notes").write_text("before")
    model.script(Reply(call("read_file", path="notes")), Reply("Read."), Reply("Read again."))
    conversation = agcon("run", "go")["id"]
    records = map(json.loads, agcon.cli("tail", conversation, "--json").out.splitlines())
    agcon("host", "stop")
    cut_log(agcon.home, next(r["seq"] for r in records if r["event"]["type"] == "tool_started"))
    (agcon.workspace / "notes").write_text("after")

    assert [item["kind"] for item in agcon("inbox")] == ["interrupted"]
    assert agcon("resume", conversation)["answer"] == "Read again."
    assert "after" in model.sent("tool")[0]
