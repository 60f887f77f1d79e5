"""Make every picture in this folder from the real console, running the demo.

Run it from the checkout, with the `test` extra installed: python -m screenshots.make
"""

import asyncio
import os
import re
import tempfile
from pathlib import Path

from agcon.cli.main import run
from agcon.home import Home
from agcon.ui.app import Opening
from tests.support.console import NARROW, WIDE, Operator, in_full_colour

FOLDER = Path(__file__).parent
READING_SECONDS = 1.5
WATCH_ROWS = 10


class Photographer(Operator):
    async def shoot(self, name, *shown):
        await self.sees(*shown)
        await self.pilot.pause(READING_SECONDS)
        picture = self.app.export_screenshot(title="agcon", simplify=True)
        # No web fonts, and spaces that every renderer keeps.
        picture = re.sub(r"@font-face \{.*?\}\s*", "", picture, flags=re.DOTALL)
        picture = picture.replace("<svg ", '<svg xml:space="preserve" ', 1)
        (FOLDER / f"{name}.svg").write_text(picture, encoding="utf-8")

    async def answer(self, shown, *keys):
        await self.sees(shown)
        await self.pilot.pause(READING_SECONDS)
        await self.act(*keys)


async def tour():
    app = in_full_colour(Home.locate(), Opening(demo=True))
    async with app.run_test(size=WIDE) as pilot:
        camera = Photographer(app, pilot)
        await camera.answer("y allow", "y")
        await camera.shoot("approval", "+pool_size = 40", "y allow")
        await pilot.resize_terminal(*NARROW)
        await camera.shoot("narrow", "[1 Conversation]")
        await pilot.resize_terminal(*WIDE)
        await camera.answer("y allow", "y")
        await camera.answer("y accept", "h")
        await camera.shoot("handoff", "Left behind")
        camera.press("enter")
        await camera.answer("b raise the cap", "b")
        await camera.answer("Give new caps", "enter")
        await camera.shoot("rescue", "Outcome unknown", "sent 247 of 494")
        await camera.act("r")
        await camera.answer("y rerun", "y")
        await camera.sees("✓ completed", "A report.md")
        app.action_choose_theme("light")
        await camera.shoot("light")
        app.action_choose_theme("dark")
        camera.press("3", "z")
        await camera.shoot("trace", "[3 Trace]")
        camera.press("z", "1")
        await camera.choose("run the demo")
        await camera.sees("1 needs you")
        await camera.choose("run the demo")
        await camera.sees("1 running")
        await pilot.resize_terminal(WIDE[0], WATCH_ROWS)
        camera.press("ctrl+t", "j")
        await camera.shoot("watch", "Watch")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["AGCON_HOME"] = home
        try:
            asyncio.run(tour())
        finally:
            run(["host", "stop", "--force"])
