"""The HTTP client of the remote runtimes, against a socket that says exactly what it is told."""

import asyncio
import contextlib
import ssl
import subprocess
import sys

import pytest
import trustme
from pydantic import ValidationError

from agcon.model.errors import SettingsError
from agcon.runtimes.interface import Failed, Lost
from agcon.runtimes.transport.http import (
    CutError,
    MalformedError,
    RefusalError,
    Server,
    ServerSettings,
    frames,
    outcome_of,
    segment,
)

KEY = "key-0123456789"
EVENTS = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n"


@contextlib.asynccontextmanager
async def saying(reply, tls=None, **keys):
    heard = []

    async def answer(reader, writer):
        heard.append((await reader.readuntil(b"\r\n\r\n")).decode())
        writer.write(reply)
        writer.close()

    async with await asyncio.start_server(answer, "127.0.0.1", 0, ssl=tls) as listener:
        url = f"http{'s' * bool(tls)}://127.0.0.1:{listener.sockets[0].getsockname()[1]}/base"
        settings = ServerSettings(**{"url": url, "api_key_env": "KEY"} | keys)
        yield Server("ops", settings, {"KEY": KEY, "TEAM": "blue-team"}), heard


async def streamed(server, into):
    async with server.stream("GET", "/run") as stream:
        for _ in range(20):  # As a run that is busy recording while the rest arrives.
            await asyncio.sleep(0)
        async for frame in stream:
            into.append(frame)


@pytest.mark.parametrize("step", [1, 2, 1000])
@pytest.mark.parametrize(
    ("kind", "data", "expected"),
    [
        ("text/event-stream", ": hi\r\n\r\ndata: a\r\ndata: é\r\n\r\ndata:c", ["a\né", "c"]),
        ("text/event-stream", "\ufeffdata: a\r\revent: x\n\ndata: b\n\n", ["a", "b"]),
        ("application/x-ndjson", "1\n\n2\u2028\u20283\r\n4", ["1", "2\u2028\u20283", "4"]),
        ("application/json", "[1,\n2]\n", ["[1,\n2]"]),
    ],
)
def test_frames_are_the_same_however_the_bytes_arrive(kind, data, expected, step):
    cutter, data = frames.Frames(kind), data.encode()
    found = [one for at in range(0, len(data), step) for one in cutter.feed(data[at : at + step])]
    assert [*found, *filter(None, [cutter.rest()])] == expected


async def test_a_request_carries_the_key_and_the_headers():
    reply = EVENTS + b'\r\ndata: {"a": 1}\n\ndata: [DONE]\n\n'
    async with saying(reply, headers={"X-Team": "is {TEAM}"}) as (server, heard):
        await streamed(server, seen := [])
    assert seen == [{"a": 1}]
    assert heard[0].startswith("GET /base/run ")
    assert f"Authorization: Bearer {KEY}\r\n" in heard[0]
    assert "X-Team: is blue-team\r\n" in heard[0]


@pytest.mark.parametrize(
    ("status", "body", "words", "harmless"),
    [
        (401, f'{{"detail": "No such key {KEY}"}}', "Check KEY.", True),
        (404, "<html><title>Not here</title>", "Not here. Check the settings of agent ops.", True),
        (500, '{"status": {"message": "It broke"}}', "It broke. The server may have done", False),
        (307, "", "redirects to http://127.0.0.1:1/there", True),
    ],
)
async def test_a_refusal_fails_in_the_servers_words_and_is_not_retried(
    status, body, words, harmless
):
    reply = f"HTTP/1.1 {status} No\r\nLocation: http://127.0.0.1:1/there\r\n\r\n{body}"
    async with saying(reply.encode()) as (server, heard):
        with pytest.raises(RefusalError) as caught:
            await server.json("GET", "/run")
    outcome = outcome_of(caught.value, running=True)
    assert (type(outcome), len(heard), caught.value.harmless) == (Failed, 1, harmless)
    assert words in outcome.message
    assert KEY not in outcome.message


async def test_a_rate_limit_says_when_it_ends():
    async with saying(b"HTTP/1.1 429 No\r\nRetry-After: 90\r\n\r\n") as (server, _):
        with pytest.raises(RefusalError) as caught:
            await server.json("GET")
    outcome = outcome_of(caught.value, running=True)
    assert (outcome.cause, outcome.retry_after) == ("rate_limited", 90)


@pytest.mark.parametrize(
    ("reply", "kind", "arrived"),
    [
        (b"", CutError, []),
        (EVENTS + b"Content-Length: 99\r\n\r\ndata: 1\n\n", CutError, [1]),
        (EVENTS + b"Transfer-Encoding: chunked\r\n\r\n9\r\ndata: 1\n\n\r\n", CutError, [1]),
        (EVENTS + b'\r\ndata: 1\n\ndata: {"a', CutError, [1]),
        (EVENTS + b"\r\ndata: 1\n\ndata: {oops}\n\ndata: 2\n\n", MalformedError, [1]),
        (EVENTS + b"\r\ndata: 1\n\ndata: " + b"9" * 200, MalformedError, [1]),
    ],
)
async def test_a_broken_stream_keeps_what_arrived(monkeypatch, reply, kind, arrived):
    monkeypatch.setattr(frames, "FRAME_BYTES", 100)
    async with saying(reply) as (server, heard):
        with pytest.raises(kind) as caught:
            await streamed(server, seen := [])
    assert (seen, len(heard)) == (arrived, 1)
    assert outcome_of(caught.value, running=True) == Lost(reason=str(caught.value), running=True)


async def test_the_callers_own_error_is_not_taken_for_a_cut():
    async with saying(EVENTS + b"\r\n") as (server, _):
        with pytest.raises(OSError, match="disk"):
            async with server.stream("GET"):
                raise OSError("disk")


async def test_nothing_goes_to_another_origin_or_up_a_path():
    async with saying(b"") as (server, _), saying(b"") as (other, heard):
        with pytest.raises(RefusalError, match="is not on"):
            await server.json("GET", other.address)
    assert not heard
    assert segment("../a b?") == "..%2Fa%20b%3F"
    with pytest.raises(RefusalError):
        segment("..")


async def test_a_certificate_is_checked_against_ca_file(tmp_path):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.cert_pem.write_to_path(certificate := tmp_path / "ca.pem")
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    reply = b"HTTP/1.1 200 OK\r\nContent-Length: 1\r\n\r\n7"

    async with saying(reply, tls, ca_file=str(certificate)) as (server, _):
        assert await server.json("GET") == 7
    async with saying(reply, tls) as (server, heard):
        with pytest.raises(RefusalError, match="certificate"):
            await server.json("GET")
    assert not heard


def far(url, **environment):
    """Its name is reserved for never resolving, and only a proxy on loopback is given it."""
    settings = ServerSettings(url=url, api_key_env="KEY", allow_plaintext=True)
    return Server("ops", settings, {"KEY": KEY} | environment)


@pytest.mark.parametrize("variable", ["http_proxy", "HTTP_PROXY", "all_proxy"])
async def test_the_callers_proxy_carries_the_request(variable):
    async with saying(EVENTS + b"\r\ndata: 1\n\n") as (proxy, heard):
        server = far("http://agents.invalid", **{variable: proxy.address.removesuffix("/base")})
        await streamed(server, found := [])

    assert (found, heard[0].split()[1]) == ([1], "http://agents.invalid/run")


async def test_a_proxy_that_fails_is_named_and_is_shown_no_key():
    async with saying(b"HTTP/1.1 407 Who?\r\n\r\n") as (proxy, heard):
        place = proxy.address.removesuffix("/base").replace("http://", "me:hunter2@")
        for value, words in [
            (place, "through the proxy: HTTP 407"),
            (f"socks5://{place}", "cannot use a socks5 proxy"),
            (f"{place}x", "through the proxy: an address is not valid"),
        ]:
            with pytest.raises(RefusalError, match=words) as refusal:
                await far("https://agents.invalid", https_proxy=value).json("GET", "/run")
            assert (refusal.value.harmless, "hunter2" in str(refusal.value)) == (True, False)

    (tunnel,) = heard
    assert (tunnel.startswith("CONNECT agents.invalid:443"), KEY in tunnel) == (True, False)


async def test_a_server_that_is_down_was_sent_nothing():
    async with saying(b"") as (server, _):
        pass
    with pytest.raises(RefusalError, match="cannot be reached: Connection refused") as caught:
        await server.json("POST", "/run", {})
    assert caught.value.harmless


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"url": "https://me:pw@agents.example"}, "no user or password"),
        ({"url": "https://agents.example/?key=1"}, "no query"),
        ({"url": "http://agents.example", "secret": "KEY"}, "unencrypted"),
        ({"secret": "KEY", "api_key_env": "KEY"}, "only one"),
        ({"headers": {"X-Api-Key": "abc"}}, "secrets.NAME"),
        ({"headers": {"X-A": "a\r\nb"}}, "no header can"),
        ({"url": "http://localhost", "ca_file": "/ca.pem"}, "no effect"),
    ],
)
def test_unsafe_settings_are_refused(keys, words):
    with pytest.raises(ValidationError, match=words):
        ServerSettings(**{"url": "https://agents.example"} | keys)


def test_a_missing_key_or_certificate_is_named(tmp_path):
    url = "https://agents.example"
    with pytest.raises(SettingsError, match="needs KEY"):
        Server("ops", ServerSettings(url=url, api_key_env="KEY"), {})
    with pytest.raises(SettingsError, match="ca_file"):
        Server("ops", ServerSettings(url=url, ca_file=str(tmp_path / "ca.pem")), {})


def test_the_http_library_loads_on_first_use():
    probe = "import sys, agcon.runtimes.transport.http; print('aiohttp' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", probe], text=True) == "False\n"
