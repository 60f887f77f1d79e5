"""The workspace, trace and budget panes, and the links between them."""

import time

import pytest

from agcon.ui.state import opened
from tests.support.console import NARROW, console
from tests.support.model_server import Reply, call, shell

pytestmark = pytest.mark.shared_host


@pytest.fixture
def worked(agcon, model):
    """Two turns. The first edits one file and fails a command, and the second writes another."""
    (agcon.workspace / "src" / "deep").mkdir(parents=True)
    (agcon.workspace / "src" / "deep" / "module.py").write_text("def answer():\n    return 42\n")
    (agcon.workspace / "app.toml").write_text("size = 4\n")
    agcon.configure(a={"approval": "auto"})
    model.script(
        Reply(call("edit_file", path="app.toml", old_text="4", new_text="40")),
        Reply(shell("echo broke; exit 1")),
        Reply("Edited."),
        Reply(shell("echo hello > made.txt")),
        Reply("Made."),
    )
    conversation = agcon("run", "edit it")["id"]
    agcon("send", conversation, "make one")
    return conversation


async def test_changes_show_for_the_conversation_and_for_each_turn(agcon, worked):
    async with console(agcon) as operator:
        pane = operator.deck.workspace
        await operator.sees("M app.toml", "+1 -1", "A made.txt", within=pane)
        await operator.act("2", "d")
        await operator.sees("Changes in this conversation", "-size = 4", "+size = 40")
        operator.press("escape")
        await operator.no_longer_sees("Changes in")
        await operator.act("c", "t")
        await operator.sees("Turn 2  make one", "Turn 1  edit it")
        operator.press("j", "enter")
        await operator.sees("Workspace · turn 2 · 1 changed")
        await operator.until(lambda: operator.text_of(pane).split() == ["▸A", "made.txt", "+1"])


async def test_the_tree_unfolds_finds_and_follows_what_others_write(agcon, worked):
    async with console(agcon, size=NARROW) as operator:
        pane = operator.deck.workspace
        await operator.sees("Made.")
        operator.press("2")
        await operator.sees("+ src/", within=pane)
        operator.press("j", "j", "enter")
        await operator.sees("− src/", "+ deep/", within=pane)
        (agcon.workspace / "src" / "late.txt").write_text("x")
        await operator.sees("late.txt", within=pane)
        operator.press("/", *"sdmod")
        await operator.until(lambda: operator.text_of(pane).split() == ["▸", "src/deep/module.py"])
        operator.press("enter", "enter")
        await operator.sees("2     return 42", "UTF-8 text")
        operator.press("escape")
        await operator.no_longer_sees("UTF-8 text")
        await operator.act("@", *"please")
        composer = operator.deck.talk.composer
        await operator.until(lambda: composer.text == "@src/deep/module.py please")


async def test_restoring_asks_first_and_names_a_newer_outside_change(agcon, worked):
    edited = agcon.workspace / "app.toml"
    edited.write_text("size = 41\n")
    async with console(agcon) as operator:
        await operator.sees("M app.toml")
        await operator.act("2", "U")
        await operator.sees("Restore app.toml?", "-size = 41", "+size = 4", "lose the newer change")
        assert edited.read_text() == "size = 41\n"
        operator.press("y")
        await operator.sees("Restored app.toml")
        await operator.no_longer_sees("M app.toml")
    assert edited.read_text() == "size = 4\n"


async def test_a_key_typed_ahead_of_a_find_never_acts_on_the_file_from_before(agcon, worked):
    async with console(agcon) as operator:
        await operator.sees("M app.toml")
        operator.press("2", "/", *"module", "enter", "@")
        await operator.until(lambda: "src/deep/module.py" in operator.screen)
        await operator.pilot.pause()
        assert operator.deck.talk.composer.text in ("", "@src/deep/module.py ")


async def test_a_copy_is_saved_but_never_over_a_file(agcon, worked, tmp_path):
    (taken := tmp_path / "user" / "app.toml").write_text("mine")
    async with console(agcon) as operator:
        await operator.sees("M app.toml")
        await operator.act("2", "s")
        await operator.sees("Save a copy of app.toml", "~/app.toml")
        operator.press("enter")
        await operator.reads("exists already", operator.app.screen._problem)
        operator.send(".copy")
        await operator.is_told("Saved")
    assert (taken.read_text(), taken.with_suffix(".toml.copy").read_text()) == (
        "mine",
        "size = 40\n",
    )


async def open_file(operator, name):
    await operator.sees("Seen.")
    operator.press("2", "/", *name)
    await operator.until(lambda: operator.text_of(operator.deck.workspace).split()[-1:] == [name])
    await operator.act("enter", "enter")


@pytest.fixture
def idle(agcon, model):
    model.script(Reply("Seen."))
    agcon("run", "look")


async def test_a_long_log_is_paged_searched_and_followed(agcon, idle):
    log = agcon.workspace / "app.log"
    log.write_text("".join(f"entry {number} 漢字\n" for number in range(1, 200_001)))
    async with console(agcon) as operator:
        await open_file(operator, "app.log")
        await operator.sees("1 entry 1 漢字")
        operator.press("/", *"entry 15000", "enter")
        await operator.sees("14999 entry 14999 漢字", "15000 entry 15000 漢字")
        operator.press("n")
        await operator.sees("150000 entry 150000 漢字")
        operator.press("N")
        await operator.sees("14999 entry 14999 漢字")
        operator.press("N")
        await operator.sees("No match above.")
        operator.press("G")
        await operator.sees("entry 200000", "following")
        with log.open("a") as file:
            file.write("half a ")
            file.flush()
            await operator.sees("200001 half a")
            file.write("line\n")
        await operator.sees("200001 half a line")
        log.write_text("rotated\n")
        await operator.sees("1 rotated")


async def test_a_match_far_into_one_long_line_comes_into_view(agcon, idle):
    (agcon.workspace / "one.txt").write_text("x" * 15_000 + "NEEDLE" + "y" * 300_000)
    async with console(agcon) as operator:
        await open_file(operator, "one.txt")
        await operator.sees("xxxx")
        operator.press("/", *"NEEDLE", "enter")
        await operator.sees("xNEEDLEy")


async def test_a_csv_file_is_a_table_and_a_binary_is_named(agcon, idle):
    (agcon.workspace / "d.csv").write_text('name;note\nfirst;"a;b"\nsecond one;[b]c\n')
    (agcon.workspace / "p.png").write_bytes(b"\x89PNG\r\n\x1a\n" + bytes(100))
    async with console(agcon) as operator:
        await open_file(operator, "d.csv")
        await operator.sees("name       │ note", "first      │ a;b", "second one │ [b]c")
        operator.press("t")
        await operator.sees('2 first;"a;b"')
        operator.press("escape")
        await operator.no_longer_sees("first;")
        operator.press("escape")
        await open_file(operator, "p.png")
        await operator.sees("PNG image. There is no text to show.")


async def test_choosing_a_call_its_span_or_its_file_selects_the_other_two(agcon, worked):
    async with console(agcon) as operator:
        deck = operator.deck
        transcript = deck.talk.transcript

        def all_on(tool, path):
            call_, span, row = transcript.current, deck.trace.span, deck.workspace.file
            same = call_ and span and call_.id == span.id
            return same and (span.name, row.path) == (tool, path)

        await operator.sees("Made.", "A made.txt", "turn 2")
        operator.press("k", "k")
        await operator.until(lambda: all_on("shell", "made.txt"))
        await operator.sees("made.txt ◆")
        operator.press("2", "k")
        await operator.until(lambda: all_on("edit_file", "app.toml"))
        operator.press("3", "G", "k")
        await operator.until(lambda: all_on("shell", "made.txt"))
        calls = [s for s in deck.trace._outline.spans.values() if s.kind in ("model_call", "tool")]
        slowest = max(calls, key=lambda span: span.seconds(time.time()))
        operator.press("g", "s")
        await operator.until(lambda: deck.trace.span.id == slowest.id)


async def test_the_trace_jumps_folds_filters_and_tells_what_the_model_was_sent(agcon, worked):
    async with console(agcon) as operator:
        pane = operator.deck.trace
        await operator.sees("turn 2", within=pane)
        await operator.act("3", "z", "e", "enter")
        await operator.sees("tool · shell", "Status: error", "echo broke; exit 1")
        operator.press("escape")
        await operator.sees("1k→20", "$0.0016", "↦")
        await operator.act("j", "enter")
        await operator.sees("What the model was sent", "1,000 in (400 cached)", "│ edit it")
        operator.press("escape")
        await operator.no_longer_sees("What the model was sent")
        operator.press("g", "space")
        await operator.sees("+turn 1", within=pane)
        assert "edit_file" not in operator.text_of(pane)
        operator.press("space", "/", *"shell")
        await operator.sees("/shell")
        await operator.until(lambda: len(pane.rows) == 2)


async def test_the_budget_agrees_with_the_server_in_every_grouping(agcon, model, worked):
    assert len(model.requests) == 5
    async with console(agcon, size=NARROW) as operator:
        await operator.sees("Made.")
        operator.press("4", "z")
        await operator.sees("$0.0078  5 model calls", "3k fresh, 2k cached, 100 out", "By agent")
        await operator.act("b")
        await operator.sees("Spent so far")
        operator.send("$0.009")
        await operator.sees("$0.0078 of $0.0090", "87%")
        operator.press("t", "t", "t", "t")
        await operator.sees("By turn", "make one", "edit it", within=operator.deck.budget)
        rows = [row.split() for row in operator.text_of(operator.deck.budget).splitlines()]
        assert [(row[2], row[-1]) for row in rows if row[:1] in (["make"], ["edit"])] == [
            ("2", "$0.0031"),
            ("3", "$0.0047"),
        ]


async def test_a_long_trace_is_held_whole_only_once_the_operator_turns_to_it(
    agcon, model, monkeypatch
):
    monkeypatch.setattr(opened, "NEWEST_SPANS", 2)
    agcon.configure(a={"approval": "auto"})
    calls = [call("read_file", path=f"missing-{n}") for n in range(8)]
    model.script(*map(Reply, calls), Reply("None is there."))
    agcon("run", "look")
    async with console(agcon) as operator:
        trace = operator.deck.trace
        await operator.sees("None is there.")
        await operator.sees("turn 1", within=trace)
        assert len(trace.rows) <= 6

        operator.press("3")
        await operator.until(lambda: len(trace.rows) == 2 + 9 + 8)
        operator.press("g", "e")
        await operator.until(lambda: trace.span.title == "missing-0")
