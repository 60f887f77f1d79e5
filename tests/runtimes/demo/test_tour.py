"""The demo through a real host, with settings of the user's own in place."""

import asyncio
from pathlib import Path

import pytest

from agcon.model.demo import DEMO_PROMPT
from agcon.protocol.files import ListChanges
from agcon.runtimes.demo import guide
from tests.runtimes.demo.desk import failed_orders, outbox
from tests.support.model_server import Reply
from tests.support.rig import is_alive


@pytest.fixture(autouse=True)
def no_delay(private_environment, monkeypatch):
    monkeypatch.setenv("AGCON_DEMO_PACE", "0")


def workspace_of(agcon, summary):
    (created,) = agcon.events(summary["id"], "conversation_created")
    return Path(created["workspace"]["path"])


def stop_of(agcon, summary):
    """The only item's kind, and the latest guidance, which may follow the item by a moment."""
    (item,) = agcon("wait", summary["id"], status=3)["inbox"]
    return item["kind"], agcon.events(summary["id"], "noted")[-1]["text"]


def changes_in(agcon, summary):
    async def listing():
        async with await agcon.connect() as client:
            return await client.call(ListChanges(conversation=summary["id"]))

    return {file.path: file for file in asyncio.run(listing()).files if file.change}


def test_the_whole_tour(agcon, model):
    model.script(Reply("Hello."))
    real = agcon("run", "a real conversation")
    real_worker = agcon.worker()

    count = agcon("run", "--agent", "demo", DEMO_PROMPT, status=3)
    workspace = workspace_of(agcon, count)
    assert stop_of(agcon, count) == ("approval", guide.APPROVAL)
    assert changes_in(agcon, count) == {}

    edit = agcon.answer(count, "allow", status=3)
    assert stop_of(agcon, edit) == ("approval", guide.APPROVAL)
    assert "-pool_size = 4\n+pool_size = 40\n" in edit["inbox"][0]["diff"]

    handoff = agcon.answer(edit, "allow", status=3)
    assert stop_of(agcon, handoff) == ("handoff", guide.HANDOFF)

    budget = agcon.answer(handoff, "accept", status=3)
    assert stop_of(agcon, budget) == ("budget", guide.BUDGET)
    assert budget["agent"] == "demo-recovery"
    (demo_worker,) = set(agcon.workers()) - {real_worker}

    death = agcon.answer(budget, "raise", "--model-calls", 20, status=3)
    assert stop_of(agcon, death) == ("unknown_outcome", guide.UNKNOWN_OUTCOME)
    assert (death["state"], "SIGKILL" in death["error"]) == ("pending", True)
    assert (is_alive(demo_worker), is_alive(real_worker)) == (False, True)
    assert 0 < len(outbox(workspace)) < len(failed_orders(workspace))

    (workspace / "outbox/requeued.txt").unlink()  # Even a fresh start must not die again.
    done = agcon.answer(death, "rerun")
    assert "The cause is checkout v41" in done["answer"]
    assert outbox(workspace) == failed_orders(workspace)
    assert (done["usage"]["cost_usd"] > 0, done["usage"]["unmetered_calls"]) == (True, 0)
    changes = changes_in(agcon, done)
    assert {path: file.change for path, file in changes.items()} == {
        "config/checkout.toml": "modified",
        "outbox/requeued.txt": "added",
        "report.md": "added",
    }
    assert changes["config/checkout.toml"].added_lines == 1

    assert "private workspace" in agcon.error("handoff", real["id"], "demo", status=2)
    assert list(agcon.workspace.iterdir()) == []
    assert len(model.requests) == 1


def test_stop_fork_forced_handoff_and_a_wrong_done(agcon):
    original = agcon("run", "--agent", "demo", DEMO_PROMPT, status=3)
    workspace = workspace_of(agcon, original)
    agcon.cli("stop", original["id"])
    again = agcon("resume", original["id"], status=3)
    assert again["inbox"][0]["arguments"] == original["inbox"][0]["arguments"]
    agcon.answer(agcon.answer(again, "deny", status=3), "deny", status=3)

    fork = agcon.cli("fork", original["id"], "--json").json
    death = agcon("handoff", fork["id"], "demo-recovery", status=3)
    assert death["inbox"][0]["kind"] == "unknown_outcome"

    done = agcon.answer(death, "done", "--text", "All sent.")
    waiting = len(failed_orders(workspace)) - len(outbox(workspace))
    assert f"{waiting} still wait" in done["answer"]
    assert "`pool_size` is still 4" in done["answer"]

    # The original shares the half-filled outbox, and finishes it with no second death.
    agcon("budget", original["id"], "--model-calls", 20, status=3)
    finished = agcon.answer(agcon("show", original["id"]), "accept")
    assert "still wait" not in finished["answer"]
    assert outbox(workspace) == failed_orders(workspace)
