"""Writing to agents, and reading what they say."""

import pytest

from tests.host.scenes import effects, quick, release, slow
from tests.support.console import NARROW, console
from tests.support.model_server import Gate, Reasoning, Reply, shell

pytestmark = [pytest.mark.shared_host, pytest.mark.usefixtures("quick_fingers")]


async def test_a_reply_streams_as_markdown_and_the_panes_count_it(agcon, model):
    model.script(Reply(Reasoning("Hmm."), "# Plan\n\nThe **first** half", gate := Gate(), " ends."))
    async with console(agcon, agent="a") as operator:
        await operator.sees("Message a", "New conversation with a")
        operator.send("hello there")
        await operator.sees("thinking Hmm.", "The first half", "1 running", "calling openai")
        assert "# Plan" not in operator.screen
        gate.set()
        await operator.sees("The first half ends.", "✓ completed", "0 running")
        await operator.sees("$0.0016", "1 model call", "400 cached", within=operator.deck.budget)
        await operator.sees("turn 1 hello", "   m   ", within=operator.deck.trace)
        await operator.sees("✓ hello there", "$0.0016", within=operator.deck.conversations)


async def test_a_long_title_has_the_whole_width_of_the_list(agcon, model):
    model.script(Reply("In March."))
    agcon("run", "When does the certificate expire?")
    async with console(agcon) as operator:
        await operator.sees("✓ When does the certif…", within=operator.deck.conversations)


async def test_two_quick_messages_reach_one_conversation_in_order(agcon, model):
    model.script(*[Reply("Heard.")] * 2)
    async with console(agcon, agent="a") as operator:
        await operator.sees("Message a")
        operator.press(*"onx", "backspace", *"e ", "enter")
        operator.send("two")
        operator.type("a draft")
        await operator.until(lambda: model.requests and "two" in str(model.sent("user")))
        assert "".join(model.sent("user")).split() == ["one", "two"]
        await operator.until(lambda: operator.deck.talk.composer.text == "a draft")


async def test_a_message_steers_a_running_turn(agcon, model):
    agcon.configure(a={"approval": "auto"})
    model.script(Reply(slow()), Reply("Steered."))
    async with console(agcon, agent="a") as operator:
        await operator.sees("Message a")
        operator.send("go")
        await operator.sees("● shell", "│ working", "Enter steers")
        operator.send("turn left")
        await operator.sees("queued  turn left")
        release(agcon)
        await operator.sees("Steered.")
        await operator.no_longer_sees("queued")
        assert "turn left" in model.sent("user")


async def test_a_message_that_cannot_be_sent_stays_in_the_composer_with_the_reason(agcon):
    agcon.configure(a={"api_key_env": "MISSING_KEY"})
    async with console(agcon, agent="a") as operator:
        await operator.sees("Message a")
        operator.press(*"first", "ctrl+j", *"second", "enter")
        await operator.sees("Not sent.", "MISSING_KEY")
        assert operator.deck.talk.composer.text == "first\nsecond"


async def test_typing_while_an_approval_arrives_sends_a_message_and_answers_nothing(agcon, model):
    model.script(Reply(gate := Gate(), quick()))
    async with console(agcon, agent="a") as operator:
        await operator.sees("Message a")
        operator.send("go")
        operator.type("an")
        gate.set()
        await operator.sees("Approve · a", "^g to answer")
        operator.send("y day")
        await operator.sees("queued  any day")
        # Nor does it matter how quickly the letters follow the key that enters the composer.
        operator.press("escape", "i", *"nay", "enter")
        await operator.sees("queued  nay")
    assert [item["kind"] for item in agcon("inbox")] == ["approval"]
    assert effects(agcon) == []


async def test_a_paste_is_one_draft_and_fires_no_key(agcon, model):
    model.script(Reply(quick()))
    agcon("run", "go", status=3)
    async with console(agcon) as operator:
        await operator.sees("y allow")
        operator.paste("y\ry\r")
        operator.press("i")
        operator.paste("yes\x1b[2J\r" * 200)
        await operator.until(lambda: operator.deck.talk.composer.text == "yes\n" * 200)
    assert (len(agcon("inbox")), effects(agcon), len(model.requests)) == (1, [], 1)


async def test_each_conversation_keeps_its_own_draft(agcon, model):
    model.script(Reply("Older answer."), Reply("Newer answer."))
    agcon("run", "older")
    agcon("run", "newer")
    async with console(agcon) as operator:
        composer = operator.deck.talk.composer
        await operator.sees("Newer answer.")
        operator.press("i", *"for the newer")
        await operator.until(lambda: composer.text == "for the newer")
        operator.press("escape", "0", "j")
        await operator.sees("Older answer.")
        assert composer.text == ""
        operator.press("k")
        await operator.until(lambda: composer.text == "for the newer")
        for visit in range(2):
            await operator.act("ctrl+n")
            await operator.sees("Defined in")
            operator.press("enter")
            await operator.sees("New conversation with a", "enter send")
            assert composer.text == "unsent" * visit
            operator.press(*"unsent", "escape", "0", "g")
            await operator.sees("Newer answer.")


async def test_the_view_stays_put_while_text_streams_and_through_a_resize(agcon, model):
    lines = [f"Paragraph {number}.\n\n" for number in range(90)]
    model.script(Reply(*lines[:60], gate := Gate(), *lines[60:], Gate()))
    async with console(agcon, size=(120, 40), agent="a") as operator:
        transcript = operator.deck.talk.transcript
        await operator.sees("Message a")
        operator.send("go")
        await operator.sees("Paragraph 59.")
        operator.type("a draft")
        operator.press("escape", "pageup", "k")
        await operator.sees("G end", "a draft")
        operator.press("shift+down", "shift+down")
        await operator.until(lambda: transcript.marked_text == "Paragraph 0.\n\nParagraph 1.")
        operator.press("pagedown")
        await operator.no_longer_sees("Paragraph 0.")
        before = operator.text_of(transcript)

        gate.set()
        await operator.sees("↓ 60 new")
        assert operator.text_of(transcript) == before
        await operator.pilot.resize_terminal(40, 10)
        await operator.sees("[1 Conversation]")
        await operator.pilot.resize_terminal(120, 40)
        await operator.until(lambda: operator.text_of(transcript) == before)
        assert operator.deck.talk.composer.text == "a draft"
        assert transcript.marked_text == "Paragraph 0.\n\nParagraph 1."

        operator.press("G")
        await operator.sees("Paragraph 89.")


async def test_a_tool_call_unfolds_and_its_whole_output_opens(agcon, model):
    agcon.configure(a={"approval": "auto"})
    model.script(Reply(shell("seq 100001 400000")), Reply("Counted."))
    conversation = agcon("run", "count")["id"]
    async with console(agcon) as operator:
        await operator.sees("✓ shell seq", "Counted.")
        assert "100001\n" not in operator.text_of(operator.deck.talk.transcript)
        operator.press("k", "k", "enter")
        await operator.sees("│ command: seq 100001 400000", "│ 100002")
        operator.press("O")
        await operator.sees("399999", "following")
        operator.press("/", *"250000", "enter")
        await operator.sees("249999", "250001")
    (ended,) = agcon.events(conversation, "tool_ended")
    printed = agcon.cli("output", conversation, ended["id"]).out
    assert printed.split() == [str(number) for number in range(100_001, 400_001)]


async def test_outside_text_is_shown_as_typed_in_every_pane(agcon, model):
    odd = "[/x] [a=1,b=2] [b"
    agcon.configure(a={"approval": "auto"})
    command = "touch '[a=1,b=2] [b'; printf '[/x]\\033[?1049h\\033]0;owned\\007!'; exit 3"
    model.script(Reply(shell(command)), Reply(f"Said {odd}"))
    agcon("run", odd)
    async with console(agcon) as operator:
        deck = operator.deck
        await operator.sees(f"Conversation · {odd}", f"Said {odd}", "│ [/x]!")
        await operator.sees("[/x] [a=1", within=deck.conversations)
        await operator.sees("[a=1,b=2] [b", within=deck.workspace)
        await operator.sees("[/x]", within=deck.trace)
        assert "\x1b" not in operator.screen


async def test_a_narrow_screen_has_the_panes_as_tabs(agcon, model):
    (agcon.workspace / "notes.txt").write_text("hello")
    model.script(Reply("The answer."))
    agcon("run", "the question")
    async with console(agcon, size=NARROW) as operator:
        await operator.sees("[1 Conversation]", "The answer.", "Inbox", "Message a")
        for key, text in (("2", "notes.txt"), ("3", "turn 1"), ("4", "1 model call")):
            operator.press(key)
            await operator.sees(f"[{key} ", text)
            assert "The answer." not in operator.screen
        operator.press("z")
        await operator.no_longer_sees("Inbox")


async def test_help_lists_the_keys_and_the_palette_changes_the_theme_for_good(agcon):
    async with console(agcon, agent="a") as operator:
        await operator.sees("Message a")
        operator.press("escape", "?")
        await operator.sees("Keys", "h  hand off", "next inbox item")
        operator.press("escape", "ctrl+p")
        await operator.sees("Palette")
        operator.type("theme light")
        await operator.sees("▸Theme: light")
        operator.press("enter")
        await operator.until(lambda: operator.app.theme == "light")
    async with console(agcon, agent="a") as operator:
        assert operator.app.theme == "light"
