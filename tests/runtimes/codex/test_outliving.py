"""A real Codex server outlives the host, and a spawned Codex does not."""

import tempfile

import psutil
import pytest

from agcon.runtimes.codex.connection import Connection
from agcon.runtimes.codex.threads import join
from agcon_conformance import Response
from tests.host.scenes import spoken
from tests.runtimes.codex.scripting import by_thread, patch, question, results, shell, spawn
from tests.runtimes.codex.server import TOKEN_VARIABLE, Server
from tests.runtimes.record import heard
from tests.support.model_server import Gate
from tests.support.rig import children_of, is_alive
from tests.support.waiting import eventually, until

pytestmark = [pytest.mark.outside, pytest.mark.shared_host]


@pytest.fixture
def server(tmp_path, model, monkeypatch):
    running = Server(tmp_path, model)
    monkeypatch.setenv(TOKEN_VARIABLE, running.token)
    yield running
    running.kill()


def test_an_approval_is_asked_again_after_the_host_was_killed(agcon, server, model):
    agcon.configure(c=server.agent())
    model.script(Response("Adding.", patch("*** Add File: n.txt", "+hi")), Response("Added."))
    before = agcon("run", "Add it.", status=3)

    agcon.kill_host()

    after = agcon.until(before["id"], lambda now: now["inbox"])
    (old,), (new,) = before["inbox"], after["inbox"]
    assert (new["kind"], new["call"], new["diff"]) == ("approval", old["call"], old["diff"])
    assert new["id"] != old["id"]
    done = agcon.answer(after, "allow")
    assert (agcon.workspace / "n.txt").read_text() == "hi\n"
    assert [e["text"] for e in agcon.events(done["id"], "text_started")] == ["Adding.", "Added."]
    assert (done["usage"]["model_calls"], done["usage"]["unmetered_calls"]) == (2, 0)


def test_a_turn_that_ended_while_the_host_was_dead_is_fetched(agcon, server, model, tmp_path):
    agcon.configure(c=server.agent(approval="auto"))
    first, second = (shell(f"echo {name} >> lines") for name in ("one", "two"))
    model.script(Response(first), Response(gate := Gate(), second), Response("Both ran."))
    running = agcon("run", "Run both.", "--detach")["id"]
    until(lambda: gate.reached.is_set() and results(agcon, running))

    agcon.kill_host()
    gate.set()
    (rollout,) = tmp_path.glob("codex/sessions/**/*.jsonl")
    until(lambda: '"task_complete"' in rollout.read_text())

    done = agcon("wait", running)
    assert (done["answer"], len(model.requests)) == ("Both ran.", 3)
    assert [result["outcome"] for result in results(agcon, running)] == ["ok", "ok"]
    assert (agcon.workspace / "lines").read_text() == "one\ntwo\n"
    assert (done["usage"]["model_calls"], done["usage"]["input_tokens"]) == (3, 3000)


def test_a_sub_agent_that_outlasts_its_parents_turn_is_joined_again(agcon, server, model):
    agcon.configure(c=server.agent())
    child = [Response(shell("touch counted")), Response("Three lines.")]
    by_thread(model, [spawn("Count the lines"), Response("It is at work.")], child)
    running = agcon("run", "Have it counted.", status=3)["id"]
    until(lambda: agcon.events(running, "text_started"))

    agcon.kill_host()

    done = agcon.answer(agcon.until(running, lambda now: now["inbox"]), "allow")
    assert (done["answer"], len(model.requests)) == ("It is at work.", 4)
    assert [result["outcome"] for result in results(agcon, running)] == ["ok", "ok"]


async def test_an_approval_that_another_client_gives_leaves_the_inbox(agcon, server, model):
    class Approver:
        def notified(self, method, params):
            pass

        async def requested(self, method, params):
            return {"decision": "accept"}

    agcon.configure(c=server.agent())
    model.script(Response(shell("until [ -e go ]; do sleep 0.05; done")))
    model.script(Response(question("Again?", "yes", "no")), Response("It ran."))
    running = agcon("run", "Wait.", status=3)["id"]
    other = Connection()
    await other.reach(server.url, server.token)
    await other.greet("other")
    other.listen(Approver())

    await join(other, agcon.events(running, "checkpointed")[-1]["data"]["thread"])

    await eventually(lambda: not agcon("show", running)["inbox"])
    await other.close()
    (agcon.workspace / "go").touch()
    asked = agcon("wait", running, status=3)
    assert agcon.answer(asked, "reply", "--text", "no")["answer"] == "It ran."
    assert [result["outcome"] for result in results(agcon, running)] == ["ok", "ok"]
    assert agcon.events(running, "world_shown")


def test_with_the_server_out_of_reach_the_turn_is_unknown_until_forced(agcon, server, model):
    agcon.configure(c=server.agent(approval="auto"))
    model.script(Response("Half", Gate()), Response("Whole."))
    running = agcon("run", "Think.", "--detach")["id"]
    spoken(agcon, running)

    agcon.kill_host()
    server.kill()

    assert agcon("show", running)["state"] == "unknown"
    server.start()
    assert "--force" in agcon.error("resume", running, status=5)
    assert agcon("resume", running, "--force")["answer"] == "Whole."
    assert heard(model, "Think.") == 1


def test_a_server_on_a_unix_socket_keeps_a_background_command_between_turns(agcon, model, tmp_path):
    serve = "until [ -e ping ]; do sleep 0.05; done; touch pong"
    ask = "touch ping; until [ -e pong ]; do sleep 0.05; done"
    model.script(Response(shell(serve, yield_time_ms=250)), Response("Started."))
    model.script(Response(shell(ask)), Response("It answers."))
    (there := tmp_path / "there").mkdir()
    with tempfile.TemporaryDirectory() as short:  # A socket's path holds about 100 bytes.
        server = Server(tmp_path, model, path=f"{short}/s")
        try:
            agcon.configure(c=server.agent(approval="auto", cwd=str(there)))
            first = agcon("run", "Start it.")
            assert agcon("send", first["id"], "Try it.")["answer"] == "It answers."
        finally:
            server.kill()

    assert (there / "pong").exists()


def test_a_wrong_token_is_refused_and_the_message_is_kept(agcon, server, model, monkeypatch):
    agcon.configure(c=server.agent())
    model.script(Response("Hello."))
    monkeypatch.setenv(TOKEN_VARIABLE, "not-the-token")

    failed = agcon("run", "Are you there?", status=1)

    assert "HTTP 401" in failed["error"]
    monkeypatch.setenv(TOKEN_VARIABLE, server.token)
    assert agcon("resume", failed["id"])["answer"] == "Hello."
    assert heard(model, "Are you there?") == 1


def test_a_command_that_outlives_a_spawned_codex_can_be_ended(agcon, codex, model):
    codex(sandbox="danger-full-access")
    endless = "sleep 600 & echo $! > pid.new; mv pid.new pid; wait"
    model.script(Response(shell(f"trap '' HUP; {endless}")))
    running = agcon("run", "Wait.", "--detach")["id"]
    until(lambda: (agcon.workspace / "pid").exists() and agcon.events(running, "tool_started"))
    command = psutil.Process(int((agcon.workspace / "pid").read_text()))

    (process,) = children_of(agcon.host(), lambda one: "app-server" in one.cmdline())
    process.kill()

    (item,) = agcon("wait", running, status=3)["inbox"]
    assert (item["kind"], is_alive(command)) == ("unknown_outcome", True)
    assert command.pid in agcon("inspect", item["id"])["live_pids"]
    agcon.cli("answer", item["id"], "kill")
    assert not is_alive(command)
