"""Named screens from the middle of one real conversation, at both sizes.

After a change that is meant, look at the report, then run `pytest --snapshot-update tests/ui`.
"""

import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from agcon.protocol import greeting
from agcon.ui.app import Opening
from agcon.ui.paint import figures
from tests.support.console import NARROW, WIDE, Operator, forget_the_operator, in_full_colour
from tests.support.model_server import ModelServer, Reasoning, Reply, call, shell
from tests.support.rig import Rig
from tests.support.waiting import until

START = 1_772_546_400.0
FINDING = """The pool is **too small** for the evening peak:

| Hour | Requests | Timeouts |
|---|--:|--:|
| 17:00 | 1,204 | 3 |
| 18:00 | 4,870 | 912 |

```toml
[database]
pool_size = 4  # was 40
```"""


class Scene:
    def __init__(self, folder):
        self.model = ModelServer()
        self.agcon, self.clock = Rig(folder, self.model), folder / "clock"
        self.now = START
        self.advance(0)

    def advance(self, seconds):
        self.now += seconds
        self.clock.with_suffix(".new").write_text(str(self.now))
        self.clock.with_suffix(".new").replace(self.clock)

    def after(self, seconds, *parts):
        return lambda _: self.advance(seconds) or Reply(*parts)

    def play(self):
        agcon = self.agcon
        (agcon.workspace / "logs").mkdir()
        (agcon.workspace / "logs" / "app.log").write_text("pool timeout\n" * 912)
        (agcon.workspace / "app.toml").write_text('[database]\nname = "orders"\npool_size = 4\n')
        agcon.configure(triage={"handoffs": ["dba"], "budget": {"usd": 0.01}}, dba={"name": "DBA"})
        self.model.script(
            self.after(1, "It runs until March."),
            self.after(2, Reasoning("The log first."), call("read_file", path="logs/app.log")),
            self.after(3, FINDING, call("edit_file", path="app.toml", old_text="4", new_text="40")),
            self.after(1.5, "The service has to load it.", shell("systemctl reload orders")),
        )
        agcon("run", "When does the certificate expire?", "--workspace", agcon.workspace)
        self.advance(60)
        waiting = agcon("run", "Why do orders time out?", "--workspace", agcon.workspace, status=3)
        self.advance(4)
        agcon.answer(waiting, "allow", status=3)
        self.advance(3)


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    scene = Scene(tmp_path_factory.mktemp("scene").resolve())
    home = scene.agcon.home
    private = {"HOME": str(home.data_dir), "AGCON_HOME": str(home.data_dir), "TZ": "UTC"}
    launcher = [sys.executable, Path(__file__).with_name("stepped_host.py"), scene.clock]
    with pytest.MonkeyPatch.context() as patch:
        for name in set(os.environ) - {"PATH", "LANG", "LD_LIBRARY_PATH"}:
            patch.delenv(name)
        for name, value in private.items():
            patch.setenv(name, value)
        patch.setattr(greeting, "_user", lambda: "ops")
        host = subprocess.Popen([*launcher, home.config_dir, home.data_dir])
        until(home.socket.exists)
        scene.play()
    yield scene
    host.terminate()
    host.wait()
    scene.model.close()


async def settled(operator):
    """Until drawing again changes nothing. A pane that changes its height takes several rounds."""
    before = None
    while (now := operator.app.export_screenshot()) != before:
        before = now
        operator.app.framed.draw()
        await operator.pilot.pause()
        await operator.until(lambda: not operator.app.screen._layout_required)
        await operator.pilot.pause()


@pytest.fixture
def screen(scene, snap_compare, monkeypatch):
    monkeypatch.setattr(figures, "now", lambda: scene.now)
    monkeypatch.setattr(time, "localtime", time.gmtime)

    def compare(size, keys, shows, theme="dark"):
        forget_the_operator(scene.agcon.home)
        app = in_full_colour(scene.agcon.home, Opening())
        app.action_choose_theme(theme)

        async def arrive(pilot):
            operator = Operator(app, pilot)
            await operator.sees("y allow", "Hand off to: dba", "has to load it")
            opened = app.main.desk.opened
            feeds = (opened.trace, opened.spending, opened.report, opened.browsing.listing)
            await operator.until(lambda: all(feed.value for feed in feeds))
            app.main.draw()
            operator.press(*keys)
            await operator.sees(shows)
            await settled(operator)

        return snap_compare(app, terminal_size=size, run_before=arrive)

    return compare


@pytest.mark.parametrize("theme", ["dark", "light"])
@pytest.mark.parametrize("size", [WIDE, NARROW], ids=["160x48", "80x24"])
def test_an_approval_waits(screen, size, theme):
    assert screen(size, "", "y allow", theme)


@pytest.mark.parametrize("size", [WIDE, NARROW], ids=["160x48", "80x24"])
def test_the_handoff_picker(screen, size):
    assert screen(size, "h", "Left behind")


@pytest.mark.parametrize("size", [WIDE, NARROW], ids=["160x48", "80x24"])
def test_the_watch_view(screen, size):
    assert screen(size, ["ctrl+t", "j", "space"], "1 marked")


@pytest.mark.parametrize(
    ("key", "shows"),
    [("2", "+ logs/"), ("3", "read_file"), ("4", "By agent")],
    ids=["workspace", "trace", "budget"],
)
def test_a_pane_as_a_tab(screen, key, shows):
    assert screen(NARROW, key, shows)
