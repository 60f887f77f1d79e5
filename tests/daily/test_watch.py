import pytest

from tests.host.scenes import effects, quick
from tests.support.console import NARROW, console
from tests.support.model_server import Gate, Refusal, Reply
from tests.support.waiting import until

pytestmark = pytest.mark.shared_host


def streaming(agcon, title, *parts):
    agcon.model.script(Reply(f"On {title}. ", gate := Gate(), *parts))
    started = agcon("run", title, "--detach")
    until(gate.reached.is_set)
    return started["id"], gate


def rows(operator):
    return [root.title for root in operator.app.screen.table.rows]


def states(agcon):
    return {one["title"]: one["state"] for one in agcon("ls")}


async def test_needs_come_first_but_never_push_the_row_under_the_cursor(emptied, model):
    _, gate = streaming(emptied, "backfill", quick())
    streaming(emptied, "migrate")
    model.script(Reply("All is well."))
    emptied("run", "check")
    async with console(emptied) as operator:
        await operator.sees("All is well.")
        operator.press("ctrl+t")
        await operator.sees("3 conversations", "calling openai-compatible:m")
        assert rows(operator) == ["migrate", "backfill", "check"]

        operator.press("j")
        await operator.until(lambda: operator.app.screen.table.current)
        gate.set()
        await operator.sees("Approve: shell echo quick")
        assert rows(operator) == ["migrate", "backfill", "check"]
        operator.press("G")
        await operator.until(lambda: rows(operator) == ["backfill", "migrate", "check"])

        operator.press("/", *"wait back", "enter", "enter")
        await operator.sees("1 Conversation · backfill", "y allow")


async def test_marked_rows_are_stopped_resumed_archived_and_deleted_together(emptied, model):
    for title in ("one", "two", "spared"):
        streaming(emptied, title)
    async with console(emptied, NARROW) as operator:
        await operator.sees("On spared.")
        operator.press("ctrl+t", "j", "j", "space", "space")
        await operator.sees("2 marked")
        await operator.act("x")
        await operator.sees("Stop 2 conversations?")
        operator.press("y")
        await operator.is_told("Stopped 2 of 2.")
        assert states(emptied) == {"one": "cancelled", "two": "cancelled", "spared": "running"}

        model.script(Reply("Again."), Reply("Again."))
        await operator.act("r")
        await operator.sees("Resume 2 conversations?")
        operator.press("y")
        await operator.until(lambda: operator.screen.count("Again.") == 2)

        await operator.act("asterisk", "asterisk", "e")
        await operator.is_told("Archived 2 of 3.\nspared: ")
        await operator.sees("1 conversation ")
        await operator.act("escape", "a")
        await operator.sees("3 conversations · by state · with archived")
        operator.press("/", *"completed", "enter", "asterisk", "D")
        await operator.sees("Delete 2 conversations?", "This cannot be")
        operator.press("y")
        await operator.sees("0 conversations")
    assert [one["title"] for one in emptied("ls", "--archived")] == ["spared"]


async def test_tiles_are_live_and_leave_the_open_transcript_whole(emptied):
    gates = [streaming(emptied, name, f"{name} went on.")[1] for name in ("p", "q", "r", "s", "t")]
    async with console(emptied) as operator:
        await operator.sees("1 Conversation · t", "On t.")
        operator.press("ctrl+t", "t")
        await operator.sees("On t.", "On s.", "On r.", "On q.")
        gates[3].set()
        await operator.sees("On s. s went on.")
        assert "On p." not in operator.screen

        operator.press("escape", "escape")
        await operator.sees("1 Conversation · t")
        gates[4].set()
        await operator.sees("On t. t went on.", "3 running")

        operator.press("ctrl+t", "t", "2", "enter")
        await operator.sees("1 Conversation · q", "On q.")
        gates[1].set()
        await operator.sees("On q. q went on.")


async def test_a_message_that_nobody_takes_stays_in_its_dialog(emptied, model):
    model.script(Reply("Done."))
    name = emptied("run", "doomed")["id"]
    async with console(emptied) as operator:
        await operator.sees("Done.")
        operator.press("ctrl+t", "j", "m", *"a long thought")
        await operator.sees("Message 1 conversation", "a long thought")
        emptied("delete", name, "--yes")
        operator.press("enter")
        await operator.sees("Not sent.", "doomed: ", "a long thought")


async def test_a_read_only_console_shows_all_and_changes_nothing(emptied, model):
    model.script(Refusal(400, "No."), Reply(quick()))
    emptied("run", "broken", status=1)
    waiting = emptied("run", "gated", status=3)
    before = emptied("ls")
    async with console(emptied, read_only=True) as operator:
        await operator.sees("read-only", "2 need you")
        operator.press("ctrl+g")
        await operator.sees("command: echo quick")
        assert "y allow" not in operator.screen
        assert "x stop" not in operator.screen
        operator.press("ctrl+p", *"delete")
        await operator.sees("Nothing is called that.")
        operator.press("escape")
        for keys in ("y", "a", "n", "r", "x", "h", "b", "f", "u", "R", "kD", "kW"):
            await operator.act(*keys)
        await operator.act("ctrl+n", "f2", "i", *"hello", "enter", "escape")
        await operator.act("ctrl+t", "asterisk", "x", "r", "e", "D", "m")
        await operator.sees("2 marked")
        await operator.is_told("This console is read-only.")
        assert operator.app.fleet.desk.link.only_watches
    assert (emptied("ls"), effects(emptied)) == (before, [])
    assert emptied("show", waiting["id"])["state"] == "waiting"
