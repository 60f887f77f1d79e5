import pytest

from agcon.ui.places import usual_keymap
from tests.host.scenes import effects, quick
from tests.support.console import NARROW, console
from tests.support.model_server import Gate, Reply, shell

pytestmark = pytest.mark.shared_host


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("Q", "Q"),
        ("Ctrl+S", "^s"),
        ("^s", "^s"),
        ("ctrl-s", "^s"),
        ("shift+q", "Q"),
        (9, "9"),
        ("F5", "f5"),
        (",", ","),
        ("alt+x", "alt+x"),
        (["f9", "Q"], "f9"),
        ([], ""),
    ],
)
def test_a_key_is_read_as_people_write_it(written, shown):
    keymap = usual_keymap()

    assert (keymap.rebind({"fork": written}), keymap.shown("fork")) == ([], shown)


@pytest.mark.parametrize(
    ("table", "problem"),
    [
        ({"frok": "Q"}, "keys.frok: unknown action. Did you mean 'fork'?"),
        ({"fork": "hyper+x"}, "keys.fork: 'hyper+x' is no key."),
        ({"fork": ""}, "keys.fork: '' is no key."),
        ({"fork": True}, "keys.fork: expected a key"),
        ({"fork": "ctrl+i"}, "keys.fork: most terminals send ctrl+i as tab."),
        ({"fork": "x"}, "keys.fork: x is also the key of stop."),
        ({"fork": "y"}, "keys.fork: y is also the key of answer.yes."),
        ({"fork": "U"}, "keys.fork: U is also the key of workspace.restore."),
        ({"fork": "ctrl+q"}, "keys.fork: ^q is also the key of detach."),
        ({"fork": "escape"}, "keys.fork: esc is also the key of "),
    ],
)
def test_a_wrong_or_clashing_key_is_named_and_leaves_the_usual_one(table, problem):
    keymap = usual_keymap()

    (told,) = keymap.rebind(table | {"trace": {"slowest": "Z"}})

    assert told.startswith(problem)
    assert (keymap.shown("fork"), keymap.shown("trace.slowest")) == ("f", "Z")


def test_two_keys_can_be_swapped_and_one_that_comes_back_is_checked_too():
    keymap = usual_keymap()

    assert keymap.rebind({"fork": "x", "stop": "f"}) == []
    assert len(keymap.rebind({"fork": "x", "stop": "z"})) == 2
    assert keymap.chosen == {}


def test_the_command_lists_the_keys_in_force_or_what_is_wrong(agcon):
    agcon.configure('[keys]\nstop = ["ctrl+s", "f9"]', a={})
    listed = {row["name"]: row for row in agcon("keys")}
    agcon.configure('[keys]\nstop = "f"', a={})

    assert listed["stop"] == {"name": "stop", "keys": ["ctrl+s", "f9"], "does": "stop"}
    assert all(row["does"] for row in listed.values())
    assert "config.toml: keys.stop: f is also the key of fork." in agcon.error("keys", status=2)


async def test_saved_keys_apply_at_once_show_in_hints_and_never_fire_while_typing(emptied, model):
    agcon = emptied
    model.script(Reply(quick()), Reply("Done."))
    agcon("run", "go", status=3)
    async with console(agcon) as operator:
        await operator.sees("y allow")
        agcon.configure('[keys]\nanswer.yes = "Y"\nnew = "q"\nfork = "x"', a={})
        await operator.sees("Y allow", "q new")
        await operator.reads("keys.fork: x is also the key of stop.", operator.app.main._top)

        operator.press("y", "i", "q", "Y")
        await operator.until(lambda: operator.deck.talk.composer.text == "qY")
        assert effects(agcon) == []
        operator.press("escape", "escape", "Y")
        await operator.sees("Done.")
    assert effects(agcon) == ["quick"]


async def test_sentences_and_hints_name_the_chosen_key_or_else_the_palette(emptied, model):
    agcon, keys = emptied, '[keys]\nread_item = "Q"\nhandoff = "f7"\nstop = []'
    agcon.configure(keys, a={"handoffs": ["b"]}, b={})
    model.script(Reply(shell("true\n" * 40)), Reply("Busy", Gate()))
    agcon("run", "go", status=3)
    async with console(agcon, size=NARROW) as operator:
        await operator.sees("there is more: Q shows all", "n deny", "f7 hand off")
        await operator.reads("Hand off to: b f7", operator.deck.talk._status)
        await operator.act("n")
        await operator.sees("Busy", "Enter steers")
        await operator.act("f7")
        await operator.is_told("Stop it with the palette's “stop”, or wait")


async def test_the_palette_and_the_mouse_do_what_keys_do(emptied, model):
    agcon = emptied
    model.script(Reply(quick("one")), Reply(quick("two")), Reply("Done."))
    agcon("run", "go [/x]", status=3)
    async with console(agcon) as operator:
        await operator.sees("y allow")
        await operator.choose("item allow")
        await operator.sees("command: echo two", "y allow")
        await operator.click("y allow")
        await operator.sees("Done.")

        await operator.choose("trace slowest")
        await operator.until(lambda: operator.app.focused is operator.deck.trace)
        await operator.click("? help")
        await operator.sees("In any list")
        await operator.click("esc close")
        await operator.no_longer_sees("In any list")
        await operator.click("agcon")
        await operator.sees("Palette")
        operator.type("go to")
        await operator.sees("Go to: go [/x]")
    assert effects(agcon) == ["one", "two"]
