"""The transcript: search, the unread line, moving by block, selecting and copying."""

import pytest
from textual import events

from agcon.ui.state import reading
from tests.host.scenes import effects, quick
from tests.support.console import NARROW, console
from tests.support.model_server import Reply, shell

pytestmark = [pytest.mark.shared_host, pytest.mark.usefixtures("quick_fingers")]

PARAGRAPHS = [f"Paragraph {number}.\n\n" for number in range(60)]


@pytest.fixture
def small_window(monkeypatch):
    """So that a few turns do not fit in what the transcript holds."""
    monkeypatch.setattr(reading, "PAGE_ENTRIES", 2)
    monkeypatch.setattr(reading, "MOST_ENTRIES", 10)


@pytest.fixture(autouse=True)
def over_ssh(monkeypatch):
    """Keeps the tests off this machine's clipboard."""
    monkeypatch.setenv("SSH_TTY", "/dev/pts/9")


def current_match(operator):
    """The row that has it, and what is marked in that row."""
    transcript = operator.deck.talk.transcript
    for strip in map(transcript.render_line, range(transcript.size.height)):
        if lit := "".join(one.text for one in strip if one.style and one.style.underline):
            return strip.text.strip("▎│ "), lit
    return None


async def lands_on(operator, row, lit):
    await operator.until(lambda: current_match(operator) == (row, lit))


def mouse(operator, kind, x, y):
    left, top = operator.deck.talk.transcript.content_region.offset
    operator.app.post_message(kind(None, left + x, top + y, 0, 0, 1, False, False, False))


def cell_of(operator, text):
    rows = operator.text_of(operator.deck.talk.transcript).split("\n")
    return next((row.index(text), y) for y, row in enumerate(rows) if text in row)


def click(operator, text, times=1):
    cell = cell_of(operator, text)
    for kind in (events.MouseDown, events.MouseUp) * times:
        mouse(operator, kind, *cell)


@pytest.mark.usefixtures("small_window")
async def test_a_search_goes_through_all_of_a_conversation_and_round(agcon, model):
    agcon.configure(a={"approval": "auto"})
    model.script(Reply(shell("seq 99; echo in the out${x}put: NEE${x}DLE; seq 99")))
    model.script(*[Reply(shell(f"echo {number}")) for number in range(6)])
    model.script(Reply("Early needle.\n\n", *PARAGRAPHS, "Late needle.\n\n", *PARAGRAPHS[:30]))
    conversation = agcon("run", "the 漢字 needle")["id"]
    async with console(agcon, size=NARROW) as operator:
        transcript = operator.deck.talk.transcript
        await operator.sees("Paragraph 29.")
        operator.press("/", *"needle", "enter")
        await lands_on(operator, "Late needle.", "needle")
        operator.press("N", "N")
        await lands_on(operator, "in the output: NEEDLE", "NEEDLE")
        operator.press("N")
        await lands_on(operator, "the 漢字 needle", "needle")
        operator.press("N")
        await lands_on(operator, "Late needle.", "needle")
        await operator.sees("wrapped")
        operator.press("/", *'"[(*', "enter")
        await operator.sees("no match")
        operator.press("escape", "[")
        await operator.sees("▎the 漢字 needle")

        desk = operator.app.main.desk
        first = transcript.current
        desk.begin("a")
        await operator.sees("New conversation with a")
        desk.open(conversation)
        transcript.land_on(first.id, first.position, "漢字")
        await lands_on(operator, "the 漢字 needle", "漢字")


async def test_the_keys_of_a_search_never_answer_an_item(agcon, model):
    model.script(Reply("one any, two any", quick()), Reply("Denied, then."))
    agcon("run", "go", status=3)
    async with console(agcon) as operator:
        await operator.sees("n deny")
        operator.press("/", *"any", "enter", "n", "N", "n", "y")
        await operator.sees("ends the search, so that you can answer", "wrapped")
        operator.press("0", "n", "1", "escape", "n")
        await operator.is_told("The search has ended, so this key now answers")
        assert (len(agcon("inbox")), effects(agcon)) == (1, [])
        await operator.sees("n deny")
        operator.press("n")
        await operator.sees("Denied, then.")


@pytest.mark.usefixtures("small_window")
async def test_a_conversation_opens_at_what_is_unread(agcon, model):
    agcon.configure(a={"approval": "auto"})
    model.script(Reply("Read already."), *[Reply(shell(f"echo {number}")) for number in range(3)])
    model.script(Reply(*PARAGRAPHS), Reply("Short."))
    conversation = agcon("run", "first")["id"]

    async def visit(*texts):
        async with console(agcon) as operator:
            await operator.sees(*texts)
            rows = operator.text_of(operator.deck.talk.transcript).split("\n")
            operator.press("G", "i")
            await operator.sees("enter send")
            return [row.strip() for row in rows]

    assert not any("── new" in row for row in await visit("Read already."))
    agcon("send", conversation, "second")
    rows = await visit("── new ──", "G end")
    assert (rows[0][:6], rows[2]) == ("── new", "second")
    agcon("send", conversation, "third")
    rows = await visit("Paragraph 59.", "── new ──", "Short.")
    assert rows[rows.index("third") - 2].startswith("── new")


async def test_what_a_fork_inherits_is_not_new(agcon, model):
    model.script(Reply("Inherited."))
    conversation = agcon("run", "first")["id"]
    async with console(agcon) as operator:
        await operator.sees("Inherited.")
        fork, desk = agcon("fork", conversation)["id"], operator.app.fleet.desk
        await operator.until(lambda: desk.board.get(fork))
        desk.open(fork)
        await operator.sees("Inherited.", "── new", "Forked from")
        text = operator.text_of(operator.deck.talk.transcript)
        assert text.index("Inherited.") < text.index("── new") < text.index("Forked from")


async def test_blocks_words_and_rows_are_chosen_and_copied_by_key_and_by_mouse(agcon, model):
    agcon.configure(a={"approval": "auto"})
    wrapped = "A **long** paragraph " + "that wraps " * 12 + "to its end."
    code = "def f():\n    return 1"
    model.script(Reply(*PARAGRAPHS[:20], shell("echo hid${x}den")))
    model.script(Reply(f"{wrapped}\n\n```python\n{code}\n```\n\nSee /var/log/app.log now."))
    agcon("run", "go")
    async with console(agcon, size=NARROW) as operator:
        transcript = operator.deck.talk.transcript

        async def copies(text):
            await operator.until(lambda: transcript.marked_text == text)
            operator.press("C")
            await operator.until(lambda: operator.app.clipboard == text)

        await operator.sees("app.log now.")
        operator.press("{", "{", "C")
        await operator.until(lambda: operator.app.clipboard == code)
        operator.press("{", "right", "shift+right", "shift+right")
        await copies("A **long** paragraph")
        operator.press("escape", "shift+down", "shift+down", "shift+down", "shift+down")
        await copies(wrapped)

        click(operator, "log/app", times=1)
        await operator.until(lambda: not transcript.marked)
        await operator.pilot.click(transcript, offset=cell_of(operator, "app.log"), times=2)
        await copies("/var/log/app.log")
        click(operator, "shell echo")
        await operator.sees("│ hidden")
        await operator.pilot.click(transcript, offset=cell_of(operator, "shell echo"))
        await operator.no_longer_sees("│ hidden")

        x, y = cell_of(operator, "return")
        mouse(operator, events.MouseDown, x + 5, y)
        await operator.until(lambda: operator.app.mouse_captured)
        mouse(operator, events.MouseMove, 0, -2)
        await operator.until(lambda: transcript.marked_text.startswith("you\ngo\n\nParagraph 0."))
        mouse(operator, events.MouseUp, 0, -2)
        assert transcript.marked_text.endswith("def f():\n    return")


async def test_the_start_of_a_long_conversation_is_at_hand_and_joins_the_rest(
    agcon, model, monkeypatch
):
    monkeypatch.setattr(reading, "PAGE_ENTRIES", 9)
    agcon.configure(a={"approval": "auto"})
    model.script(*[Reply(*PARAGRAPHS[:12], shell(f"echo {number}")) for number in range(6)])
    model.script(Reply("The end."))
    agcon("run", "The beginning.")
    async with console(agcon, size=NARROW) as operator:
        await operator.sees("The end.")
        held, transcript = operator.app.main.desk.opened.reading, operator.deck.talk.transcript
        await operator.until(lambda: held._start and held._meanwhile is None)

        transcript.action_start()

        assert "The beginning." in operator.text_of(transcript)

        def pages_to_the_end():
            transcript.action_page(1)
            return "The end." in operator.text_of(transcript)

        await operator.until(pages_to_the_end)
        titles = [one.call.title for one in held.timeline.entries if one.kind == "tool"]
        assert titles == [f"echo {number}" for number in range(6)]
