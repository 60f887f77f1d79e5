"""The installed program in tmux, from key to screen."""

import psutil
import pytest

from tests.host.scenes import effects, quick
from tests.support import codex_acp
from tests.support.model_server import Gate, Reply, call
from tests.support.responses_server import Response
from tests.support.rig import is_alive
from tests.support.terminal import Terminal
from tests.support.waiting import until

pytestmark = pytest.mark.outside


def test_work_outlives_the_terminal_and_the_host_and_is_handed_off(agcon, model):
    settings = agcon.workspace / "app.toml"
    settings.write_text("size = 4\n")
    agcon.configure(a={"handoffs": ["b"]}, b={"model": "openai-compatible:other"})
    edit = call("edit_file", path="app.toml", old_text="4", new_text="40")
    model.script(Reply("I will raise it", streaming := Gate(), " to 40.", edit), Reply("Raised."))
    model.script(Reply(quick()), Reply("Restarted, and", dying := Gate()), Reply("All is well."))
    model.script(Reply("I have read it all."), model="other")

    with Terminal("--agent", "a") as terminal:
        terminal.sees("Message a")
        terminal.send("Raise the size")
        terminal.sees("I will raise it")
        first_console = console_of(agcon)
    until(lambda: not is_alive(first_console))
    streaming.set()

    with Terminal() as terminal:
        terminal.sees("I will raise it to 40.", "-size = 4", "+size = 40", "y allow")
        assert settings.read_text() == "size = 4\n"
        terminal.press("y")
        terminal.sees("Raised.", "M app.toml", "+1 -1", "edit_file app", "$0.0031  2 model calls")
        assert settings.read_text() == "size = 40\n"

        terminal.send("iNow restart it")
        terminal.sees("^g to answer")
        terminal.press("C-g")
        terminal.sees("y allow")
        terminal.press("y")
        terminal.sees("Restarted, and")
        assert dying.reached.is_set()
        agcon.kill_host()
        terminal.sees("local ●", "◌ pending", "r resume", "Interrupted")
        terminal.press("r")
        terminal.sees("All is well.", "✓ completed", "Hand off to: b")
        assert effects(agcon) == ["quick"]

        terminal.press("h")
        terminal.sees("Hand off from a to", "Left behind: nothing")
        terminal.press("Enter")
        terminal.sees("I have read it all.", "Message b")
        assert model.requests[-1]["model"] == "other"
        assert {"Raised.", "All is well."} <= set(model.sent("assistant"))

        terminal.press("C-q")
        terminal.sees("agcon ended with 0")


def console_of(agcon):
    def is_it(process):
        ours = process.info["environ"] or {}
        started = (process.info["cmdline"] or [])[1:4] == ["-m", "agcon", "--agent"]
        return started and ours.get("AGCON_HOME") == str(agcon.home.data_dir)

    return next(filter(is_it, psutil.process_iter(["environ", "cmdline"])))


def test_a_third_party_acp_agent_completes_a_turn_with_an_approved_call(agcon, model, tmp_path):
    agcon.configure(coder=codex_acp.agent(tmp_path, model))
    model.script(Response("Adding it.", codex_acp.shell("touch made")), Response("It is there."))
    with Terminal("--agent", "coder") as terminal:
        terminal.sees("Message coder")
        terminal.send("Make a file")
        terminal.sees("Adding it.", "touch made", "^g to answer")
        assert not (agcon.workspace / "made").exists()
        terminal.press("C-g")
        terminal.sees("y allow")
        terminal.press("y")
        terminal.sees("It is there.", "✓ completed", "A made")


def test_the_demo_takes_the_operator_through_every_stop_at_80_by_24(agcon, monkeypatch):
    monkeypatch.setenv("AGCON_DEMO_PACE", "0.1")
    agcon.home.settings.unlink()
    with Terminal("demo", size=(80, 24)) as terminal:
        terminal.sees("only the model's choices are scripted")
        for shown, key in (
            (("correlate.py", "y allow"), "y"),
            (("+pool_size = 40", "y allow"), "y"),
            (("y accept",), "y"),
            (("b raise the cap",), "b"),
            (("Give new caps",), "Enter"),
            (("killed by SIGKILL", "r rerun"), "r"),
            (("sent 247 of 494", "y rerun"), "y"),
            (("494 of 494", "✓ completed"), "2"),
        ):
            terminal.sees(*shown)
            terminal.press(key)
        terminal.sees("M config/checkout.toml", "A report.md")
    assert not any(agcon.workspace.iterdir())


def test_a_file_opens_in_the_operators_editor(agcon, model, monkeypatch):
    monkeypatch.setenv("EDITOR", """sh -c 'echo editing; read words; echo "$words" > "$0"'""")
    (agcon.workspace / "my notes.txt").write_text("old\n")
    model.script(Reply("Seen."))
    agcon("run", "look")
    with Terminal() as terminal:
        terminal.sees("Seen.", "my notes.txt")
        terminal.press("2", "e")
        terminal.sees("editing")
        terminal.send("new")
        terminal.sees("M my notes.txt")
    assert (agcon.workspace / "my notes.txt").read_text() == "new\n"


def test_a_mistake_at_launch_is_one_line(agcon):
    with Terminal("--agent", "nobody") as terminal:
        terminal.sees("agcon ended with 2")
        assert terminal.screen.strip().splitlines()[:-1] == [
            "agcon: There is no agent 'nobody'. Choose from: a, demo, demo-recovery."
        ]
