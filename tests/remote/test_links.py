"""Commands against another host, over links that break, fall silent or are not read."""

import contextlib
import subprocess

import pytest
from websockets.exceptions import ConnectionClosed

from agcon.cli import connection
from agcon.cli.target import Target, target
from agcon.host.serving.session import BACKLOG_BYTES
from agcon.model.errors import HostUnreachableError
from agcon.protocol import commands as c
from agcon.protocol.files import CHUNK_BYTES, ReadBytes
from agcon.protocol.frames import Changed, Envelope
from tests.keeping.scenes import exported, saved
from tests.support.hosts import add_host
from tests.support.model_server import Gate, Reply, call, shell
from tests.support.rig import AGCON
from tests.support.waiting import eventually, until


def test_a_remote_run_has_a_private_workspace_and_its_files_are_saved_here(agcon, far):
    far.model.script(Reply(shell("echo made there > out")), Reply("Done."))

    printed = agcon.cli("run", "go", "--host", "far").out
    (item,) = agcon("inbox", "--host", "far")
    done = agcon("answer", item["id"], "allow", "--host", "far")
    agcon("cat", done["id"], "out", "--output", "copy", "--host", "far")

    assert printed.rstrip().endswith("--host far")
    assert (item["host"], done["host"], done["workspace"]["kind"]) == ("far", "far", "private")
    assert [path.read_text() for path in agcon.workspace.iterdir()] == ["made there\n"]
    assert agcon("trace", done["id"], "--host", "far")
    assert "Done." in agcon("export", done["id"], "--format", "md", "--host", "far")["markdown"]
    assert "ops connected" in agcon.cli("host", "logs", "--host", "far").out
    assert not agcon.home.socket.exists()


async def test_children_hits_and_pushes_carry_the_clients_name_for_the_host(agcon, far):
    far.configure(a={"approval": "auto", "handoffs": ["b"]}, b={})
    far.model.script(
        Reply(call("delegate", target="b", task="Look.")), Reply("zebra"), Reply("Ok.")
    )
    pushes = []
    async with await agcon.connect(host="far", on_push=pushes.append) as client:
        await client.call(c.Watch())
        started = await client.call(c.Start(text="go"))
        ended = await client.call(c.Wait(conversation=started.id))
        hits = (await client.call(c.Search(text="zebra"))).hits
        await eventually(lambda: any(isinstance(p, Changed) and p.conversations for p in pushes))

    assert [one.host for one in ended.family()] == ["far", "far"]
    assert {hit.host for hit in hits} == {"far"}
    assert {one.host for push in pushes for one in push.conversations} == {"far"}


def test_tail_and_run_outlast_a_link_that_is_cut_in_mid_stream(agcon, far, relay):
    add_host(agcon, "cut", far.table(through=relay))
    far.model.script(Reply("one ", first := Gate(), "two ", second := Gate(), "three"))
    out, commands = agcon.workspace / "tail", []
    try:
        run = subprocess.Popen([*AGCON, "run", "go", "--host", "cut"], stdout=-1, text=True)
        commands.append(run)
        until(first.reached.is_set)
        conversation = far("ls")[0]["id"]
        with out.open("w") as file:
            tail = [*AGCON, "tail", conversation, "--host", "cut"]
            commands.append(subprocess.Popen(tail, stdout=file, stderr=-1, text=True))
        until(lambda: "one" in out.read_text())

        relay.cut()
        first.set()
        until(lambda: second.reached.is_set() and relay.turned_away)
        relay.restore()
        until(lambda: "two" in out.read_text())
        second.set()

        assert run.communicate()[0].startswith("one two three\n")
        assert "Connected again." in commands[1].communicate()[1]
        assert [command.returncode for command in commands] == [0, 0]
    finally:
        for command in commands:
            command.kill()
    assert out.read_text().replace("\na: ", " ").split() == [
        "you:",
        "go",
        "one",
        "two",
        "three",
        "[completed]",
    ]
    assert len(far.model.requests) == 1


async def test_a_command_with_no_receipt_is_not_sent_again(agcon, far, relay, monkeypatch):
    add_host(agcon, "cut", far.table(through=relay))
    target.set(Target("cut"))
    connect = connection.connect

    async def connect_and_cut(**options):
        client = await connect(**options)
        relay.cut()
        return client

    monkeypatch.setattr(connection, "connect", connect_and_cut)
    with pytest.raises(HostUnreachableError, match="may or may not have been done"):
        await connection.call(c.Delete(conversation="none"), "an id that it does not honour")
    assert relay.turned_away == 0


async def test_each_side_drops_a_link_that_has_fallen_silent(agcon, far, relay):
    async with await agcon.connect(host=far.remote(through=relay, heartbeat_s=0.3)) as client:
        relay.mute()

        await client.lost()

        await eventually(lambda: far("host", "status")["clients"] == 1)


async def test_a_client_that_never_reads_holds_nothing_up_and_is_dropped(agcon, far):
    (far.workspace / "large").write_bytes(bytes(CHUNK_BYTES))
    far.model.script(Reply("a", gate := Gate(), "b"))
    conversation = far("run", "go", "--detach", "--workspace", far.workspace)["id"]
    large = ReadBytes(conversation=conversation, path="large")

    async with await agcon.connect(host=far.remote("viewer", heartbeat_s=300)) as client:
        await client.call(c.Follow(conversation=conversation, files=False))
        link = client._socket
        link.transport.pause_reading()

        async def ask_for(count):
            for _ in range(count):
                await link.send(Envelope(id=0, command=large).model_dump_json())

        await ask_for(16 * 2**20 // CHUNK_BYTES)
        gate.set()
        assert far("wait", conversation)["answer"] == "ab"
        assert far("host", "status")["clients"] >= 2

        with contextlib.suppress(ConnectionClosed):
            await ask_for(BACKLOG_BYTES // CHUNK_BYTES)
        await eventually(lambda: far("host", "status")["clients"] == 1)
        link.transport.abort()


def test_all_hosts_are_listed_together_and_one_that_is_down_is_named(agcon, far, relay):
    agcon.configure(a={})
    add_host(agcon, "down", far.table(through=relay))
    add_host(agcon, "far", far.table())
    relay.cut()
    far.model.script(Reply(shell("true")))
    waiting = far("run", "go", status=3)

    inbox, text = agcon.cli("inbox", "--host", "all", "--json"), agcon.cli("inbox", "--host", "all")

    assert [(item["host"], item["conversation"]) for item in inbox.json] == [("far", waiting["id"])]
    assert (inbox.status, inbox.err.split(".")[0]) == (4, "agcon: down is left out")
    assert text.out.split()[:2] == ["far", waiting["inbox"][0]["id"]]

    far.model.script(Reply("An okapi."))
    there = far("run", "go")["id"]
    agcon("import", saved(agcon, exported(far, there)))
    hits = agcon("search", "OKAPI", "--host", "all", status=4)
    assert [(hit["host"], hit["conversation"]) for hit in hits] == [
        ("local", there),
        ("far", there),
    ]

    spent = agcon("usage", "--host", "all", status=4)
    assert [one["host"] for one in spent] == ["local", "far"]
    assert spent[1] == far("usage") | {"host": "far"}
    rows = agcon.cli("usage", "--host", "all", "--by", "agent", "--format", "csv").out.splitlines()
    # The far host keeps what earlier tests spent on it.
    theirs = far.cli("usage", "--by", "agent", "--format", "csv").out.splitlines()
    assert rows[0] == f"host,{theirs[0]}"
    assert [row for row in rows if row.startswith("far,")] == [f"far,{row}" for row in theirs[1:]]
    assert "far\ta\t" in agcon.cli("usage", "--host", "all", "--by", "agent").out
