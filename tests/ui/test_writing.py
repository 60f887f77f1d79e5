"""The composer: history, drafts, commands, files, pastes and the queue."""

import contextlib

import pytest

from agcon.ui.app import Console
from tests.host.scenes import quick
from tests.support.console import console
from tests.support.model_server import Reply

pytestmark = pytest.mark.shared_host


async def holds(operator, text):
    composer = operator.deck.talk.composer
    await operator.until(lambda: composer.text == text)


async def test_history_and_drafts_are_there_after_a_restart(agcon, model):
    model.script(Reply("Heard one."), Reply("Heard two."))
    async with console(agcon, agent="a") as operator:
        await operator.sees("Message a")
        operator.send("check the disks")
        await operator.sees("Heard one.", "✓ completed")
        operator.send("/etc/hosts")
        await operator.sees("Heard two.")
        operator.press(*"top", "ctrl+j", *"end")
        operator.press("escape", "i", "ctrl+n")
        await operator.sees("Defined in")
        operator.press("enter")
        await operator.sees("New conversation with a", "enter send")
        operator.type("unbegun")
        await holds(operator, "unbegun")
    assert model.sent("user")[-1] == "/etc/hosts"

    async with console(agcon) as operator:
        await operator.sees("Heard two.")
        await holds(operator, "top\nend")
        operator.press("i", "up", "up")
        await holds(operator, "/etc/hosts")
        operator.press("up")
        await holds(operator, "check the disks")
        operator.press("down", "down")
        await holds(operator, "top\nend")
        operator.press("ctrl+r", *"nowhere")
        await operator.sees("No earlier message has this.")
        operator.press("escape")
        await holds(operator, "top\nend")
        operator.press("ctrl+r", *"DISK", "enter", "!")
        await holds(operator, "check the disks!")
        operator.press("up")
        await holds(operator, "top\nend")
        operator.press("down", "ctrl+u", *"/new a", "enter")
        await holds(operator, "unbegun")
    assert len(model.requests) == 2


async def test_commands_complete_and_act_and_a_wrong_one_is_never_sent(agcon, model):
    agcon.configure(a={"handoffs": ["b"]}, b={})
    model.script(Reply("First."), Reply("Emptied."), Reply("Taken over."))
    conversation = agcon("run", "--agent", "a", "go")["id"]
    async with console(agcon) as operator:
        await operator.sees("First.")
        operator.press("i", *"/ren")
        await operator.sees("/rename [TITLE]", "Give the conversation a title")
        operator.press("tab", *"[b] disks", "enter")
        await operator.sees("Conversation · [b] disks")
        operator.send("/budget lots")
        await operator.sees("Not done.", "such as 2.50")
        operator.press(*["backspace"] * 4, "7", "enter")
        await operator.is_told("The cap is now $7.00.")
        operator.send("/tmp is full")
        await operator.sees("Not sent. There is no command /tmp.")
        operator.press("home", "/", "enter")
        await operator.sees("Emptied.", "✓ completed")
        operator.send("/fork")
        await operator.sees("Fork?")
        operator.press("escape")
        await operator.no_longer_sees("Fork?")
        operator.send("/handoff b")
        await operator.sees("Taken over.", "Message b")
    delivered = agcon.events(conversation, "message_delivered")
    assert [one["text"] for one in delivered if one["origin"] == "operator"] == [
        "go",
        "/tmp is full",
    ]


async def test_files_complete_before_the_conversation_exists_and_after(agcon, model):
    (agcon.workspace / "run books").mkdir()
    (agcon.workspace / "run books" / "restart.md").write_text("")
    (agcon.workspace / "app.toml").write_text("")
    model.script(Reply("Read."))
    async with console(agcon, agent="a") as operator:
        await operator.sees("Message a", "Workspace:")
        operator.press(*"read @rbrest", "tab")
        await holds(operator, 'read @"run books/restart.md" ')
        operator.press("enter")
        await operator.sees("Read.")
        operator.type("@ptm")
        await operator.sees("app.toml", within=operator.deck.talk.composer.completion.menu)
        operator.press("enter")
        await holds(operator, "@app.toml ")


async def test_a_huge_paste_is_one_label_and_is_sent_whole(agcon, model):
    huge, large = "y\r" * 2_500_000, "a line of a log\n" * 1_000
    model.script(Reply("Got it."))
    async with console(agcon, agent="a") as operator:
        composer = operator.deck.talk.composer
        await operator.sees("Message a")
        operator.paste(huge)
        operator.press("left", "left", "!")
        await operator.sees("[paste 1: 2,500,000 lines", "]!")
        assert composer.draft.message == "y\n" * 2_500_000 + "!"
        operator.press("ctrl+l")
        await operator.sees("too large to edit here")
        operator.press("escape")
        await operator.no_longer_sees("too large to edit here")
        operator.press("backspace", "backspace", *"log: ")
        await holds(operator, "log: ")
        operator.paste(large)
        operator.press("ctrl+l")
        await holds(operator, f"log: {large}")
        operator.press("ctrl+z")
        await operator.sees("log: [paste 2: 1,000 lines")
        assert not model.requests
        operator.press("end", ".", "enter")
        await operator.sees("Got it.")
    assert model.sent("user")[-1].endswith(f"log: {large}.")


async def test_a_queued_message_is_taken_back_by_key_or_click(agcon, model):
    model.script(Reply(quick()))
    conversation = agcon("run", "go", status=3)["id"]
    async with console(agcon) as operator:
        await operator.sees("y allow")
        operator.press("i", *"//tmp too", "enter", *"two", "enter", *"draft")
        await operator.sees("queued  /tmp too", "queued  two")
        operator.press("alt+up")
        await holds(operator, "two\ndraft")
        await operator.no_longer_sees("queued  two")
        await operator.until(lambda: operator.deck.talk.query_one("Queue").size.height == 1)
        queue = operator.deck.talk.query_one("Queue")
        await operator.pilot.click(queue, offset=(queue.size.width - 2, 0))
        await holds(operator, "//tmp too\ntwo\ndraft")
    assert agcon("show", conversation)["queued"] == []


async def test_an_editor_rewrites_the_draft_and_one_that_fails_loses_nothing(agcon, monkeypatch):
    # A headless console has no terminal to hand over.
    monkeypatch.setattr(Console, "suspend", lambda _: contextlib.nullcontext())
    async with console(agcon, agent="a") as operator:
        await operator.sees("Message a")
        operator.type("draft")
        for editor, told, left in (
            ("no-such-editor", "Cannot run the editor", "draft"),
            ("false", "status 1. The draft is unchanged", "draft"),
            ("""sh -c 'rm "$0"'""", "Cannot use a file", "draft"),
            ("""sh -c 'echo " more" >> "$0"'""", "", "draft more"),
            ("""sh -c 'echo half > "$0"; exit 3'""", "status 3, but saved this", "half"),
        ):
            monkeypatch.setenv("VISUAL", editor)
            operator.press("ctrl+x")
            await operator.is_told(told)
            await holds(operator, left)
        operator.press("ctrl+z")
        await holds(operator, "draft more")


async def test_a_read_only_console_says_so_and_takes_nothing(agcon, model):
    model.script(Reply("Done."))
    agcon("run", "go")
    async with console(agcon, read_only=True) as operator:
        composer = operator.deck.talk.composer
        await operator.sees("Done.", "Read-only: this console watches")
        operator.app.main.set_focus(composer)
        operator.paste("pasted")
        operator.press(*"/stop", "up", "ctrl+r", "enter", "escape")
        await operator.until(lambda: operator.deck.talk.transcript.has_focus)
        assert composer.text == ""
