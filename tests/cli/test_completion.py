"""What is offered at each place, and that the real shells offer it."""

import os
import shlex
import shutil
import socket
import sys

import pytest

from agcon.cli.completion import words
from agcon.cli.main import run
from agcon.cli.parser import build
from agcon.home import Home
from tests.support.hosts import FarRig, add_host
from tests.support.model_server import Reply, shell
from tests.support.terminal import Terminal
from tests.support.waiting import PATIENCE_SECONDS, until

SETTINGS = """
[agents.triage]
runtime = "pi"
[agents."$(touch ran)"]
[hosts.prod]
url = "ssh://prod.invalid"
"""


@pytest.fixture
def offered(capsys, monkeypatch):
    monkeypatch.setattr(words, "PATIENCE_SECONDS", PATIENCE_SECONDS)

    def offered(line):
        assert run(["__complete", "--words", *line.split(" ")]) == 0
        kind, *lines = capsys.readouterr().out.splitlines()
        return [line.split("\t")[0] for line in lines] if kind == "words" else kind

    return offered


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("", [*build().commands]),
        ("--host prod --json un", ["unarchive", "unqueue"]),
        ("host token r", ["revoke"]),
        ("run --de", ["--detach"]),
        ("run -- --de", []),
        ("export x --format ", ["md", "jsonl", "otlp"]),
        ("export x --format=j", ["--format=jsonl"]),
        ("repair --preview x re", ["rewind"]),
        ("run --agent ", ["triage"]),
        ("handoff x ", ["triage"]),
        ("config agent set ", ["triage"]),
        ("ls --host ", ["local", "prod", "all"]),
        ("run --workspace ", "folders"),
        ("import ", "files"),
        ("show ", []),
        ("answer x ", []),
    ],
)
def test_words_come_from_the_grammar_and_the_settings_and_no_host_starts(offered, line, expected):
    (home := Home.locate()).prepare()
    home.settings.write_text(SETTINGS)

    assert offered(line) == expected
    assert not home.lock.exists()


def test_a_host_that_never_answers_and_broken_settings_offer_nothing(offered, monkeypatch):
    monkeypatch.setattr(words, "PATIENCE_SECONDS", 0.05)
    (home := Home.locate()).prepare()
    home.settings.write_text("agents = [")
    with socket.socket(socket.AF_UNIX) as mute:
        mute.bind(os.fspath(home.socket))
        mute.listen()

        assert offered("show ") == offered("run --agent ") == []


@pytest.mark.shared_host
def test_a_running_host_gives_ids_and_only_the_legal_actions(agcon, model, offered):
    model.script(Reply(shell("true")))
    waiting = agcon("run", "go", status=3)
    conversation, (item,) = waiting["id"], waiting["inbox"]
    agcon("send", conversation, "later", status=3)

    assert offered(f"show {conversation[:8]}") == [conversation]
    assert offered("answer ") == [item["id"]]
    assert offered(f"answer {item['id'][:6]} ") == item["actions"]
    assert offered(f"output {conversation} ") == [item["call"]]
    assert item["call"] in offered(f"fork {conversation} --entry ")
    assert offered(f"unqueue {conversation} ") == [agcon("show", conversation)["queued"][0]["id"]]


def test_another_host_gives_its_own_words(agcon, tmp_path, offered):
    far = FarRig(tmp_path / "far")
    try:
        far.configure(theirs={})
        add_host(agcon, "far", far.listen().table("viewer"))

        assert offered("run --host far --agent th") == ["theirs"]
        assert offered("run --agent th") == []
    finally:
        far.close()


PATIENT_AGCON = f"""
from agcon.cli import main
from agcon.cli.completion import words
words.PATIENCE_SECONDS = {PATIENCE_SECONDS}
main.main()
"""
SHELLS = {
    "bash": ("bash --norc", 'eval "$(agcon completion bash)"'),
    "zsh": ("zsh -f", 'autoload compinit; compinit -uD; eval "$(agcon completion zsh)"'),
    "fish": (
        "fish --no-config",
        "set fish_autosuggestion_enabled 0; agcon completion fish | source",
    ),
}


@pytest.mark.outside
@pytest.mark.shared_host
@pytest.mark.parametrize("name", SHELLS)
def test_a_real_shell_lists_titles_and_inserts_only_ids(agcon, model, tmp_path, monkeypatch, name):
    assert shutil.which(name), f"{name} is not on PATH. See .ci/outside/shells.sh."
    program = shlex.join([sys.executable, "-c", PATIENT_AGCON])
    (tmp_path / "agcon").write_text(f'#!/bin/sh\nexec {program} "$@"\n')
    (tmp_path / "agcon").chmod(0o700)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setattr("tests.support.terminal.AGCON", [])
    (agcon.workspace / "saved.jsonl").touch()
    title = f"{name}: $(touch ran) `touch ran` (touch ran) '\\"
    model.script(Reply("Done."), Reply(shell("true")))
    agcon("run", "other")
    (item,) = agcon("run", title, status=3)["inbox"]
    start, load = SHELLS[name]
    with Terminal(*start.split()) as terminal:

        def completes(typed, expected, tabs=1):
            """ctrl+u first clears the line."""
            terminal.press("-l", f"\x15agcon {typed}" + "\t" * tabs)
            terminal.sees(expected)

        terminal.send(f"{load}; touch loaded")
        until((agcon.workspace / "loaded").exists, lambda: terminal.screen)
        completes("answ\t\tde", f"agcon answer {item['id']} deny")
        completes("export x --format=j", "--format=jsonl")
        completes("import sav", "import saved.jsonl")
        completes("show ", title, tabs=2 if name == "bash" else 1)

    assert not (agcon.workspace / "ran").exists()
