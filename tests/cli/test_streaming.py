"""What a terminal sees while a command waits, and what a pipe gets instead."""

import re
import subprocess

import pytest

from agcon.cli.narration import Narrator
from agcon.model import events as ev
from tests.support.model_server import Gate, Reply, shell
from tests.support.waiting import until

pytestmark = pytest.mark.shared_host


def left_on_screen(written):
    lines = (line.rpartition("\r")[2] for line in written.split("\n"))
    return re.sub(r"\x1b\[\d*[mK]", "", "\n".join(lines))


def test_run_shows_calls_and_text_as_they_come_and_nothing_twice(agcon, model, on_tty):
    agcon.configure(a={"approval": "auto"})
    first, second, third = Gate(), Gate(), Gate()
    model.script(Reply(first, shell("echo found")), Reply(second, "It is ", third, "fine."))

    run = on_tty("run", "go")
    run.sees("calling ")
    first.set()
    run.sees("ok:")
    second.set()
    run.sees("It is ")
    third.set()
    *story, summary = left_on_screen(run.finish()).splitlines()

    assert story == ["> shell echo found", "< ok: found", "a: It is fine.", ""]
    assert (summary.split()[1], run.process.returncode) == ("completed", 0)


def test_wait_joins_a_text_at_its_start(agcon, model, on_tty):
    model.script(Reply("First ", gate := Gate(), "half."))
    conversation = agcon("run", "go", "--detach")["id"]
    until(lambda: agcon.events(conversation, "text_started"))

    wait = on_tty("wait", conversation[:6])
    wait.sees("First ")
    gate.set()

    assert left_on_screen(wait.finish()).startswith(f"a: First half.\n\n{conversation}  completed")


def test_a_pipe_gets_only_the_summary_and_progress_leaves_no_trace(agcon, model, on_tty):
    model.script(Reply("Some", gate := Gate(), "thing."))

    run = on_tty("run", "go", stdout=subprocess.PIPE)
    run.sees("ctrl+c detaches")
    gate.set()

    assert left_on_screen(run.finish()) == ""
    assert run.process.stdout.read().decode() == agcon.cli("show", agcon("ls")[0]["id"]).out


def test_text_that_comes_again_or_in_any_pieces_is_told_once(capsys):
    text, narrator = "a\x1b[2Jb\r\nc\x1b]0;title\x07d", Narrator()
    pieces = [ev.TextAppended(id="t", offset=at, text=letter) for at, letter in enumerate(text)]
    start = ev.TextStarted(id="t", channel="text", text=text[:3])

    for event in [start, *pieces[:9], start, *pieces]:
        narrator.tell(
            ev.Record(seq=0, conversation="c", at=0, agent="a", event=event), stored=False
        )
    narrator.end_text()

    assert capsys.readouterr().out == "a: ab\ncd\n"
    assert (narrator.has_told(text), narrator.has_told("other")) == (True, False)
