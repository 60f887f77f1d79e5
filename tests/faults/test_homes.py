"""Homes that are read-only, very deep, tidied away, or wanted by many at once."""

import subprocess
import sys
from pathlib import Path

import pytest

from agcon.home import DATA_PATH_BYTES, Home
from tests.host.scenes import quick, release, slow, started
from tests.support.model_server import Reply
from tests.support.rig import AGCON, Rig, is_alive
from tests.support.waiting import until

BOUND = [sys.executable, "-I", "-S", Path(__file__).with_name("bound.py")]


@pytest.mark.parametrize("name", ["", "log.sqlite"])
def test_what_is_read_only_is_named_and_works_once_it_is_not(agcon, name):
    agcon.home.database.touch()
    (path := agcon.home.data_dir / name).chmod(0o500)
    try:
        done = subprocess.run([*BOUND, *AGCON, "ls"], capture_output=True, text=True)
    finally:
        path.chmod(0o700)

    assert (done.returncode, done.stderr.count("\n")) == (4, 1)
    assert str(path) in done.stderr
    assert "it is read-only. Make it and its folder writable, or set AGCON_HOME" in done.stderr
    assert agcon("ls") == []


def deep(folder, length):
    folder = folder.resolve() / ("é and a space " * 10)
    return folder / ("d" * (length - len(bytes(folder)) - 103)) / ("e" * 101)


def test_everything_works_in_the_deepest_home_that_is_taken(tmp_path, model, monkeypatch):
    home = Home.under(deep(tmp_path, DATA_PATH_BYTES))
    monkeypatch.setenv("AGCON_HOME", str(home.data_dir))
    agcon = Rig(tmp_path, model, home)
    agcon.configure(a={"approval": "auto"})
    model.script(Reply(quick()), Reply("The needle."))
    try:
        done = agcon("run", "go", "--workspace", agcon.workspace)
        assert "+quick" in agcon.cli("diff", done["id"]).out
        assert "needle" in agcon.cli("search", "needle").out
    finally:
        agcon.close()
    assert len(bytes(home.data_dir)) == DATA_PATH_BYTES


def test_a_deeper_one_is_refused_before_anything_is_made(agcon, tmp_path, monkeypatch):
    monkeypatch.setenv("AGCON_HOME", str(folder := deep(tmp_path, DATA_PATH_BYTES + 1)))

    assert "Set AGCON_HOME to a shorter one" in agcon.error("ls", status=4)
    assert not folder.parent.exists()


@pytest.mark.parametrize("named", ["~nobody-at-all/home", "relative"])
def test_a_home_that_leads_nowhere_is_one_line(agcon, monkeypatch, named):
    monkeypatch.setenv("AGCON_HOME", named)
    agcon.workspace.rmdir()

    assert f"AGCON_HOME is {named}, which leads nowhere" in agcon.error("ls", status=2)


def test_a_socket_that_is_tidied_away_comes_back_and_a_removed_home_ends_its_host(agcon, model):
    agcon.configure(a={"approval": "auto"})
    model.script(Reply(slow()), Reply("Done."))
    conversation = agcon("run", "go", "--detach")["id"]
    started(agcon)
    host = agcon.host()

    agcon.home.socket.unlink()
    release(agcon)

    assert (agcon("wait", conversation)["answer"], agcon.host()) == ("Done.", host)
    agcon.home.data_dir.rename(agcon.home.data_dir.with_name("removed"))
    until(lambda: not is_alive(host))


def test_ten_commands_that_start_at_once_share_one_host(agcon):
    commands = [subprocess.Popen([*AGCON, "ls", "--json"], stdout=-1, stderr=-1) for _ in range(10)]

    assert {(*one.communicate(), one.returncode) for one in commands} == {(b"[]\n", b"", 0)}
    assert agcon.host_log().count("Listening") == 1
