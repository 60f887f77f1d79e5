"""Drafts, pastes, history and commands, with no screen."""

import contextlib
import re
import stat

import pytest

from agcon.home import Home
from agcon.model.errors import UsageError
from agcon.ui.actions.repertoire import ACTS
from agcon.ui.app import Console
from agcon.ui.writing import commands, drawer, menu, orders
from agcon.ui.writing.draft import Draft
from agcon.ui.writing.drawer import Drawer, Sent
from agcon.ui.writing.notebook import Notebook
from tests.support.waiting import PATIENCE_SECONDS, eventually

HUGE = "0123456789\n" * 2_000


@pytest.fixture
def home(tmp_path):
    return Home.under(tmp_path / "notebook")


@pytest.fixture
def folder(home):
    return Notebook(home).drawer.folder


@contextlib.asynccontextmanager
async def opened(home, problems=None):
    notebook, read = Notebook(home), []
    notebook.open(lambda: read.append(True), [].append if problems is None else problems.append)
    await eventually(lambda: read)
    yield notebook
    await notebook.close()


async def test_a_sent_draft_is_off_the_disk_before_anything_else_runs(home, folder, monkeypatch):
    monkeypatch.setattr("agcon.ui.writing.notebook.SENDING_SECONDS", PATIENCE_SECONDS)
    async with opened(home) as notebook:
        notebook.put("local/c", Draft("deploy"))
        await eventually(lambda: Drawer(folder).read()[0])

        notebook.remember("local/c", "deploy")
        notebook.clear_sent("local/c")

        assert Drawer(folder).read() == ({}, [Sent("local/c", "deploy")])


async def test_a_draft_reaches_the_disk_with_no_closing_and_is_its_owners_alone(home, folder):
    draft = Draft("see ").with_paste(HUGE)
    async with opened(home) as notebook:
        notebook.remember("local/c", "sent")
        notebook.put("local/c", draft)
        await eventually(lambda: Drawer(folder).read()[0])
        assert Drawer(folder).read() == ({"local/c": draft}, [Sent("local/c", "sent")])
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    assert {stat.S_IMODE(file.stat().st_mode) for file in folder.iterdir()} == {0o600}


async def test_what_is_typed_before_the_disk_is_read_joins_the_stored_draft(home, folder):
    Drawer(folder).put("k", Draft("stored"))
    notebook = Notebook(home)
    notebook.put("k", Draft("typed"))
    notebook.open(lambda: None, pytest.fail)
    await notebook.close()
    assert Drawer(folder).read() == ({"k": Draft("stored\ntyped")}, [])


async def test_two_consoles_on_one_draft_lose_neither_text(home, folder):
    async with opened(home) as second:
        async with opened(home) as first:
            first.put("k", Draft("of the first"))
            first.put("other", Draft("kept"))
        second.put("k", Draft("of the second"))
    assert second.history == ["of the first"]
    drafts, history = Drawer(folder).read()
    assert drafts == {"k": Draft("of the second"), "other": Draft("kept")}
    assert history == [Sent("k", "of the first")]


def test_sending_in_one_console_leaves_the_draft_of_another(folder):
    first, second = Drawer(folder), Drawer(folder)
    first.put("k", Draft("one"))
    second.put("k", Draft("two"))
    first.put("k", Draft())
    assert Drawer(folder).read()[0] == {"k": Draft("two")}


async def test_a_deleted_conversation_leaves_nothing_behind(home, folder):
    async with opened(home) as notebook:
        notebook.remember("new", "a private opening")
        notebook.remember("other", "stays")
        notebook.refile(Sent("new", "a private opening"), "gone")
        notebook.put("gone", Draft("private ").with_paste(HUGE))
        await eventually(lambda: list(folder.glob("*.draft")))
        notebook.forget("gone")
        assert (notebook.history, notebook.draft("gone")) == (["stays"], Draft())
    assert {file.name for file in folder.iterdir()} == {"lock", "history.jsonl"}
    assert "private" not in (folder / "history.jsonl").read_text()


@pytest.mark.parametrize(
    "damage",
    [
        b"",
        b"\xff\x00",
        b'{"key": "k", "te',
        b"[]",
        b'{"key": 1, "text": 2, "pastes": 3}',
        b"[" * 9_999,
    ],
    ids=range(6),
)
def test_damage_costs_only_what_it_hit(folder, damage):
    first = Drawer(folder)
    first.put("hit", Draft("lost"))
    (hit,) = folder.glob("*.draft")
    first.put("whole", Draft("kept"))
    first.remember(Sent("k", "before"))
    hit.write_bytes(damage)
    with (folder / "history.jsonl").open("ab") as history:
        history.write(b"\n" + damage)
    first.remember(Sent("k", "after"))
    drafts, sent = Drawer(folder).read()
    assert (drafts, [one.text for one in sent]) == ({"whole": Draft("kept")}, ["before", "after"])


def test_a_paste_whose_file_is_gone_says_so(folder):
    Drawer(folder).put("k", Draft("see ").with_paste(HUGE))
    next(folder.glob("*.paste")).unlink()
    assert Drawer(folder).read()[0]["k"].message == "see [a paste was lost here]"


def test_drafts_and_history_are_bounded(folder, monkeypatch):
    monkeypatch.setattr(drawer, "MOST_DRAFTS", 3)
    monkeypatch.setattr(drawer, "MOST_HISTORY_BYTES", 400)
    kept = Drawer(folder)
    for number in range(40):
        kept.put(f"k{number}", Draft("text"))
        kept.remember(Sent("k", f"message {number}"))
    drafts, history = Drawer(folder).read()
    assert len(drafts) == 3
    assert "k39" in drafts
    assert history[-1].text == "message 39"
    assert (folder / "history.jsonl").stat().st_size <= 400


async def test_a_folder_that_cannot_be_written_is_reported_and_the_draft_stays(home, folder):
    problems = []
    async with opened(home, problems) as notebook:
        folder.parent.mkdir()
        folder.write_text("a file in its place")
        notebook.put("k", Draft("text"))
        await eventually(lambda: problems)
        assert notebook.draft("k").text == "text"
    assert problems == [f"Drafts cannot be kept in {folder}: File exists."]


def test_joined_drafts_keep_pastes_that_had_the_same_label():
    first, second = Draft.of(HUGE), Draft.of(HUGE.replace("0", "x"))
    assert first.text == second.text
    assert first.then(second).message == f"{first.message}\n{second.message}"


def test_a_paste_that_an_editor_left_whole_folds_again():
    draft = Draft("see ").with_paste(HUGE)
    assert Draft.of(f"look at {HUGE}!", like=draft).text == f"look at {draft.text[4:]}!"


@pytest.mark.parametrize(
    "text",
    ["/etc/hosts is wrong", "/notes.txt", "/tmp/", "// a comment", "/* c */", " /stop", "/ 2"],
)
def test_what_only_looks_like_a_command_is_sent_as_typed(text):
    assert (commands.parse(text), commands.unescaped(text)) == (None, text)


@pytest.mark.parametrize("command", commands.COMMANDS, ids=lambda command: command.name)
def test_every_command_leads_somewhere(command):
    if command.action:
        name = re.fullmatch(r"act\('(\w+)'\)|app\.(\w+)", command.action)
        assert name[1] in ACTS or hasattr(Console, f"action_{name[1] or name[2]}")
    if command.argument or not command.action:
        assert command.name in {*orders.ORDERS, "find", "unqueue"}


@pytest.mark.parametrize("message", ["/stop", "/tmp is full", "//stop", "/", "/etc/hosts", "hi"])
def test_any_message_can_be_escaped(message):
    typed = commands.escaped(message)
    assert (commands.parse(typed), commands.unescaped(typed)) == (None, message)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("/stpo", "Did you mean /stop?"),
        ("/Stop", "Did you mean /stop?"),
        ("/stop.", "There is no command"),
        ("/", "There is no command"),
        ("/stop\nthe server", "takes nothing after it"),
        ("/find", "Write it as /find TEXT."),
    ],
)
def test_a_wrong_command_is_refused(text, reason):
    with pytest.raises(UsageError) as refusal:
        commands.parse(text)
    assert reason in str(refusal.value)


@pytest.mark.parametrize(
    ("before", "typed"),
    [
        ("@", ""),
        ("see (@src/a", "src/a"),
        ('@"my no', "my no"),
        ("me@host", None),
        ('@"a b" ', None),
    ],
)
def test_a_file_is_asked_for_only_at_the_start_of_a_word(before, typed):
    gap = menu.gap_at(before, is_all=True)
    assert (gap and gap.typed) == typed
