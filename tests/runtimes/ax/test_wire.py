"""Frames, settings and the descriptors, with no host."""

import subprocess
import sys

import pytest
from pydantic import ValidationError

from agcon.model.agents import Agent
from agcon.model.errors import SettingsError
from agcon.model.values import ToolResult
from agcon.runtimes.ax import AxRuntime, proto
from agcon.runtimes.ax import translation as t
from agcon.runtimes.ax.settings import AxSettings
from agcon.runtimes.ax.transport import Connection
from agcon.runtimes.ax.wire import Step
from tests.runtimes.ax import codec
from tests.runtimes.ax import messages as m

URL = "http://127.0.0.1:8494"


def streamed(message):
    frame = codec.encode(codec.EXEC_RESPONSE, {"outputs": [message], "seq": 300})
    step = Step.model_validate(Connection.decode("ax.ExecResponse", frame))
    assert step.number == 300
    return t.meaning_of(step.messages[0])


def test_the_descriptors_are_those_of_the_proto_files():
    assert proto.CHECKSUMS.read_text() == proto.checksums(), "Run python -m agcon.runtimes.ax.proto"


@pytest.mark.parametrize(
    ("message", "meaning"),
    [
        (m.say("漢字"), t.Said("漢字")),
        (m.say(""), t.Said("")),
        (m.user("Hi."), t.Prompted("Hi.")),
        (m.think("Hm."), t.Said("Hm.", "reasoning")),
        (m.confirm("c", "Go?"), t.Asked("c", "Go?")),
        (m.approval("c"), t.Answered("c", True)),
        (m.decline("c"), t.Answered("c", False)),
        (m.result("c", out="ok"), t.Returned("c", "bash", ToolResult(outcome="ok", output="ok"))),
        (
            m.result("c", error="x"),
            t.Returned("c", "bash", ToolResult(outcome="error", output="x")),
        ),
        (m.media("image", "TYPE_GIF", b"x"), t.Attached("image/gif", "eA==")),
        (m.media("audio", "TYPE_MP3", b"x"), t.Attached("audio/mpeg", "eA==")),
        (m.media("video", "TYPE_X_FLV", b"x"), t.Attached("video/x-flv", "eA==")),
        (m.media("document", "TYPE_PYTHON", b"x"), t.Attached("text/x-python", "eA==")),
        (m.media("image", 77, b"x"), t.Attached("application/octet-stream", "eA==")),
        *((m.media(kind, 1, "gs://a"), t.Said("Link: gs://a")) for kind in ("image", "audio")),
        *((m.media(kind, 1, "gs://a"), t.Said("Link: gs://a")) for kind in ("video", "document")),
        ({"role": "assistant", "content": {"of_the_future": "x"}}, t.Unknown()),
    ],
)
def test_a_frame_and_a_row_mean_the_same(message, meaning):
    row = Step.model_validate({"seq": 1, "messages": [message]})
    for found in (streamed(message), t.meaning_of(row.messages[0])):
        assert (type(found), found) == (type(meaning), meaning)


def test_arguments_keep_their_shape():
    arguments = {"command": "ls", "n": 3, "more": [1.5, None, True, {"deep": "er"}]}

    call = streamed(m.call("c", **arguments)).call

    assert (call.name, call.title, call.arguments) == ("bash", "ls", arguments)
    assert isinstance(call.arguments["n"], int)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"url": "127.0.0.1:8494"}, "expected an address"),
        ({"url": f"{URL}/ax"}, "gRPC takes no path"),
        ({"generation": "T1"}, "'conversations' or 'tasks'"),
        ({"atespace": "etl"}, 'atespace needs generation = "tasks"'),
        ({"generation": "tasks", "harness": "x"}, 'harness needs generation = "conversations"'),
        ({"headers": {"X-Bin": "a"}}, "of its own in gRPC"),
        ({"event_log": "eventlog/log.sqlite"}, "full path"),
        ({"harness_config": {"x": float("inf")}}, "inf is not a number that JSON"),
    ],
)
def test_a_setting_that_cannot_hold_is_refused(keys, words):
    with pytest.raises(ValidationError, match=words):
        AxSettings.model_validate({"url": URL} | keys)


@pytest.mark.parametrize(
    ("url", "target"),
    [("https://ax.example/", "ax.example:443"), ("http://[::1]:8494", "[::1]:8494")],
)
def test_a_url_becomes_a_target(url, target):
    assert AxSettings(url=url).target == f"dns:///{target}"


def test_without_the_extra_the_problem_names_the_fix(monkeypatch):
    monkeypatch.setitem(sys.modules, "grpc", None)

    with pytest.raises(SettingsError, match=r"pip install 'agcon\[ax\]'"):
        AxRuntime().check(Agent(id="ax", runtime="ax", name="AX", settings={"url": URL}), {})


FORKS = """
import asyncio, os, subprocess, sys
from agcon.model.agents import Agent
from agcon.runtimes.ax import AxRuntime

async def main():
    runtime, called, held = AxRuntime(), asyncio.Event(), []
    mute = await asyncio.start_server(lambda *ends: (held.append(ends), called.set()), "127.0.0.1")
    url = f"http://127.0.0.1:{mute.sockets[0].getsockname()[1]}"
    agent = Agent(id="ax", runtime="ax", name="AX", settings={"url": url, "generation": "tasks"})
    runtime.check(agent, {})
    assert "grpc" not in sys.modules
    call = asyncio.create_task(runtime.tasks(agent, {}, 1))
    await called.wait()
    subprocess.run('echo "[$GRPC_ENABLE_FORK_SUPPORT]"', shell=True, preexec_fn=os.getpid)

asyncio.run(main())
"""


def test_grpc_loads_on_first_use_and_leaves_a_fork_in_mid_call_alone():
    ran = subprocess.run([sys.executable, "-c", FORKS], capture_output=True, text=True, timeout=60)

    assert (ran.returncode, ran.stdout, ran.stderr) == (0, "[]\n", "")
