"""Who gets in over TCP, and what those who do not are told."""

import contextlib
import json
import socket
import ssl
from unittest import mock

import psutil
import pytest
from websockets.asyncio.client import connect
from websockets.asyncio.server import serve
from websockets.exceptions import InvalidMessage, InvalidStatus

from agcon.host.serving.listener import MOST_STRANGERS, STRANGER_BYTES
from agcon.model.errors import HostRefusedError, HostUnreachableError
from agcon.model.hosts import Remote
from agcon.protocol import commands as c
from agcon.protocol import frames
from tests.support.hosts import add_host
from tests.support.model_server import Reply, shell
from tests.support.waiting import until


def trust(far):
    return ssl.create_default_context(cafile=far.ca_file)


def script_of_ones_own(far, token="ops", **options):
    headers = {"Authorization": f"Bearer {far.token_file(token).read_text()}"} if token else {}
    url = far.table()["url"]
    return connect(url, ssl=trust(far), additional_headers=headers, open_timeout=60, **options)


def test_an_address_takes_the_token_from_the_environment_and_ignores_proxies(
    agcon, far, relay, monkeypatch
):
    url = f"wss://127.0.0.1:{far.port}/behind/a/path"
    relay.cut()
    for name in ("https_proxy", "wss_proxy", "all_proxy"):
        monkeypatch.setenv(name, f"http://127.0.0.1:{relay.port}")
    assert "AGCON_TOKEN holds none" in agcon.error("ls", "--host", url, status=4)

    monkeypatch.setenv("AGCON_TOKEN", "not-the-token")
    assert "certificate" in agcon.error("ls", "--host", url, status=4)

    monkeypatch.setenv("SSL_CERT_FILE", str(far.ca_file))
    message = agcon.error("ls", "--host", url, status=4)
    assert "does not accept the token in AGCON_TOKEN" in message
    assert "not-the-token" not in message + far.host_log()

    monkeypatch.setenv("AGCON_TOKEN", token := far.token_file("ops").read_text())
    assert agcon("host", "status", "--host", url)["pid"] == far.host().pid
    assert token not in far.host_log()
    assert relay.turned_away == 0


def test_a_renewed_certificate_is_served_and_one_for_another_name_is_refused(agcon, far):
    far.certify("elsewhere.example")
    try:
        until(lambda: "mismatch" in agcon.cli("ls", "--host", "far").err)
    finally:
        far.certify("127.0.0.1")
        until(lambda: agcon.cli("ls", "--host", "far").status == 0)


async def test_plain_text_to_a_tls_port_names_the_other_scheme(agcon, far):
    plain = far.remote(url=f"ws://127.0.0.1:{far.port}", ca_file=None)

    with pytest.raises(HostUnreachableError, match="use wss://"):
        await agcon.connect(host=plain)


@pytest.mark.parametrize(
    ("options", "status"), [({"token": None}, 401), ({"origin": "https://page.example"}, 403)]
)
async def test_no_token_and_web_pages_are_turned_away(far, options, status):
    with pytest.raises(InvalidStatus, match=str(status)):
        await script_of_ones_own(far, **options)


async def test_the_name_and_environment_that_a_client_claims_count_for_nothing(far):
    far.configure(a={"approval": "auto"})
    far.model.script(Reply(shell("echo $CLUSTER")), Reply("Done."))
    async with script_of_ones_own(far) as link:
        await link.send(json.dumps({"operator": "boss", "environment": {"CLUSTER": "ours"}}))
        await link.recv()
        await link.send(json.dumps({"id": 1, "command": {"type": "start", "text": "go"}}))
        conversation = json.loads(await link.recv())["result"]["id"]

    far("wait", conversation)
    lines = far.cli("export", conversation, "--format", "jsonl").out.splitlines()
    assert {json.loads(line).get("by") for line in lines} - {None} == {"ops"}
    assert far.model.sent("tool") == ["theirs\n"]


def test_an_agent_inherits_no_token_and_one_that_it_prints_is_masked(agcon, far):
    far.configure(a={"approval": "auto"})
    add_host(far, "next", {"url": "wss://127.0.0.1:1", "token_env": "NEXT_HOP"})
    far.model.script(Reply(shell(f"echo [$NEXT_HOP]; cat {far.token_file('ops')}")), Reply("Ok."))

    agcon("run", "go", "--host", "far")

    assert far.model.sent("tool") == ["[]\n[secret:token ops]"]


async def test_a_token_works_once_added_and_revoking_it_ends_only_its_connections(agcon, far):
    far.add_token("leaver")
    async with (
        await agcon.connect(host=far.remote("leaver")) as leaver,
        await agcon.connect(host="far") as stayer,
    ):
        far("host", "token", "revoke", "leaver")

        assert "revoked" in str(await leaver.lost())
        assert await stayer.call(c.Status())
    with pytest.raises(HostRefusedError, match="does not accept the token"):
        await agcon.connect(host=far.remote("leaver"))


def test_nobody_gets_in_while_the_token_file_is_broken_and_doctor_says_why(agcon, far):
    good = far.home.tokens.read_text()
    far.home.tokens.write_text(f"half written\n{good}")
    try:
        assert "HTTP 503" in agcon.error("ls", "--host", "far", status=4)
        (failed,) = [check for check in far("doctor", status=1) if not check["ok"]]
        assert "tokens, line 1" in failed["detail"]
    finally:
        far.home.tokens.write_text(good)
    agcon("ls", "--host", "far")


def has_ended(link):
    with contextlib.suppress(OSError):
        return not link.recv(1)
    return True


def test_idle_connections_make_room_for_an_operator(agcon, far):
    with contextlib.ExitStack() as held:
        idle = [
            held.enter_context(socket.create_connection(("127.0.0.1", far.port)))
            for _ in range(MOST_STRANGERS)
        ]

        agcon("ls", "--host", "far")

        assert has_ended(idle[0])


async def test_a_long_request_gets_no_answer_even_with_a_token(far):
    padding = {f"X-{n}": "x" * 4_096 for n in range(STRANGER_BYTES // 4_096)}
    attempt = script_of_ones_own(far)
    attempt.additional_headers |= padding

    with pytest.raises((InvalidMessage, ConnectionError)):
        await attempt


@pytest.mark.parametrize(
    ("oldest", "newest", "outcome"),
    [
        (1, 3, None),
        (2, 3, "speaks protocol 1, and this client 2 to 3. Upgrade agcon there"),
        (-1, 0, "speaks protocol 1, and this client -1 to 0. Upgrade agcon here"),
    ],
)
async def test_versions_meet_in_a_range_or_say_who_is_behind(agcon, far, oldest, newest, outcome):
    with (
        mock.patch.multiple(frames, OLDEST_PROTOCOL=oldest, PROTOCOL=newest),
        pytest.raises(HostRefusedError, match=outcome) if outcome else contextlib.nullcontext(),
    ):
        async with await agcon.connect(host="far") as client:
            assert client.welcome.protocol == 1


@pytest.mark.parametrize(
    ("behaviour", "words"),
    [("redirects", "HTTP 302"), ("chats", "does not speak"), ("hangs", "within 0.1 s")],
)
async def test_a_server_that_is_no_host_is_named_as_such(agcon, monkeypatch, behaviour, words):
    monkeypatch.setenv("AGCON_TOKEN", "x")

    def redirect(link, _):
        (response := link.respond(302, "")).headers["Location"] = "/elsewhere"
        return response if behaviour == "redirects" else None

    async def handle(link):
        if behaviour == "chats":
            await link.send("Hello there")
        await link.wait_closed()

    async with serve(handle, "127.0.0.1", 0, process_request=redirect) as server:
        url = f"ws://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        remote = Remote(name="x", url=url, connect_timeout_s=0.1 if behaviour == "hangs" else 60)
        with pytest.raises(HostUnreachableError, match=words):
            await agcon.connect(host=remote)


def test_the_settings_alone_open_a_port_and_keep_the_host_from_idling_out(agcon, far, monkeypatch):
    (token_file := agcon.workspace / "token").write_text("short\n")
    token_file.chmod(0o600)
    listen = f'[host]\nidle_exit_s = 0.01\nlisten = "127.0.0.1:0"\ntoken_file = "{token_file}"'
    agcon.configure(listen, a={})
    add_host(agcon, "far", far.table())
    add_host(agcon, "lost", far.table(token_file="/no/such/file"))

    checks = agcon("doctor", status=1)

    assert [one["check"] for one in checks if not one["ok"]] == ["host lost"]
    assert any(one["warning"] and "short enough to guess" in one["detail"] for one in checks)
    assert any(one["check"] == "host far" and "may operate" in one["detail"] for one in checks)
    status = agcon("host", "status")
    with pytest.raises(psutil.TimeoutExpired):
        agcon.host().wait(1.1)  # Two of its looks at whether it is needed.
    monkeypatch.setenv("AGCON_TOKEN", "short")
    assert agcon("host", "stop", "--host", status["listening"]) == {
        "stopped": True,
        "pid": status["pid"],
    }
