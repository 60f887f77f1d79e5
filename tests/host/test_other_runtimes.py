"""A plug-in that declares almost nothing: the host goes by capability, and offers a way out."""

import shutil
from pathlib import Path

import pytest

from agcon.ui.state import aim
from tests.host.scenes import effects, only_item, quick, release, slow, started
from tests.support.console import console
from tests.support.model_server import Reply, call, shell
from tests.support.rig import is_alive, toml
from tests.support.waiting import until

pytestmark = pytest.mark.shared_host

PARROT = {"runtime": "parrot"}
ENTRY_POINTS = """\
[agcon.runtimes]
parrot = parrot:Parrot
remote = parrot:Remote
borrower = parrot:Borrower
broken = parrot:Absent
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    shutil.copy(Path(__file__).with_name("parrot.py"), folder)
    (metadata := folder / "parrot-1.0.dist-info").mkdir()
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: parrot\nVersion: 1.0\n")
    (metadata / "entry_points.txt").write_text(ENTRY_POINTS)
    return folder


@pytest.fixture(autouse=True)
def installed(agcon, site, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(site))
    agcon.configure(p=PARROT, a={"approval": "auto", "handoffs": ["p"]})


def busy(agcon, prompt, event="checkpointed"):
    conversation = agcon("run", prompt, "--detach")["id"]
    until(lambda: agcon.events(conversation, event))
    return conversation


def test_a_handoff_across_runtimes_carries_the_brief_that_was_previewed(agcon, model):
    model.script(Reply(quick("deployed")), Reply(call("ask_operator", question="Which region?")))
    waiting = agcon("run", "--agent", "a", "find the leak", status=3)
    preview = agcon("handoff", waiting["id"], "p", "--preview")

    done = agcon("handoff", waiting["id"], "p")

    assert "the full history (it gets a brief)" in preview["left_behind"]
    assert preview["brief"] in done["answer"]
    assert "## Goal\n- find the leak" in done["answer"]
    assert "## Effects that must not be repeated\n- shell echo deployed" in done["answer"]
    assert "## Open questions\n- question: Which region?" in done["answer"]
    assert done["workspace"] == waiting["workspace"]
    assert done["usage"]["cost_usd"] == waiting["usage"]["cost_usd"]


def test_the_operator_can_replace_the_brief(agcon, model):
    agcon.configure(a={"handoffs": ["p"]}, p=PARROT)
    model.script(Reply("Done."), Reply(call("handoff", target="p")))

    forced = agcon("handoff", agcon("run", "goal")["id"], "p", "--brief", "Only this.")
    accepted = agcon.answer(agcon("run", "goal", status=3), "accept", "--text", "Only this.")

    for done in (forced, accepted):
        assert done["answer"].endswith("from a.\n\nOnly this.")


def test_a_child_can_run_on_another_runtime(agcon, model):
    model.script(Reply(call("delegate", target="p", task="ask first")), Reply("Done."))

    agcon.answer(agcon("run", "--agent", "a", "go", status=3), "deny")

    assert model.sent("tool") == ["deny"]


def test_repairs_are_not_offered_and_a_handoff_is_the_way_out(agcon, model):
    waiting = agcon("run", "overflow now", status=3)
    model.script(Reply("Taken."))

    assert only_item(waiting, "context_full")["actions"] == ["retry", "redirect", "stop"]
    assert "hand off" in agcon.error("repair", waiting["id"], "compact", status=5)
    agcon.answer(waiting, "redirect", "--model", "x", status=5)
    assert agcon.answer(waiting, "redirect", "--agent", "a")["answer"] == "Taken."
    assert "overflow now" in model.sent("user")[0]


def test_a_fork_starts_from_a_brief(agcon):
    fork = agcon("fork", agcon("run", "the goal")["id"])

    assert "## Goal\n- the goal" in agcon("send", fork["id"], "go on")["answer"]


def test_a_question_that_died_with_its_runtime_expires_visibly(agcon):
    waiting = agcon("run", "ask me", status=3)
    assert only_item(waiting, "approval")["actions"] == ["allow", "always", "deny"]

    agcon.kill_host()

    assert "has expired" in agcon.answer(waiting, "allow", status=5)["error"]["message"]
    pending = agcon("show", waiting["id"])
    assert "repeats its last word" in only_item(pending, "interrupted")["detail"]


def test_the_verdict_on_a_lost_call_is_sent_as_a_note(agcon):
    conversation = busy(agcon, "work hard", "tool_proposed")
    agcon.kill_host()
    pending = agcon("show", conversation)
    assert only_item(pending, "unknown_outcome")["actions"] == ["done", "failed"]

    done = agcon.answer(pending, "done", "--text", "It pecked.")

    assert "did complete, so do not run it again. It pecked." in done["answer"]


def test_a_new_host_reattaches_to_live_work_and_needs_force_where_nobody_knows(agcon, tmp_path):
    conversations = {}
    servers = {state: PARROT | {"server": str(tmp_path / state)} for state in ("alive", "unknown")}
    agcon.configure(**servers)
    for state in servers:
        (tmp_path / state).write_text(state)
        conversations[state] = agcon("run", "--agent", state, "hang on", "--detach")["id"]

    agcon.kill_host()

    assert agcon("wait", conversations["alive"])["answer"] == "Reattached."
    unknown = agcon("wait", conversations["unknown"], status=3)
    assert unknown["state"] == "unknown"
    assert "--force" in agcon.error("resume", unknown["id"], status=5)
    assert "--force" in agcon.answer(unknown, "resume", status=5)["error"]["message"]
    assert agcon("resume", "--all", "--yes") == []
    assert "may still be doing" in agcon.cli("handoff", unknown["id"], "--preview").out
    agcon("resume", unknown["id"], "--force", "--detach")
    assert agcon("show", unknown["id"])["inbox"] == []


async def test_the_console_asks_twice_before_a_rerun_where_nobody_knows(
    agcon, tmp_path, monkeypatch
):
    monkeypatch.setattr(aim, "REPEAT_SECONDS", 0)
    (server := tmp_path / "server").write_text("unknown")
    script = slow().arguments["command"]
    agcon.configure(
        f'[tools.change]\ndescription = "Does it."\ncommand = {toml(["sh", "-c", script])}',
        b={"runtime": "borrower", "server": str(server), "tools": ["change"], "approval": "auto"},
    )
    conversation = agcon("run", "borrow", "--detach")["id"]
    started(agcon)
    (host := agcon.host()).kill()
    until(lambda: not is_alive(host))
    item = only_item(agcon("wait", conversation, status=3), "unknown_outcome")
    release(agcon)
    until(lambda: not agcon("inspect", item["id"])["live_pids"])

    async with console(agcon) as operator:
        for answer in ("escape", "y"):
            await operator.sees("Outcome unknown", "r rerun")
            await operator.act("r")
            await operator.sees("Rerun?")
            assert (agcon("show", conversation)["state"], effects(agcon)) == ("unknown", ["slow"])
            operator.press("y")
            await operator.sees("Go on all the same?", "cannot say whether this still runs")
            operator.press(answer)
            await operator.no_longer_sees("Go on all the same?")
        await operator.sees("✓ change", "✓ completed")
    assert effects(agcon) == ["slow", "slow"]


def test_a_runtime_that_cannot_steer_gets_the_message_in_its_next_turn(agcon):
    waiting = agcon("run", "ask me", status=3)
    agcon("send", waiting["id"], "afterwards", status=3)

    done = agcon.answer(waiting, "allow")

    assert (done["answer"], done["execution"] != waiting["execution"]) == ("afterwards", True)


def test_an_agent_that_needs_files_gets_a_private_directory_if_they_are_elsewhere(agcon, model):
    agcon.configure(r={"runtime": "remote"}, a={"approval": "auto"})
    model.script(Reply(shell("pwd; echo here >> effects")), Reply("Done."))
    conversation = agcon("run", "hello")["id"]
    left_behind = agcon("handoff", conversation, "a", "--preview")["left_behind"]

    agcon("handoff", conversation, "a")

    assert left_behind == ["the files on the server of r"]
    assert model.sent("tool") == [f"{agcon.home.private_workspace(conversation)}\n"]
    assert effects(agcon) == []


def test_a_runtime_that_breaks_fails_its_own_turn_only(agcon):
    agcon.expects_traceback = True
    failed = agcon("run", "raise hell", status=1)

    assert "KeyError: 'perch'" in failed["error"]
    assert agcon("run", "cancel it", status=3)["state"] == "pending"
    assert agcon("run", "garble it")["answer"] == "half \ufffd a pair"
    assert "perch" in agcon.cli("host", "logs").out


def test_a_setting_that_the_runtime_cannot_honour_is_refused(agcon):
    for keys, words in [
        ({"max_tool_rounds": 3}, "agents.p.max_tool_rounds: the parrot runtime cannot"),
        ({"budget": {"usd": 1}}, "agents.p.budget.usd: the parrot runtime does not report"),
        ({"handoff_approval": "auto"}, "agents.p.handoff_approval"),
        ({"runtime": "broken"}, "Runtime 'broken' (parrot:Absent) is broken"),
    ]:
        agcon.configure(p=PARROT | keys)

        assert words in agcon.error("run", "hello", status=2)
