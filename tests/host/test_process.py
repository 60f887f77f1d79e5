"""The host as a process: one for each home, private, and gone when it is not needed."""

import asyncio
import contextlib
import json
import os
import signal
import socket
import sqlite3
import stat
import subprocess

import psutil
import pytest

from agcon.home import Home
from agcon.protocol.client import Client
from tests.host.scenes import effects, quick, release, slow, started
from tests.support.model_server import Reply
from tests.support.rig import AGCON, is_alive
from tests.support.waiting import PATIENCE_SECONDS, until


async def test_clients_that_start_at_once_share_one_host(agcon):
    clients = await asyncio.gather(*(Client.connect(agcon.home) for _ in range(6)))

    assert {client.welcome.pid for client in clients} == {agcon.host().pid}
    assert agcon.host_log().count("Listening") == 1
    await asyncio.gather(*(client.close() for client in clients))


def test_the_host_is_detached_and_its_files_are_the_owners_alone(agcon):
    agcon("ls")

    host, home = agcon.host(), agcon.home
    assert host.ppid() != os.getpid()
    assert os.getsid(host.pid) != os.getsid(0)
    assert host.cwd() == "/"
    for path in (home.socket, home.socket.parent, home.database, home.host_log, home.lock):
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0, path


def test_a_socket_folder_that_others_can_enter_is_refused(agcon):
    agcon.home.socket.parent.chmod(0o755)
    try:
        assert "mode 700" in agcon.error("ls", status=4)
    finally:
        agcon.home.socket.parent.chmod(0o700)


def test_a_dead_hosts_socket_and_lock_are_no_obstacle(agcon):
    with socket.socket(socket.AF_UNIX) as stale:
        stale.bind(str(agcon.home.socket))
    agcon.home.lock.write_text(str(os.getpid()))

    assert "not running" in agcon.error("host", "status", status=4)
    assert agcon("host", "stop") == {"stopped": False, "pid": None}
    assert agcon("ls") == []


def test_a_home_too_deep_for_a_socket_path_still_has_a_private_one(tmp_path):
    deep, other = (Home.under(tmp_path / ("d" * 120) / name) for name in "ab")

    assert len(str(deep.socket)) < 100
    assert deep.socket != other.socket


def test_a_home_that_cannot_be_made_is_one_line(agcon, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("AGCON_HOME", str(tmp_path / "file" / "home"))

    assert "Set AGCON_HOME" in agcon.error("ls", status=4)


def test_the_host_outlasts_work_and_watchers_and_then_exits_with_its_worker(agcon, model):
    agcon.configure("[host]\nidle_exit_s = 0.2", a={"approval": "auto", "stall_after_s": 1.5})
    model.script(Reply(slow()), Reply("Done."))
    conversation = agcon("run", "go", "--detach")["id"]
    started(agcon)
    host = agcon.host()
    family = [host, *host.children()]

    def stalled_with_no_client():
        with contextlib.closing(sqlite3.connect(agcon.home.database)) as db:
            return db.execute(
                'SELECT 1 FROM events WHERE record LIKE \'%"tool":"shell"%\''
            ).fetchone()

    until(stalled_with_no_client)
    assert is_alive(host)
    release(agcon)

    until(lambda: not any(map(is_alive, family)))
    assert not agcon.home.socket.exists()
    assert agcon("show", conversation)["answer"] == "Done."


def test_a_draining_host_finishes_its_work_and_takes_no_more(agcon, model):
    agcon.configure(a={"approval": "auto"})
    model.script(Reply(slow()), Reply("Done."))
    conversation = agcon("run", "go", "--detach")["id"]
    started(agcon)
    host = agcon.host()

    with subprocess.Popen([*AGCON, "host", "stop", "--drain", "--json"], stdout=-1) as stopping:
        try:
            until(lambda: agcon("host", "status")["draining"])
            assert "is stopping" in agcon.error("run", "more", status=5)
        finally:
            release(agcon)
        assert json.loads(stopping.stdout.read()) == {"stopped": True, "pid": host.pid}

    assert agcon("show", conversation)["answer"] == "Done."


def test_serve_runs_in_the_foreground_alone_until_it_is_told_to_end(agcon):
    with subprocess.Popen([*AGCON, "host", "serve"], stderr=subprocess.PIPE, text=True) as served:
        try:
            assert "Listening" in served.stderr.readline()
            assert agcon.host() == psutil.Process(served.pid)
            rival = subprocess.run([*AGCON, "host", "serve"], capture_output=True, text=True)
        finally:
            served.send_signal(signal.SIGTERM)
        assert served.wait(PATIENCE_SECONDS) == 0

    assert rival.returncode == 5
    assert rival.stderr.startswith("agcon: A host already serves")
    assert "Stopping" in agcon("host", "logs")["lines"][-1]


def test_a_command_whose_start_cannot_be_written_does_not_run(agcon, model):
    agcon.expects_traceback = True
    model.script(Reply(quick()), Reply("Done."))
    waiting = agcon("run", "go", status=3)
    host = agcon.host()
    with contextlib.closing(sqlite3.connect(agcon.home.database)) as db:
        db.execute(
            "CREATE TRIGGER full BEFORE INSERT ON events WHEN new.type = 'tool_started'"
            " BEGIN SELECT raise(ABORT, 'the disk is full'); END"
        )

        pending = agcon.answer(waiting, "allow", status=3)

        db.execute("DROP TRIGGER full")
    assert (pending["state"], effects(agcon)) == ("pending", [])
    assert agcon.host() != host
    assert "the disk is full" in agcon.host_log()
    assert (agcon("resume", waiting["id"])["answer"], effects(agcon)) == ("Done.", ["quick"])


@pytest.mark.parametrize("fault", ["newer", "garbage"])
def test_a_log_that_cannot_be_used_is_named_and_left_untouched(agcon, fault):
    path = agcon.home.database
    if fault == "garbage":
        path.write_bytes(b"not a database" * 100)
    else:
        with contextlib.closing(sqlite3.connect(path)) as db:
            db.execute("PRAGMA user_version = 99")
    before = path.read_bytes()

    result = agcon.cli("ls")

    assert (result.status, result.err.count("\n")) == (4, 1)
    assert str(path) in result.err
    assert ("format 99" in result.err) == (fault == "newer")
    assert path.read_bytes() == before
