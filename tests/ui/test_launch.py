"""What the console does without as it opens, and that it makes up for it afterwards."""

import subprocess
import sys

import pytest
from textual.app import App
from textual.widgets import Static

from agcon.cli import parser
from agcon.model.errors import UsageError
from agcon.protocol import spawning
from agcon.ui import curtain, preloading
from agcon.ui.curtain import Curtained
from tests.support.waiting import eventually

LAUNCH = """
import sys
from agcon.cli import console, main, parser
parser.parse(["--agent", "a"])
print(parser.build.cache_info().currsize, *sys.modules)
import asyncio
from agcon.home import Home
from agcon.ui import app, preloading
app.Console(Home.locate(), app.Opening())
print(*sys.modules)
preloading.AFTER_SECONDS = preloading.BETWEEN_SECONDS = 0
asyncio.run(preloading.preload())
print(*sys.modules)
"""


def test_the_host_is_spawned_before_the_slow_imports_and_the_console_opens_without_the_rest():
    printed = subprocess.check_output([sys.executable, "-c", LAUNCH], text=True).splitlines()
    at_spawn, at_opening, later = (set(line.split()) for line in printed)
    put_off = {"pygments", "rich.syntax", "agcon.ui.dialogs.sheet", *preloading.MODULES}

    assert printed[0].startswith("0 ")
    assert "agcon.protocol.spawning" in at_spawn
    assert not at_spawn & {"asyncio", "pydantic", "rich", "textual", "websockets"}
    assert at_opening & put_off <= {"agcon.ui.actions.repairs", "agcon.ui.actions.turns"}
    assert put_off <= later


@pytest.mark.parametrize(
    "line",
    ["", "--agent ls", "--agent=a --read-only", "--host h ls", "--workspace w run go", "--json"],
)
def test_the_short_way_to_the_console_parses_as_the_whole_grammar_does(line):
    assert parser.parse(line.split()) == parser.build().parse_args(line.split())


def test_a_mistyped_command_still_gets_the_whole_grammars_advice():
    with pytest.raises(UsageError, match="Did you mean 'inbox'"):
        parser.parse(["--host", "h", "inbx"])


def test_a_host_that_is_still_starting_is_not_spawned_again(agcon, monkeypatch, tmp_path):
    """Each stand-in for a host says so, and then waits until a file appears."""
    script = 'echo >> "$0/spawned"; until [ -e "$0/go" ]; do sleep 0.01; done; echo ready'
    monkeypatch.setattr(spawning, "host_command", lambda _: ["sh", "-c", script, str(tmp_path)])

    spawning.spawn_ahead(agcon.home)
    verdict = spawning.spawn(agcon.home)
    (tmp_path / "go").touch()

    assert verdict.result(60) == spawning.READY
    assert (tmp_path / "spawned").read_text() == "\n"
    assert spawning.spawn(agcon.home).result(60) == spawning.READY
    assert (tmp_path / "spawned").read_text() == "\n\n"


class Stage(App):
    def __init__(self):
        super().__init__()
        self.paints = []

    def get_default_screen(self):
        return Curtained()

    def _display(self, screen, renderable):
        if renderable is not None:
            self.paints.append(renderable.render_segments(self.console))


async def test_nothing_is_painted_until_the_screen_is_unveiled(monkeypatch):
    monkeypatch.setattr(curtain, "LONGEST_SECONDS", 3_600)
    async with (app := Stage()).run_test():
        await app.screen.mount(words := Static("All there"))
        await eventually(lambda: words.size.height)
        assert app.paints == []

        app.screen.unveil()

        assert "All there" in (await eventually(lambda: app.paints))[0]


async def test_a_screen_that_nobody_unveils_shows_all_the_same():
    async with (app := Stage()).run_test():
        await eventually(lambda: app.paints)
