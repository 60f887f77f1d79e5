"""While the log cannot be written nothing runs, everyone is told, and nothing is lost."""

import asyncio
from types import SimpleNamespace
from unittest import mock

import pytest

from agcon.host.recording import outage
from agcon.host.work import silence
from agcon.store.trouble import MendableError
from tests.faults.obstacles import locked, no_room_for
from tests.host.scenes import effects, only_item, quick, release, slow, started
from tests.runtimes.acp.scripting import Fake, ask, say
from tests.settings.hooks import Chat, notify
from tests.support.console import console
from tests.support.model_server import Gate, Reply
from tests.support.rig import is_alive
from tests.support.waiting import PATIENCE_SECONDS, until

pytestmark = pytest.mark.shared_host


def problem(agcon):
    return agcon("host", "status")["store_problem"]


def test_a_tool_waits_for_room_and_so_does_the_result_of_one_that_was_running(agcon, model):
    agcon.configure(a={"approval": "auto"})
    model.script(Reply(slow()), Reply(gate := Gate(), quick()), Reply("Done."), Reply("Done."))
    running = agcon("run", "is running", "--detach")["id"]
    command, host = started(agcon), agcon.host()
    about_to = agcon("run", "is about to run", "--detach")["id"]
    assert gate.reached.wait(PATIENCE_SECONDS)

    with no_room_for(host):
        gate.set()
        release(agcon)
        until(lambda: problem(agcon) and not is_alive(command))

        told = agcon.error("wait", running, status=4)
        assert told.startswith(f"Cannot use the log {agcon.home.database}")
        assert told.endswith(f"ends the commands of: {running}, {about_to}.")
        assert "takes no change but a stop" in agcon.error("run", "more", status=4)
        assert "Add --force" in agcon.error("host", "stop", "--drain", status=5)
        assert (effects(agcon), len(model.requests)) == (["slow"], 2)

    until(lambda: not problem(agcon))
    assert [agcon("wait", one)["answer"] for one in (running, about_to)] == ["Done."] * 2
    assert (effects(agcon), agcon.host()) == (["slow", "quick"], host)
    assert "finished" in agcon.events(running, "tool_ended")[0]["result"]["output"]
    assert "more" not in [one["title"] for one in agcon("ls")]
    for one in (running, about_to):
        waits = [note["left_out_s"] for note in agcon.events(one, "noted")]
        span = next(span for span in agcon("trace", one) if span["kind"] == "execution")
        at_most = span["end"] - span["start"] - sum(waits)
        assert waits
        assert agcon("show", one)["usage"]["working_s"] < at_most + 1


async def test_a_wait_for_the_log_is_no_stall_and_the_count_begins_anew_after_it(monkeypatch):
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
    for module in (outage, silence):
        monkeypatch.setattr(module, "time", clock)
    monkeypatch.setattr(outage, "RETRY_SECONDS", 0)
    monkeypatch.setattr(silence.items, "stalled", mock.Mock())
    live, binding, trouble = mock.Mock(), mock.Mock(), outage.Outage()
    live.state.items, live.journal.outage, binding.agent.stall_after_s = {}, trouble, 300
    trouble.allow(lambda _: None)
    watch = silence.Silence(live, binding, mock.Mock())

    def stalls_by(moment):
        clock.now = moment
        watch.close()
        watch._check()
        return live.commit.call_count

    async def write():
        if not trouble.problem:
            raise MendableError("The disk is full.")
        assert stalls_by(1_000) == 0
        clock.now = 1_200

    await trouble.outlast(write)

    assert [stalls_by(1_499), stalls_by(1_500)] == [0, 1]
    watch.close()


def test_another_runtime_hears_of_an_approval_only_once_a_lock_is_gone(agcon, tmp_path):
    fake = Fake(tmp_path / "fake")
    agcon.configure(a=fake.agent())
    fake.turns([ask("c", "deploy"), say("Done.")])
    waiting = agcon("run", "go", status=3)

    with locked(agcon.home.database):
        told = agcon.answer(waiting, "allow", status=4)["error"]
        assert fake.choices() == []

    assert "another program has locked it" in told["message"]
    assert (told["code"], told["message"].endswith("do not ask again.")) == ("held", True)
    until(lambda: not problem(agcon))
    assert (agcon("wait", waiting["id"])["answer"], fake.choices()) == ("Done.", ["yes"])


async def test_the_console_and_the_hooks_say_so_and_a_command_can_still_be_stopped(agcon, model):
    chat = Chat()
    agcon.configure(notify(webhook=chat.url, always=True), a={"approval": "auto"})
    model.script(Reply(slow()))
    conversation = agcon("run", "fills the disk", "--detach")["id"]
    command = started(agcon)

    async with console(agcon) as operator:
        await operator.sees("fills the disk")
        with no_room_for(agcon.host()):
            assert "do not ask again" in agcon.error("stop", conversation, status=4)
            until(lambda: not is_alive(command))
            await operator.sees("Stale for", "Cannot use the log")
            until(lambda: "Cannot use the log" in str(chat.posts))
        await operator.no_longer_sees("Stale for")

    chat.close()
    assert agcon.until(conversation, lambda one: one["state"] != "running")["state"] == "cancelled"


async def test_the_console_gets_what_it_asked_for_meanwhile_and_gives_no_message_back(agcon, model):
    agcon.configure(a={})
    model.script(Reply("An earlier answer."), Reply("Heard once."))
    earlier = agcon("run", "is opened meanwhile")["id"]

    async with console(agcon, agent="a") as operator:
        desk = operator.app.fleet.desk
        await operator.sees("Message a")
        blank = desk.blank
        with no_room_for(agcon.host()):
            operator.send("meets the fault")
            await operator.sees("Stale for", "Cannot use the log")
            desk.open(earlier)
            # It is refused only after the console's requests have been.
            planned = await asyncio.to_thread(agcon, "prune", "--older-than", "1d", status=4)

        await operator.sees("An earlier answer.")
        await operator.until(lambda: blank.became)
        desk.open(blank.became)
        await operator.sees("Heard once.")

    assert planned["error"]["code"] == "host_unreachable"
    assert [one["title"] for one in agcon("ls")].count("meets the fault") == 1


def test_a_host_that_is_stopped_meanwhile_leaves_the_tool_unrun_and_the_item_open(agcon, model):
    agcon.expects_traceback = True
    model.script(Reply(quick()), Reply("Done."))
    waiting = agcon("run", "go", status=3)

    with no_room_for(agcon.host()):
        agcon.answer(waiting, "allow", status=4)
        assert agcon("host", "stop", "--force")["stopped"]

    again = agcon("show", waiting["id"])
    assert (only_item(again, "approval"), effects(agcon)) == (waiting["inbox"][0], [])
    assert (agcon.answer(again, "allow")["answer"], effects(agcon)) == ("Done.", ["quick"])
