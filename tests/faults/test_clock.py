"""A clock that is set either way. To a process, a machine's sleep looks like a jump ahead."""

import os
import re
import subprocess
import time
from types import SimpleNamespace

import psutil
import pytest

from agcon.host.recording import clock_watch
from agcon.protocol import plain
from agcon.runtimes import processes
from tests.host.scenes import quick
from tests.support.clock import HostClock
from tests.support.model_server import Gate, Reply
from tests.support.rig import CALL_USD
from tests.support.waiting import PATIENCE_SECONDS, until

HOUR, DAY = 3_600, 86_400


@pytest.fixture
def clock(tmp_path, monkeypatch):
    clock = HostClock(tmp_path / "clock", monkeypatch, jumps=True)
    clock.set("2031-03-04 12:00", "UTC")
    return clock


def jump(agcon, clock, seconds):
    """Return once the host has noticed."""
    agcon("ls")
    noticed = agcon.host_log().count("clock was set")
    clock.skip(seconds)
    until(lambda: agcon.host_log().count("clock was set") > noticed)


def test_a_jump_is_no_work_no_stall_and_no_idleness_and_nothing_takes_negative_time(
    agcon, model, clock
):
    keys = {"approval": "auto", "budget": {"working_time": "1h"}, "stall_after_s": HOUR}
    agcon.configure(f"[host]\nidle_exit_s = {HOUR}", a=keys)
    model.script(Reply(ahead := Gate(), quick()), Reply(back := Gate(), "Done."))
    conversation = agcon("run", "go", "--detach")["id"]
    host = agcon.host()

    assert ahead.reached.wait(PATIENCE_SECONDS)
    jump(agcon, clock, 8 * HOUR)
    ahead.set()
    assert back.reached.wait(PATIENCE_SECONDS)
    jump(agcon, clock, -10 * HOUR)
    back.set()

    done = agcon("wait", conversation)
    assert done["answer"] == "Done."
    assert 0 < done["usage"]["working_s"] < 600
    assert not agcon.events(conversation, "item_opened")
    slept, set_back = (note["text"] for note in agcon.events(conversation, "noted"))
    assert slept.startswith("The machine slept for 8h00m, or its clock was set ahead.")
    assert set_back.startswith("The clock was set back by 10h00m.")
    assert not re.search(r"(^|\s)-\d", agcon.cli("trace", conversation).out)
    exported = agcon.cli("export", conversation, "--format", "otlp").out
    times = re.findall(r'"startTimeUnixNano": ?"(\d+)", ?"endTimeUnixNano": ?"(\d+)"', exported)
    assert times
    assert all(int(start) <= int(end) for start, end in times)
    jump(agcon, clock, 2 * HOUR)
    assert agcon.host() == host


def test_a_jump_is_left_out_though_the_work_goes_on_at_once(agcon, model, clock):
    agcon.configure(a={"approval": "auto", "budget": {"working_time": "1h"}})
    model.script(Reply(waking := Gate(), quick()), Reply(ending := Gate(), "Done."))
    conversation = agcon("run", "go", "--detach")["id"]

    for gate in (waking, ending):
        assert gate.reached.wait(PATIENCE_SECONDS)
        clock.skip(8 * HOUR)
        gate.set()

    assert agcon("wait", conversation)["usage"]["working_s"] < 600


def test_a_host_that_is_paused_as_it_reads_the_clocks_sees_no_jump(monkeypatch, caplog):
    watch, paused = clock_watch.ClockWatch(None, list), []

    def shown():
        paused[:] = [HOUR]
        return time.time() + HOUR

    clocks = SimpleNamespace(time=shown, monotonic=lambda: time.monotonic() + sum(paused))
    monkeypatch.setattr(clock_watch, "time", clocks)

    watch.notice()

    assert caplog.messages == []


def test_a_days_cap_holds_after_the_clock_was_wrong_for_a_while(agcon, model, clock):
    agcon.configure(f'[host]\ntime_zone = "UTC"\ndaily_budget.usd = {CALL_USD}', a={})
    model.script(Reply("Done."))
    agcon("run", "spends the day's money")

    jump(agcon, clock, 30 * DAY)
    jump(agcon, clock, -30 * DAY)

    def today():
        return plain.ask(agcon.home, {"type": "list_conversations"}, PATIENCE_SECONDS).result

    until(lambda: float(today()["today_usd"]) == CALL_USD)
    assert agcon("run", "more", status=3)["inbox"][0]["kind"] == "budget"


@pytest.mark.parametrize("seconds", [-HOUR, HOUR])
def test_a_commands_processes_are_found_though_every_start_time_has_moved(monkeypatch, seconds):
    with subprocess.Popen(
        ["sleep", "600"], env={"PATH": os.defpath}, start_new_session=True
    ) as one:
        try:
            command = processes.identify(one.pid, "a marker that it has not")
            booted_at = psutil.boot_time()
            monkeypatch.setattr(psutil._psplatform, "boot_time", lambda: booted_at + seconds)

            assert [process.pid for process in processes.survivors([command])] == [one.pid]
            of_another_boot = command.model_copy(update={"boot": ("another", booted_at)})
            assert processes.survivors([of_another_boot]) == []
        finally:
            one.kill()
