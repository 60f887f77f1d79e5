"""A real ssh client and a real sshd, with a banner and a shell that prints."""

import asyncio
import subprocess

import psutil
import pytest

from agcon.model.errors import HostRefusedError
from agcon.model.hosts import Remote
from agcon.protocol import commands as c
from tests.support.hosts import FarRig, Relay, Sshd, add_host
from tests.support.model_server import Reply, shell
from tests.support.rig import children_of

pytestmark = pytest.mark.outside


@pytest.fixture(scope="module")
def sshd(tmp_path_factory):
    server = Sshd(tmp_path_factory.mktemp("sshd"))
    yield server
    server.close()


def our_ssh_clients(sshd):
    return children_of(
        psutil.Process(),
        lambda child: child.name() == "ssh" and str(sshd.folder) in " ".join(child.cmdline()),
    )


def test_ssh_starts_the_far_host_and_opens_no_port(agcon, sshd, tmp_path):
    far = FarRig(tmp_path / "it's far")
    add_host(agcon, "box", sshd.table(far))
    try:
        assert "on box is not running" in agcon.error("host", "status", "--host", "box", status=4)

        assert agcon("ls", "--host", "box") == []

        assert far.host().net_connections("inet") == []
        assert not agcon.home.socket.exists()
        assert our_ssh_clients(sshd) == []
    finally:
        far.close()


async def test_work_goes_on_when_ssh_is_cut_and_has_none_of_our_environment(
    agcon, far, sshd, monkeypatch
):
    monkeypatch.setenv("CLUSTER", "ours")
    far.configure(a={"approval": "auto"})
    far.model.script(Reply(shell("echo $CLUSTER")), Reply("Done."))
    with Relay(sshd.port) as relay:
        box = Remote(name="box", **sshd.table(far, through=relay))
        async with await agcon.connect(host=box) as client:
            started = await client.call(c.Start(text="go"))
            relay.cut()
            assert "box went away" in str(await client.lost())
        relay.restore()

        async with await agcon.connect(host=box) as client:
            ended = await client.call(c.Wait(conversation=started.id))

    assert (ended.host, ended.answer, ended.workspace.kind) == ("box", "Done.", "private")
    assert far.model.sent("tool") == ["theirs\n"]
    assert our_ssh_clients(sshd) == []


async def test_what_only_a_person_can_mend_is_refused_in_sshs_words_with_the_fix(agcon, far, sshd):
    subprocess.run(["ssh-keygen", "-qted25519", "-N", "", "-f", sshd.folder / "other"], check=True)
    cases = {
        "Host key verification failed. Check its key": {"options": ["-oHostKeyAlias=unknown"]},
        r"Permission denied \(publickey\).*ssh-add": {"key": "other"},
        "cannot run no-agcon.*No such file.*full path": {"command": ["no-agcon"]},
    }

    async def refused(words, keys):
        with pytest.raises(HostRefusedError, match=words):
            await agcon.connect(host=Remote(name="box", **sshd.table(far, **keys)))

    await asyncio.gather(*(refused(*case) for case in cases.items()))
