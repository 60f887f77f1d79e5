"""What scripts rely on: JSON shapes, exit statuses, request ids, and leaving work to run."""

import json
import os
import pty
import signal
import subprocess

import psutil
import pytest

from tests.support.model_server import Gate, Refusal, Reply, shell
from tests.support.rig import AGCON, CALL_USD
from tests.support.waiting import PATIENCE_SECONDS, until

pytestmark = pytest.mark.shared_host


def spawn(*arguments, **options):
    """As a terminal starts it. A test runner in the background may have ctrl+c ignored."""
    return subprocess.Popen(
        [*AGCON, *arguments],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        **options,
    )


def test_the_summary_has_the_documented_shape(agcon, model):
    model.script(Reply(shell("true")))

    summary = agcon("run", "go", status=3)

    head = {"host": "local", "agent": "a", "state": "waiting", "answer": None, "error": None}
    usage = {"model_calls": 1, "unmetered_calls": 0, "input_tokens": 1000, "cached_tokens": 400}
    item = {"conversation": summary["id"], "kind": "approval", "title": "shell true"}
    assert summary.items() >= head.items()
    assert summary["usage"].items() >= (usage | {"output_tokens": 20, "cost_usd": CALL_USD}).items()
    assert summary["inbox"][0].items() >= item.items()
    assert isinstance(summary["execution"], str)
    assert agcon("inbox") == summary["inbox"]
    for shown in (agcon("show", summary["id"]), agcon("ls")[0]):
        assert shown == summary


def test_text_output_gives_the_answer_first_and_the_command_that_settles_an_item(agcon, model):
    model.script(Reply(shell("true")), Reply("All good."))

    waiting = agcon.cli("run", "go")
    *command, actions = waiting.out.splitlines()[-1].split()
    done = agcon.cli(*command[1:], "allow")

    assert (waiting.status, actions) == (3, "allow|always|deny|edit")
    assert (done.status, done.out.splitlines()[0], done.err) == (0, "All good.", "")


@pytest.mark.parametrize(
    ("step", "state", "status"),
    [
        (Reply("Done."), "completed", 0),
        (Refusal(401, "No."), "failed", 1),
        (Reply(shell("true")), "waiting", 3),
    ],
)
def test_detach_and_show_exit_with_0_and_wait_tells_how_it_ended(agcon, model, step, state, status):
    model.script(step)

    detached = agcon("run", "go", "--detach")

    assert detached["state"] == "running"
    assert agcon("wait", detached["id"], status=status)["state"] == state
    assert agcon("show", detached["id"])["state"] == state


def test_a_refused_resume_says_why_even_when_detached(agcon, model):
    model.script(Reply(shell("true")))

    result = agcon.cli("resume", agcon("run", "go", status=3)["id"], "--detach")

    assert result.status == 3
    assert "a decision is still open" in result.err


def test_a_timeout_leaves_the_work_running_and_says_where_it_is(agcon, model):
    model.script(Reply(gate := Gate(), "Done."))

    late = agcon("run", "go", "--timeout", 0.05, status=124)

    assert (late["error"]["code"], late["state"]) == ("timeout", "running")
    assert f"agcon wait {late['id']}" in agcon.cli("wait", late["id"], "--timeout", 0).err
    assert agcon.cli("tail", late["id"], "--timeout", 0.05).status == 124
    gate.set()
    assert agcon("wait", late["id"], "--timeout", PATIENCE_SECONDS)["answer"] == "Done."


def test_ctrl_c_only_detaches(agcon, model):
    model.script(Reply(gate := Gate(), "Done."))
    command = spawn("run", "go", "--json")
    until(lambda: gate.reached.is_set() and agcon("host", "status")["clients"] == 2)
    until(lambda: psutil.Process(command.pid).status() == psutil.STATUS_SLEEPING)

    command.send_signal(signal.SIGINT)
    out, err = command.communicate(timeout=PATIENCE_SECONDS)

    assert (command.returncode, err, json.loads(out)["error"]["code"]) == (130, "", "detached")
    gate.set()
    assert agcon("wait", json.loads(out)["id"])["answer"] == "Done."


def test_a_waiting_command_outlives_the_host_and_a_terminal_is_asked_before_resuming_all(
    agcon, model
):
    model.script(Reply(gate := Gate()), Reply("Done."))
    waiting = spawn("run", "go", "--json")
    until(gate.reached.is_set)
    agcon.kill_host()
    out, _ = waiting.communicate(timeout=PATIENCE_SECONDS)
    assert (waiting.returncode, json.loads(out)["state"]) == (3, "pending")

    for typed, status in ((None, 130), (b"n\n", 1), (b"y\n", 0)):
        keyboard, terminal = pty.openpty()
        asking = spawn("resume", "--all", stdin=terminal)
        assert json.loads(out)["id"] in asking.stderr.readline()
        os.write(keyboard, typed) if typed else asking.send_signal(signal.SIGINT)
        asking.communicate(timeout=PATIENCE_SECONDS)
        os.close(keyboard), os.close(terminal)

        assert (asking.returncode, len(model.requests)) == (status, 1 if status else 2)


def test_a_request_id_makes_every_retry_harmless_even_after_a_restart(agcon, model):
    model.script(Reply(shell("echo x >> effects")), Reply("One."), Reply("Two."))
    run = ("run", "go", "--request-id", "r1")
    waiting = agcon(*run, status=3)
    assert agcon(*run, status=3) == waiting
    changes = [
        ("answer", waiting["inbox"][0]["id"], "allow", "--request-id", "r2"),
        ("send", waiting["id"], "more", "--request-id", "r3"),
        ("fork", waiting["id"], "--request-id", "r4"),
    ]
    ids = [agcon(*change)["id"] for change in changes]

    agcon.kill_host()

    assert [agcon(*change)["id"] for change in (run, *changes)] == [waiting["id"], *ids]
    assert (len(model.requests), (agcon.workspace / "effects").read_text()) == (3, "x\n")
    assert "another command" in agcon.error("run", "other", "--request-id", "r1", status=2)


def test_a_refused_request_does_not_use_up_its_id(agcon, model, monkeypatch):
    agcon.configure(a={"api_key_env": "MY_KEY"})
    model.script(Reply("Done."))
    agcon("run", "go", "--request-id", "again", status=2)

    monkeypatch.setenv("MY_KEY", "k")

    assert agcon("run", "go", "--request-id", "again")["answer"] == "Done."


def test_json_and_host_stand_before_or_after_the_command(agcon):
    assert agcon.cli("--json", "--host", "local", "inbox").json == agcon("inbox", "--host", "local")


def test_the_workspace_is_the_callers_directory_unless_one_is_named(agcon, model):
    model.script(Reply("One."), Reply("Two."))
    (agcon.workspace / "sub dir").mkdir()

    here, there = agcon("run", "go"), agcon("run", "go", "--workspace", "sub dir")

    assert here["workspace"]["path"] == str(agcon.workspace)
    assert there["workspace"]["path"] == str(agcon.workspace / "sub dir")


def test_a_reader_that_goes_away_causes_no_traceback(agcon, model):
    model.script(Reply("Done."))
    conversation = agcon("run", "go")["id"]

    for command in (["tail", conversation], ["export", conversation], ["show", "nope", "--json"]):
        with spawn(*command) as process:
            process.stdout.close()

            assert (process.stderr.read(), process.wait()) == ("", 141)
