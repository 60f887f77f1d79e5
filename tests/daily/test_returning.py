"""Being told: while the console is open, and on coming back to it."""

import pytest

from agcon.ui.state import fleet
from agcon.ui.state.marks import Marks
from tests.host.scenes import quick
from tests.support.console import console
from tests.support.model_server import Refusal, Reply, call

pytestmark = pytest.mark.shared_host


def has_marks(operator):
    return operator.until(lambda: operator.app.fleet.seat.marks.of("local"))


async def test_on_return_it_says_what_happened_and_where_the_unread_begins(emptied, model):
    emptied.configure(a={"approval": "auto"})
    model.script(Reply("Seen before."))
    old = emptied("run", "nightly")["id"]
    async with console(emptied) as operator:
        await operator.sees("Seen before.")
        await has_marks(operator)
        assert "away" not in operator.screen

    model.script(Reply(call("write_file", path="report.md", content="x")), Reply("Not seen yet."))
    emptied("send", old, "again")
    model.script(Refusal(400, "Out of quota."))
    emptied("run", "drain", status=1)
    async with console(emptied) as operator:
        await operator.sees("While you were away: 1 finished, 1 failed, 1 file changed, at least $")
        await operator.act("L")
        await operator.sees("Since ")
        operator.press("j")
        await operator.sees("Changed: report.md")
        operator.press("enter")
        await operator.sees("Seen before.", "─ new ─", "Not seen yet.")
        screen = operator.screen
        assert (
            screen.index("Seen before.") < screen.index("─ new ─") < screen.index("Not seen yet.")
        )

    async with console(emptied) as operator:
        await operator.until(lambda: operator.app.fleet.desk.absence.left_at)
        await operator.act("L")
        await operator.is_told("Nothing happened while you were away.")


async def test_a_console_that_was_left_open_says_so_at_the_next_key(emptied, model):
    async with console(emptied) as operator:
        await has_marks(operator)
        model.script(Reply("Done."))
        emptied("run", "nightly")
        await operator.sees("✓ nightly")
        assert operator.app.fleet.is_unread(operator.app.fleet.roots[0])

        operator.app.fleet.stirred_at -= fleet.AWAY_SECONDS + 1
        operator.press("escape")
        await operator.sees("While you were away: 1 finished, $0.0016 spent")


async def test_each_absence_moves_the_unread_line_and_the_watch_view_is_one(emptied, model):
    model.script(Reply("Seen."), Reply("Missed once."), Reply("Missed twice."))
    async with console(emptied, agent="a") as operator:
        fleet_ = operator.app.fleet

        async def misses(message, reply):
            cursor = emptied("send", fleet_.desk.target, message)["cursor"]
            await operator.until(lambda: fleet_.desk.summary.cursor >= cursor)
            await operator.sees(reply)

        def unread():
            return operator.text_of(operator.deck.talk.transcript).partition("─ new ─")[2]

        await operator.sees("Message a")
        await has_marks(operator)
        operator.send("begun here")
        await operator.sees("Seen.", "✓ completed")
        operator.press("ctrl+t")
        await operator.sees("1 conversation ")
        await misses("second", "Missed once.")
        assert fleet_.is_unread(fleet_.roots[0])
        operator.press("escape")
        await operator.until(lambda: "second" in unread() and "Seen." not in unread())

        operator.press("x")
        await operator.until(lambda: operator.deck.talk.composer.text == "x")
        await misses("third", "Missed twice.")
        fleet_.stirred_at -= fleet.AWAY_SECONDS + 1
        operator.press("x")
        await operator.until(lambda: "third" in unread() and "second" not in unread())


async def test_what_happens_out_of_sight_rings_and_what_was_there_before_does_not(emptied, model):
    emptied.configure('[notify]\non = ["need", "failure"]\ndesktop = "osc777"', a={})
    model.script(Reply(quick()), Reply("Quiet."), Reply(quick("new")))
    emptied("run", "old", status=3)
    async with console(emptied) as operator:
        written = []
        operator.app._driver.write = written.append
        await operator.sees("y allow")
        emptied("run", "unwanted")
        emptied("run", "urgent", status=3)
        await operator.until(lambda: "\x1b]2;2 for you · agcon\x07" in "".join(written))
        operator.press("ctrl+q")
        await operator.until(lambda: "\x1b[23;0t" in written)

    assert [one for one in written if one == "\a" or "777" in one] == [
        "\x1b]777;notify;agcon: Needs you: urgent;Approval: shell echo new >> effects\x07",
        "\a",
    ]


def test_two_consoles_keep_what_either_has_read_and_a_damaged_file_is_no_fault(tmp_path):
    (path := tmp_path / "read.json").write_text('{"hosts": {"local": 3')
    first = Marks(path)
    first.start("local", 10, 1.0)
    first.save()
    second = Marks(path)
    first.has_read("local", "a", 20)
    second.has_read("local", "b", 30)
    first.save()
    second.save()

    assert [Marks(path).read_to("local", name) for name in "abc"] == [20, 30, 10]
