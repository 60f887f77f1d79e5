"""What only a real host and worker can show."""

import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from tests.runtimes.builtin.bench import told
from tests.runtimes.builtin.wires import WIRES
from tests.runtimes.builtin.wires.wire import KEY, Thought
from tests.support.model_server import Gate, Reply, shell
from tests.support.rig import is_alive
from tests.support.waiting import until

pytestmark = pytest.mark.shared_host


def test_each_caller_uses_its_own_key_and_the_worker_holds_none(agcon, model, monkeypatch):
    agcon.configure(a={"api_key_env": "MY_KEY"})
    for key in ("first-key", "second-key"):
        monkeypatch.setenv("MY_KEY", key)
        model.script(Reply("Hello."))
        agcon("run", "go")

    assert [h["Authorization"] for h in model.headers] == ["Bearer first-key", "Bearer second-key"]
    worker = agcon.worker()
    assert "MY_KEY" not in worker.environ()


def test_a_command_does_not_inherit_another_agents_key(agcon, model, monkeypatch):
    agcon.configure(a={"approval": "auto"}, b={"api_key_env": "ITS_KEY"})
    monkeypatch.setenv("ITS_KEY", "secret")
    model.script(Reply(shell("echo ${ITS_KEY-unset}")), Reply("Done."))

    agcon("run", "go")

    assert model.sent("tool") == ["unset\n"]


def test_a_handoff_carries_the_history_to_another_provider(agcon, model, monkeypatch):
    source, target = WIRES["openai"], WIRES["anthropic"]
    for wire in (source, target):
        monkeypatch.setenv(wire.key_variable, KEY)
    agcon.configure(
        a={"model": source.model, "approval": "auto", "handoffs": ["b"]},
        b={"model": target.model, "base_url": model.origin},
    )
    model.script(source.reply(Thought("hm"), shell("echo found")), source.reply("Found."))
    model.script(target.reply("Taking over."))

    done = agcon("handoff", agcon("run", "go")["id"], "b")

    assert (done["agent"], done["answer"]) == ("b", "Taking over.")
    assert target.results(model.requests[-1]) == ["found\n"]
    assert (done["usage"]["input_tokens"], done["usage"]["cached_tokens"]) == (3000, 1200)


def test_a_fork_starts_from_the_baseline_that_it_inherited(agcon, model, monkeypatch):
    model.script(Reply("One."), Reply("Two."), Reply("Three."))
    monkeypatch.setenv("TZ", "AAA0")
    original = agcon("run", "go")["id"]
    fork = agcon("fork", original)["id"]
    monkeypatch.setenv("TZ", "BBB0")
    agcon("send", original, "on")

    assert "time zone (changed): BBB" in agcon("world", fork)["changes"]
    agcon("send", fork, "on")

    assert told(model) == told(model, 1)
    assert told(model)[1] == ["time zone (changed): BBB (UTC+0000)"]
    assert not agcon("world", fork)["changes"]


def test_stop_ends_a_command_and_its_children(agcon, model):
    agcon.configure(a={"approval": "auto"})
    model.script(Reply(shell("(sleep 600 & echo $! > pids); echo $$ >> pids; sleep 600")))
    started, pids = agcon("run", "go", "--detach"), agcon.workspace / "pids"
    until(lambda: pids.exists() and pids.read_text().count("\n") == 2)
    family = [psutil.Process(int(pid)) for pid in pids.read_text().split()]

    agcon.cli("stop", started["id"])

    assert not any(map(is_alive, family))
    model.script(Reply("Hello."))
    assert agcon("send", started["id"], "hi")["answer"] == "Hello."


def test_stop_closes_a_stream_that_hangs(agcon, model):
    model.script(Reply("So far", gate := Gate()))
    started = agcon("run", "go", "--detach")
    until(gate.reached.is_set)
    worker = agcon.worker()

    agcon.cli("stop", started["id"])

    until(lambda: not [c for c in worker.net_connections("tcp") if c.status == "ESTABLISHED"])
    assert agcon("show", started["id"])["usage"]["unmetered_calls"] == 1


def test_a_commands_output_is_still_saved_after_its_worker_dies(agcon, model):
    agcon.configure(a={"approval": "auto"})
    model.script(Reply(shell("touch began; until [ -e go ]; do sleep 0.02; done; echo late")))
    started = agcon("run", "go", "--detach")
    until((agcon.workspace / "began").exists)

    agcon.kill_worker()
    lost = agcon.until(started["id"], lambda summary: summary["state"] == "pending")
    (agcon.workspace / "go").touch()

    assert [item["kind"] for item in lost["inbox"]] == ["unknown_outcome"]
    saved = Path(agcon.events(started["id"], "tool_started")[0]["output_file"])
    until(lambda: saved.read_text() == "late\n")


def test_a_worker_imports_only_the_sdk_in_use():
    program = (
        "import sys; from agcon.runtimes.builtin import engine, settings\n"
        "engine.model_for(settings.Endpoint('ollama', 'm', 'http://127.0.0.1:1'))\n"
        "print(*sorted({'openai', 'anthropic', 'google.genai'} & sys.modules.keys()))"
    )

    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "openai\n"
