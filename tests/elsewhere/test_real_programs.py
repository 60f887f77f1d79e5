"""Codex and pi, run by themselves against a scripted model, and then met by agcon."""

import contextlib
import json
import os
import subprocess

import psutil
import pytest

from agcon_conformance import Response
from tests.elsewhere.histories import Histories
from tests.runtimes.codex import scripting
from tests.runtimes.pi import program as pi
from tests.support.model_server import Gate, Reply, call
from tests.support.waiting import until

pytestmark = [pytest.mark.outside, pytest.mark.shared_host]

WAITS = "echo ran >> effects; until [ -e go ]; do sleep 0.05; done; echo released"


class Program:
    def __init__(self, name, agcon, folder):
        self.files, self._agcon, self._started = Histories(name, folder), agcon, []
        if name == "codex":
            table = scripting.agent(folder, agcon.model, sandbox="danger-full-access")
            self._command = ["codex", "exec", "--skip-git-repo-check", "-s", "danger-full-access"]
            self.reply, self.shell = Response, scripting.shell
        else:
            table = pi.with_own_login(folder, agcon.model)
            self._command = ["pi", "--model", "own/m", "-p"]
            self.reply, self.shell = Reply, lambda command: call("bash", command=command)
        quiet = {"PI_SKIP_VERSION_CHECK": "1", "PI_TELEMETRY": "0"}
        self._environment = os.environ | quiet | table["env"]
        agcon.configure(a=table | {"approval": "auto"})

    def start(self, prompt):
        process = subprocess.Popen(
            [*self._command, prompt],
            env=self._environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
        )
        self._started.append(process)
        return process

    def start_a_slow_call(self):
        self._agcon.model.script(self.reply("Deploying.", self.shell(WAITS)))
        process = self.start("Deploy it")
        until((self._agcon.workspace / "effects").exists)
        self.has_written("effects")
        return process

    def has_written(self, text):
        """Codex writes its history in the background, so it can lag behind what it does."""
        sessions = self.files.home / "sessions"
        until(lambda: any(text.encode() in one.read_bytes() for one in sessions.rglob("*.jsonl")))

    def kill(self, process):
        """Only the program, behind whatever launched it, and not its commands."""
        for child in psutil.Process(process.pid).children():
            with contextlib.suppress(psutil.NoSuchProcess):
                if child.name().startswith(self.files.program):
                    child.kill()
        process.kill()
        process.wait()

    def close(self):
        (self._agcon.workspace / "go").touch()
        for process in self._started:
            process.kill()
            process.wait()


@pytest.fixture(params=["codex", "pi"])
def program(request, agcon, tmp_path):
    program = Program(request.param, agcon, tmp_path)
    yield program
    program.close()


def history_file(program):
    (path,) = (program.files.home / "sessions").rglob("*.jsonl")
    return path


def test_a_running_one_is_followed_to_its_end_and_then_goes_on_in_agcon(agcon, model, program):
    process = program.start_a_slow_call()

    (found,) = agcon("elsewhere")
    assert (found["standing"], found["title"]) == ("live", "Deploy it")
    assert psutil.Process(found["owner"]).name().startswith(program.files.program)
    assert f"pid {found['owner']}" in agcon.error("adopt", found["key"], "--force", status=5)
    assert agcon("follow", found["key"], "--detach")["state"] == "running"

    model.script(program.reply("Deployed."))
    (agcon.workspace / "go").touch()
    printed = agcon.cli("follow", found["key"]).out
    assert "released" in printed
    assert "a: Deployed." in printed
    assert process.wait() == 0
    assert agcon("elsewhere")[0]["standing"] == "finished"

    adopted = agcon("adopt", found["key"])
    model.script(program.reply("All well."))
    after = agcon("send", adopted["id"], "And now?")
    assert (after["answer"], after["usage"]["model_calls"]) == ("All well.", 1)
    assert after["usage"]["input_tokens"] == 1000
    sent = json.dumps(model.requests[-1])
    assert [sent.count(text) for text in ("Deploy it", "Deployed.", "So far")] == [1, 1, 0]


def test_one_killed_in_a_call_is_resumed_without_running_it_again(agcon, model, program):
    program.kill(program.start_a_slow_call())
    written = history_file(program).read_bytes()

    (found,) = agcon("elsewhere")
    adopted = agcon("adopt", found["key"])

    (item,) = adopted["inbox"]
    assert (found["standing"], adopted["state"]) == ("crashed", "pending")
    assert (item["kind"], item["arguments"]) == ("unknown_outcome", {"command": WAITS})
    assert history_file(program).read_bytes() == written
    if program.files.program == "pi":  # Its command outlives it.
        assert agcon("inspect", item["id"])["live_pids"]
        agcon.answer(adopted, "kill", status=3)
        assert agcon("inspect", item["id"])["live_pids"] == []
    model.script(program.reply("Verified."))
    after = agcon.answer(adopted, "done", "--text", "It went out.")
    assert (after["state"], after["answer"]) == ("completed", "Verified.")
    sent = json.dumps(model.requests[-1])
    assert [sent.count(text) for text in ("Deploy it", "It went out.", "So far")] == [1, 1, 0]
    assert (agcon.workspace / "effects").read_text() == "ran\n"
    assert agcon("trace", adopted["id"])


def test_one_killed_in_a_model_call_resumes_past_a_damaged_record(agcon, model, program):
    gate = Gate()
    model.script(program.reply("Looking first.", program.shell("echo 42")), program.reply(gate))
    process = program.start("Count them")
    until(gate.reached.is_set)
    program.has_written("42\\n")
    assert agcon("elsewhere")[0]["standing"] == "live"
    program.kill(process)
    path = history_file(program)
    lines = path.read_text().splitlines(keepends=True)
    path.write_text("".join(f"{one[:60]}\n" if "Looking first." in one else one for one in lines))

    adopted = agcon("adopt", agcon("elsewhere")[0]["key"])
    model.script(program.reply("There are 42."))

    assert (adopted["state"], adopted["inbox"][0]["kind"]) == ("pending", "interrupted")
    assert agcon("resume", adopted["id"])["answer"] == "There are 42."
    sent = json.dumps(model.requests[-1])
    assert ("Count them" in sent, "42\\n" in sent, "So far" in sent) == (True, True, False)


@pytest.mark.parametrize("program", ["pi"], indirect=True)
def test_of_two_pis_in_one_directory_only_a_running_command_proves_an_owner(agcon, model, program):
    model.script(Reply(gate := Gate()))
    program.start("Think")
    until(gate.reached.is_set)
    program.start_a_slow_call()

    standings = {one["title"]: one["standing"] for one in agcon("elsewhere")}

    assert standings == {"Think": "unknown", "Deploy it": "live"}


@pytest.mark.parametrize("program", ["codex"], indirect=True)
def test_threads_that_agcon_made_are_not_offered_for_adoption(agcon, model, program):
    model.script(Response("Theirs."), Response("Ours."), Response("Forked."))
    program.start("Outside").wait()
    agcon("run", "Inside")
    (found,) = agcon("elsewhere")
    adopted = agcon("adopt", found["key"])["id"]

    fork = agcon("send", agcon("fork", adopted)["id"], "Go on")

    assert {one["adopted_as"] for one in agcon("elsewhere")} <= {adopted, fork["id"]}


@pytest.mark.parametrize("program", ["codex"], indirect=True)
def test_a_thread_that_codex_cannot_load_goes_on_from_a_brief(agcon, model, program):
    model.script(Response("There are 42."), Response("Still 42."))
    program.start("Count them").wait()
    path = history_file(program)
    path.write_bytes(path.read_bytes()[50:])
    adopted = agcon("adopt", agcon("elsewhere")[0]["key"])["id"]

    assert agcon("send", adopted, "Again")["answer"] == "Still 42."
    assert "There are 42." in json.dumps(model.requests[-1])
    assert "could not be restored" in agcon.cli("export", adopted).out
