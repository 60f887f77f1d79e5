"""`ls` and `inbox` by the short way to the local host, and lists over every host."""

import subprocess
import sys

import pytest

from agcon.protocol import plain
from tests.support.model_server import Reply, call, shell

pytestmark = pytest.mark.shared_host

HEAVY = """
import sys
from agcon.cli import listing
from agcon.cli.main import run
listing.PATIENCE_SECONDS = 60
run(["ls"]), run(["inbox"]), run(["__complete", "--words", "show", ""])
print(sorted({"asyncio", "pydantic", "pydantic_core", "rich", "websockets"} & {*sys.modules}))
"""


@pytest.fixture
def waiting(agcon, model):
    model.script(Reply(shell(f"true\nfalse # {'é' * 40_000}")))
    return agcon("run", "go", status=3)


def test_a_running_host_is_asked_without_the_slow_imports(waiting):
    printed = subprocess.check_output([sys.executable, "-c", HEAVY], text=True).splitlines()

    assert printed[0].startswith(f"{waiting['id']}\twaiting\ta\t")
    assert printed[-1] == "[]"


def test_the_short_way_gives_what_the_whole_client_does(agcon, waiting, monkeypatch):
    monkeypatch.setenv("LONG", "x" * 70_000)
    short = plain.ask(agcon.home, {"type": "list_conversations"}, 60).result["conversations"]

    monkeypatch.setattr(plain, "__version__", "another")

    assert plain.ask(agcon.home, {"type": "list_conversations"}, 60) is None
    assert short == agcon("ls")


def test_a_piped_item_is_one_line_whose_fields_settle_it(agcon, model, waiting):
    (line,) = agcon.cli("inbox").out.splitlines()
    item, kind, conversation, _, _, actions, what = line.split("\t")

    assert (kind, conversation, actions) == ("approval", waiting["id"], "allow,always,deny,edit")
    assert what.endswith(rf"command: true\nfalse # {'é' * 40_000}")
    model.script(Reply("Left it."))
    assert agcon("answer", item[:6], "deny")["answer"] == "Left it."


def test_a_terminal_gets_a_header_a_tree_and_its_own_width(agcon, model, on_tty, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    agcon.configure(a={"approval": "auto", "handoffs": ["b"]}, b={})
    model.script(Reply(call("delegate", target="b", task="look")), Reply("Seen."), Reply("Done."))
    agcon("run", "a long title " * 9)

    header, parent, child, *_ = (
        line.rpartition("\r")[2].removeprefix("\x1b[K")
        for line in on_tty("ls", columns=60).finish().split("\n")
    )

    assert header.split() == ["ID", "STATE", "AGENT", "COST", "AGE", "TITLE"]
    assert (len(parent), parent[-1], "└ b" in child) == (60, "…", True)


@pytest.mark.parametrize("command", ["ls", "inbox", "agents", "digest", "host status"])
def test_over_every_host_each_record_names_its_own(agcon, waiting, command):
    arguments = [*command.split(), "--host", "all"]

    assert {line.split("\t")[0] for line in agcon.cli(*arguments).out.splitlines()} == {"local"}
    assert {one["host"] for one in agcon(*arguments)} == {"local"}
