"""A command may start a host while the service is down, and the service gets its place back."""

import contextlib
import subprocess

from tests.host.scenes import release, slow, started
from tests.support.model_server import Reply
from tests.support.rig import AGCON


@contextlib.contextmanager
def service():
    with subprocess.Popen([*AGCON, "host", "serve"], stderr=subprocess.PIPE, text=True) as served:
        try:
            yield served, served.stderr.readline()
        finally:
            served.kill()


def test_a_stand_in_says_what_it_is_finishes_its_work_and_makes_way(agcon, model):
    agcon.configure(a={"approval": "auto"})
    model.script(Reply(slow()), Reply("Done."))
    with service():
        assert "service:" not in agcon.cli("host", "status").out
    conversation = agcon("run", "go", "--detach")["id"]
    started(agcon)
    assert "service: A command started this host while" in agcon.cli("host", "status").out

    with service() as (refused, words):
        assert f"(pid {agcon.host().pid}). A command started it" in words
        assert refused.wait() == 5

    release(agcon)
    assert agcon("wait", conversation)["answer"] == "Done."
    with service() as (served, _):
        assert agcon.host().pid == served.pid
        assert "service:" not in agcon.cli("host", "status").out
        agcon("host", "stop")

    agcon("ls")
    with service() as (refused, words):
        assert "`agcon host stop --drain` ends it" in words
        assert refused.wait() == 5
