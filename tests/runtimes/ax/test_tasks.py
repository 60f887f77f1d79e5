"""Tasks from the command line and in the console, against the fake."""

import contextlib

import pytest

from agcon.ui.actions import tasks
from tests.runtimes.ax import codec
from tests.runtimes.ax.fake import Fault, Tasks
from tests.support.console import NARROW, console

pytestmark = pytest.mark.shared_host

NOT_READY = {"type": "Ready", "status": "False", "reason": "Pull", "message": "no [b]image\x1b[2J"}


def test_every_page_of_the_atespace_is_listed(agcon, cluster):
    agcon.configure(jobs=cluster.agent(atespace="etl"))
    assert agcon.cli("tasks").err == "There are no tasks on jobs.\n"
    names = [f"load-{number}" for number in range(230)]
    for name in names:
        cluster.add(name, atespace="etl")
    cluster.add("not-ours")

    assert [task["name"] for task in agcon("tasks")] == names


def test_one_is_shown_with_all_that_its_status_tells(agcon, cluster):
    usage, asks = {"prompt_tokens": 7, "completion_tokens": 3}, {"id": "p", "action": "push"}
    told = {"id": "t-1", "actor": "a-1", "worker_ip": "10.0.0.7", "conditions": [NOT_READY]}
    cluster.add("load", "Starting", usage=usage, pending_approval=asks, **told)

    task, printed = agcon("tasks", "--agent", "jobs", "load"), agcon.cli("tasks", "load").out

    assert (task["phase"], task["state"], task["created_at"]) == ("Starting", "other", 1.79e9)
    assert [*task["facts"].values()] == ["default", "t-1", "a-1", "10.0.0.7", "push", "7", "3"]
    assert "  Ready: False (Pull: no [b]image)\n" in printed
    assert "no task 'lode' in atespace 'default'" in agcon.error("tasks", "lode", status=2)


def test_suspending_is_a_request_until_the_phase_moves(agcon, cluster):
    task = cluster.add("load")
    assert "nothing to resume" in agcon.error("tasks", "load", "--resume", status=5)

    asked = agcon("tasks", "load", "--suspend")

    assert (asked["phase"], asked["requested"]) == ("Running", "suspend")
    task["status"]["phase"] = "Suspended"
    assert "nothing to suspend" in agcon.error("tasks", "load", "--suspend", status=5)
    agcon("tasks", "load", "--resume")
    assert cluster.changes == [("load", True), ("load", False)]
    assert "Name a task" in agcon.error("tasks", "--suspend", status=2)


def test_a_request_whose_reply_is_lost_is_not_sent_again(agcon, cluster):
    cluster.add("load")
    cluster.after.append(Fault("reset", "UNAVAILABLE"))

    assert "may have arrived" in agcon.error("tasks", "load", "--suspend", status=1)
    assert cluster.changes == [("load", True)]


def test_among_several_servers_none_is_guessed_and_none_hides_another(agcon, cluster):
    with contextlib.closing(Tasks()) as other:
        agcon.configure(jobs=cluster.agent(), other=other.agent())
        cluster.add("load"), other.add("load")
        assert "jobs and other each have" in agcon.error("tasks", "load", "--suspend", status=2)
        other.key = "a-key-we-lack"
        assert "--agent" in agcon.error("tasks", "load", "--suspend", status=1)
        listed = agcon.cli("tasks")

    assert (listed.status, "load\tRunning\tjobs" in listed.out) == (1, True)
    assert "other: AX at" in listed.err
    assert not cluster.changes


def test_a_key_can_come_from_a_secret(agcon, cluster, monkeypatch):
    monkeypatch.setenv("PROXY_KEY", cluster_key := "the-proxy-key")
    agcon.configure('[secrets.KEY]\nenv = "PROXY_KEY"', jobs=cluster.agent(secret="KEY"))
    cluster.key = cluster_key
    cluster.add("load", actor=cluster_key)

    assert cluster_key not in agcon("tasks", "load")["facts"]["Actor"]


def test_a_later_spec_is_not_misread_and_a_renumbered_status_is_refused(agcon, cluster):
    task = cluster.add("load")
    cluster.form, task["spec"] = codec.NOVEMBER_TASK, {"image": "etl:4", "command": ["run"]}
    assert agcon("tasks", "load")["requested"] is None
    cluster.form, task["status"] = codec.RENUMBERED_TASK, {"actor": "Running", "state": 8}

    assert "numbers its fields anew" in agcon.error("tasks", "load", "--suspend", status=2)
    assert "numbers its fields anew" in agcon.cli("tasks").err
    assert not cluster.changes


def test_the_wrong_kind_of_agent_or_server_is_named(agcon, cluster, ax):
    agcon.configure(ax=ax.agent(), jobs=cluster.agent(url=ax.url))

    assert "only has tasks" in agcon.error("run", "--agent", "jobs", "Hello.", status=2)
    assert "Agent ax has no server" in agcon.error("tasks", "--agent", "ax", status=2)
    assert 'set generation = "conversations"' in agcon.cli("tasks").err


async def test_the_picker_is_live_asks_first_and_says_when_it_is_stale(agcon, cluster, monkeypatch):
    monkeypatch.setattr(tasks, "REFRESH_SECONDS", 0.1)
    load = cluster.add("load", conditions=[NOT_READY])
    async with console(agcon, NARROW, agent="a") as operator:
        await operator.sees("Message a")
        operator.send("/tasks")
        await operator.sees("● load", "Ready: False (Pull: no [b]image)")
        cluster.add("backup", "Completed")
        await operator.sees("✓ backup", "▸● load")
        operator.press("s")
        await operator.sees("Suspend this task?")
        operator.press("escape")
        await operator.sees("▸● load")
        assert not cluster.changes
        operator.press("s")
        await operator.sees("Suspend this task?")
        operator.press("y")
        await operator.sees("Running, asked to suspend")
        load["status"]["phase"] = "Suspended"
        await operator.sees("▸■ load")
        cluster.key = "a-key-we-lack"
        await operator.sees("stale", "refused the caller", "▸■ load")

    assert cluster.changes == [("load", True)]
