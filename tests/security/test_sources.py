import asyncio
import os
import re

import psutil
import pytest

from agcon.model.agents import Agent
from agcon.model.errors import SettingsError
from agcon.model.secrets import SecretSource
from agcon.runtimes.secrets import keyring, known
from tests.support.rig import is_alive
from tests.support.waiting import eventually

AGENT = Agent(id="a", runtime="builtin", name="A", secrets=("T",))


async def fetched(ring=None, **source):
    defined = {"T": SecretSource(**source), "UNUSED": SecretSource(env="ABSENT")}
    return await (ring or keyring.Keyring()).fetch(AGENT, defined, dict(os.environ))


@pytest.mark.parametrize(
    ("content", "keys", "value"),
    [
        ("hunter-22\n", {}, "hunter-22"),
        ("\ufeff hunter-22 \r\nlogin: ops\r\n", {}, "hunter-22"),
        ("hunter-22\rlogin: ops", {}, "hunter-22"),
        ("-----BEGIN X\nabc\n", {"multiline": True}, "-----BEGIN X\nabc\n"),
        ('{"data": {"k": "hunter-22", "o": "other-one"}}', {"field": "data.k"}, "hunter-22"),
        ('{"tls.key": "hunter-22"}', {"field": "tls.key"}, "hunter-22"),
        ('{"f": [{"v": "hunter-22"}]}', {"field": "f.0.v"}, "hunter-22"),
        ("OK=other-one\r\nexport K='hun # ter' # why\r\n", {"field": "K"}, "hun # ter"),
        ("#K=old-value\nK = hun#ter=2 # why\n", {"field": "K"}, "hun#ter=2"),
        ("other-one\ntoken: hunter-22\n", {"field": "token"}, "hunter-22"),
    ],
)
async def test_one_value_is_taken_and_the_rest_is_discarded(tmp_path, content, keys, value):
    (tmp_path / "user" / "t").write_bytes(content.encode())

    assert await fetched(file="~/t", **keys) == {"T": value}
    assert await fetched(command=["cat", str(tmp_path / "user" / "t")], **keys) == {"T": value}
    assert known.mask().names == {value.strip(): "T"}


@pytest.mark.parametrize(
    ("content", "keys", "words"),
    [
        (b"", {}, "empty value"),
        (b"\nhunter-22", {}, "empty value"),
        (b"hunt", {}, "too few to mask"),
        ("hunter-22".encode("utf-16"), {}, "UTF-8"),
        ("hunter-22".encode("utf-16-le"), {}, "UTF-8"),
        (b"-----BEGIN X\nhunter\n", {}, "multiline = true"),
        (b'{"k": "hunter-22"}', {}, "name a field"),
        (b'{"k": {"v": "hunter-22"}}', {"field": "k"}, "no text in a field 'k'"),
        (b"A=hunter-22\nB=hunter-33\n", {}, "name a field"),
        (b'{"k": "hunter-22",}', {"field": "k"}, "not valid JSON"),
        (b'K="hunter-22\nmore"', {"field": "K"}, "never closes"),
        pytest.param(b"hunter" * 2**18, {}, "over 1 MB", id="huge"),
    ],
)
async def test_an_unusable_file_is_refused_without_being_quoted(tmp_path, content, keys, words):
    (tmp_path / "user" / "t").write_bytes(content)

    with pytest.raises(SettingsError, match=f"Agent a needs the secret T, but .*{words}") as error:
        await fetched(file="~/t", **keys)

    assert "hunt" not in str(error.value)


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ({"env": "NOWHERE"}, "NOWHERE is not set"),
        ({"file": "~/none"}, "No such file"),
        ({"file": "~/pipe"}, "not a regular file"),
        ({"command": ["no-such-vault"]}, "not on PATH"),
        ({"command": ["sh", "-c", "echo hunter-22; echo hunter-22 >&2; exit 4"]}, "status 4"),
        ({"command": ["yes", "hunter-22"]}, "over 1 MB"),
    ],
)
async def test_a_source_that_fails_is_named(tmp_path, source, words):
    os.mkfifo(tmp_path / "user" / "pipe")

    with pytest.raises(SettingsError, match=re.escape(words)) as error:
        await fetched(**source)

    assert "hunter" not in str(error.value)


async def test_a_command_that_hangs_is_ended_at_its_limit_or_with_the_run(tmp_path):
    with pytest.raises(SettingsError, match="gave nothing in"):
        await fetched(command=["sleep", "600"], timeout_s=0.1)
    pid = tmp_path / "pid"
    waiting = asyncio.create_task(
        fetched(command=["sh", "-c", f"sleep 600 & echo $! >{pid}; wait"])
    )
    child = psutil.Process(int(await eventually(lambda: pid.exists() and pid.read_text())))

    waiting.cancel()

    await asyncio.wait([waiting])
    await eventually(lambda: not is_alive(child))


async def test_a_command_runs_once_for_many_runs_and_again_once_its_value_is_old(
    tmp_path, monkeypatch
):
    ring, count = keyring.Keyring(), tmp_path / "count"
    command = ["sh", "-c", f"echo >>{count}; echo token-$(wc -l <{count} | tr -d ' ')"]

    together = await asyncio.gather(*(fetched(ring, command=command) for _ in range(3)))
    monkeypatch.setattr(keyring, "KEPT_SECONDS", 0)

    assert together == [{"T": "token-1"}] * 3
    assert await fetched(ring, command=command) == {"T": "token-2"}
    assert known.mask().text("token-1 token-2") == "[secret:T] [secret:T]"
