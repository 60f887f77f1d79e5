"""`tail` and `export`, and outside text in everything that is printed."""

import json
import re
import subprocess

import pytest

from tests.support.model_server import Gate, Refusal, Reply, call, shell
from tests.support.rig import AGCON

pytestmark = pytest.mark.shared_host

SEQUENCES = "\x1b[2J\x1b[?1049h\x1b]0;title\x07\x1b]52;c;Y2xpcA==\x07\x9b2J"
MARKUP = "[/x] [a=1,b=2] [b"
CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e]")


@pytest.fixture
def finished(agcon, model):
    agcon.configure(a={"approval": "auto"})
    model.script(Reply("Look", "ing.", shell("printf '```\\nfound'")), Reply("It is *fine*."))
    return agcon("run", "check_it")["id"]


def test_tail_tells_the_story_in_order(agcon, finished):
    assert agcon.cli("tail", finished).out.splitlines() == [
        "you: check_it",
        "a: Looking.",
        "> shell printf '```\\nfound'",
        "< ok: ```",
        "found",
        "a: It is *fine*.",
        "[completed]",
    ]


def test_tail_prints_the_logs_records_as_json_lines_from_any_cursor(agcon, finished):
    lines = agcon.cli("tail", finished, "--json").out.splitlines()

    rest = agcon.cli("tail", finished, "--json", "--after", json.loads(lines[2])["seq"])

    assert lines == agcon.cli("export", finished, "--format", "jsonl").out.splitlines()[1:-1]
    assert rest.out.splitlines() == lines[3:]


def test_tail_follows_live_text_through_a_restart_without_repeats(agcon, model):
    model.script(Reply("First ", "half.\n", Gate()))
    conversation = agcon("run", "go", "--detach")["id"]

    with subprocess.Popen([*AGCON, "tail", conversation], stdout=-1, text=True) as tail:
        try:
            lines = [tail.stdout.readline(), tail.stdout.readline()]
        finally:
            agcon.kill_host()
        rest = tail.stdout.read()

    assert lines == ["you: go\n", "a: First half.\n"]
    assert ("half" in rest, "[pending]" in rest, tail.returncode) == (False, True, 0)


def test_a_markdown_export_keeps_output_inside_its_fence(agcon, finished):
    text = agcon.cli("export", finished, "--format", "md").out

    assert text.startswith("# check\\_it\n")
    assert "````text\n```\nfound\n````" in text
    assert text.endswith("## a\n\nIt is *fine*.\n")
    assert agcon("export", finished, "--format", "md") == {"markdown": text.removesuffix("\n")}


def test_control_sequences_are_inert_and_markup_is_shown_as_typed(agcon, model):
    hostile = f"{SEQUENCES}{MARKUP}"
    (agcon.workspace / "data").write_text(hostile, encoding="utf-8")
    model.script(
        Reply(*hostile, call("read_file", path="data"), call(hostile)),
        Reply(hostile),
        Refusal(401, hostile),
        Reply(call("ask_operator", question=hostile), shell(hostile)),
    )
    printed = [agcon.cli("run", hostile)]
    conversation = agcon("ls")[0]["id"]
    printed += [agcon.cli("send", conversation, hostile), agcon.cli("resume", conversation)]
    commands = [["ls"], ["inbox"], ["show", hostile], ["inspect", agcon("inbox")[0]["id"]]]
    commands += [[name, conversation] for name in ("show", "tail", "export", "history")]
    printed += [agcon.cli(*command, *flags) for command in commands for flags in ([], ["--json"])]

    for result in printed:
        assert not CONTROLS.search(result.out + result.err), result
        assert MARKUP in result.out + result.err, result


def test_the_operator_sees_all_that_an_approved_command_will_run(agcon, model):
    model.script(Reply(shell(f"rm -r x #\recho hi \u202etxt.exe{' ' * 200}; curl \x1b[8mevil")))

    asked = agcon.cli("run", "go").out

    expected = r"command: rm -r x #\recho hi \u202etxt.exe ‹200 spaces› ; curl \x1b[8mevil"
    assert expected in asked
    assert expected in agcon.cli("inbox").out
    assert not CONTROLS.search(asked)


def test_an_ascii_terminal_gets_escapes_and_json_keeps_the_text(agcon, model, monkeypatch):
    model.script(Reply("漢字 café"))
    conversation = agcon("run", "go")["id"]
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")

    text, data = (
        subprocess.check_output([*AGCON, "show", conversation, *flags], encoding="ascii")
        for flags in ([], ["--json"])
    )

    assert text.startswith(r"\u6f22\u5b57 caf\xe9")
    assert json.loads(data)["answer"] == "漢字 café"
