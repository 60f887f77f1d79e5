"""Programs that do not start, sign-in, and the environment."""

import subprocess
import sys

import pytest

from agcon.runtimes.transport.pool import IDLE_RESTORABLE
from tests.runtimes.acp.scripting import error, say
from tests.runtimes.record import notes
from tests.support.rig import is_alive
from tests.support.waiting import until

pytestmark = pytest.mark.shared_host

WITH_LOGIN = {
    "result": {
        "protocolVersion": 1,
        "authMethods": [{"id": "key", "name": "Key", "description": "Set MY_KEY"}],
    }
}
SIGNED_OUT = error(-32000, "Authentication required")


def test_listing_the_runtime_imports_no_sdk_and_no_framework():
    heavy = "{'acp', 'pydantic_ai', 'httpx', 'textual'}"
    code = f"import sys, agcon.runtimes.acp; print({heavy} & sys.modules.keys())"

    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@pytest.mark.parametrize(
    ("command", "words"),
    [
        (["no-such-agent"], "'no-such-agent', which is not on PATH"),
        (["no-such-agent acp"], "each word as an item"),
        (["/no/such/agent"], "not an executable file"),
        (["./agent"], "as a full path"),
        ([], "must not be empty"),
    ],
)
def test_a_bad_command_is_one_line_and_starts_nothing(agcon, command, words):
    agcon.configure(a={"runtime": "acp", "command": command})

    result = agcon.cli("run", "go")

    assert (result.status, result.err.count("\n")) == (2, 1)
    assert words in result.err
    assert "agents.a.command" in result.err


def test_a_script_whose_interpreter_is_missing_says_so(agcon, tmp_path):
    program = tmp_path / "agent"
    program.write_text("#!/no/such/node\n")
    program.chmod(0o755)
    agcon.configure(a={"runtime": "acp", "command": [str(program)]})

    assert "interpreter on its first line is missing" in agcon("run", "go", status=1)["error"]


def test_a_crash_at_start_gives_its_cause_and_keeps_the_message(agcon, fake):
    crash = "Error: Cannot find module 'x'\n    at load (node:internal/error:1)\n\nNode.js v20"
    fake.on("initialize", [{"stderr": crash}, {"exit": 7}])
    fake.turns([say("Up.")])

    failed = agcon("run", "go", status=1)

    assert failed["error"].endswith("exited with status 7: Error: Cannot find module 'x'")
    assert agcon("resume", failed["id"])["answer"] == "Up."
    assert fake.prompts() == ["go"]


def test_another_version_of_the_protocol_is_refused(agcon, fake):
    fake.on("initialize", [{"result": {"protocolVersion": 9}}])

    assert "speaks version 9 of ACP" in agcon("run", "go", status=1)["error"]
    assert not fake.received("session/new")


def test_signing_in_is_explained_and_then_done_by_the_chosen_method(agcon, fake):
    fake.on("initialize", *[[WITH_LOGIN]] * 3)
    fake.on("session/new", [SIGNED_OUT], [SIGNED_OUT])
    fake.turns([say("In.")])

    failed = agcon("run", "go", status=1)
    assert failed["error"].startswith("a is not signed in")
    assert failed["error"].endswith("key (Set MY_KEY)")
    assert not fake.received("authenticate")

    agcon.configure(a=fake.agent(auth_method="keys"))
    assert "Did you mean 'key'?" in agcon("resume", failed["id"], status=1)["error"]

    agcon.configure(a=fake.agent(auth_method="key"))
    assert agcon("resume", failed["id"])["answer"] == "In."
    assert fake.received("authenticate")[0]["params"] == {"methodId": "key"}


def test_the_latest_callers_environment_counts_and_settings_outrank_it(agcon, fake, monkeypatch):
    fake.turns(*[[say("Ok.")]] * 3)
    monkeypatch.setenv("VARIABLE", "first")
    conversation = agcon("run", "one")["id"]
    monkeypatch.setenv("VARIABLE", "second")
    agcon("send", conversation, "two")
    agcon.configure(a=fake.agent(env={"VARIABLE": "own"}))
    agcon("send", conversation, "three")

    prompts = fake.received("session/prompt")
    assert [frame["variable"] for frame in prompts] == ["first", "second", "own"]
    assert len({frame["params"]["sessionId"] for frame in prompts}) == 1


def test_an_agent_that_would_lose_its_session_keeps_its_environment(agcon, fake, monkeypatch):
    fake.on("initialize", [WITH_LOGIN])
    fake.turns(*[[say("Ok.")]] * 2)
    conversation = agcon("run", "one")["id"]
    monkeypatch.setenv("VARIABLE", "new")

    done = agcon("send", conversation, "two")

    assert len(fake.received("initialize")) == 1
    assert "environment has changed" in notes(agcon, done)[0]


def test_idle_processes_are_bounded_and_an_ended_one_comes_back(agcon, fake):
    fake.turns(*[[say("Ok.")]] * (IDLE_RESTORABLE + 2))
    oldest = agcon("run", "first")
    process = fake.process()

    for _ in range(IDLE_RESTORABLE):
        agcon("run", "another")

    until(lambda: not is_alive(process))
    assert not notes(agcon, agcon("send", oldest["id"], "back"))
    assert len(fake.received("session/load")) == 1
