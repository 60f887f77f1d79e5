"""What a waiting command makes of a host that is stopped under it."""

import asyncio
import subprocess

import pytest

from agcon.cli import connection
from agcon.cli.target import Target, target
from agcon.model.errors import HostUnreachableError
from agcon.model.hosts import LOCAL
from agcon.protocol import commands as c
from tests.support.hosts import add_host
from tests.support.rig import AGCON
from tests.support.waiting import eventually


async def test_a_service_that_is_restarted_is_waited_for_and_not_replaced(agcon, monkeypatch):
    monkeypatch.setattr(connection, "OUTAGE_SECONDS", 120)
    target.set(Target(LOCAL))
    served, met = [], []

    def serve():
        served.append(subprocess.Popen([*AGCON, "host", "serve"], stderr=subprocess.DEVNULL))

    async def wait(client):
        met.append(client.welcome.pid)
        if len(met) == 1:
            served[0].terminate()
            raise await client.lost()

    try:
        serve()
        await eventually(lambda: "Listening" in agcon.host_log())
        waiting = asyncio.create_task(connection.reconnecting(wait))
        await eventually(lambda: served[0].poll() is not None)
        serve()
        await waiting

        assert met == [process.pid for process in served]
    finally:
        for process in served:
            process.kill()
            process.wait()


@pytest.mark.parametrize(
    ("command", "is_in_doubt"), [(c.Stop(conversation="none"), True), (c.Status(), False)]
)
async def test_giving_up_on_a_change_says_that_it_may_have_been_made(
    agcon, far, relay, monkeypatch, command, is_in_doubt
):
    add_host(agcon, "cut", far.table(through=relay))
    target.set(Target("cut"))
    connect = connection.connect

    async def connect_and_cut(**options):
        client = await connect(**options)
        relay.cut()
        return client

    monkeypatch.setattr(connection, "connect", connect_and_cut)
    monkeypatch.setattr(connection, "OUTAGE_SECONDS", 0)
    with pytest.raises(HostUnreachableError) as raised:
        await connection.call(command, "request")

    assert ("may or may not have been done" in str(raised.value)) == is_in_doubt
    assert relay.turned_away
