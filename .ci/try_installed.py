"""Run the demo to its end in the console of an installed agcon, with its themes and stylesheets."""

import asyncio
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import agcon
from agcon.home import Home
from agcon.ui.app import Console, Opening

KEYS = {"approval": "y", "handoff": "y", "budget": "b enter", "unknown_outcome": "r y"}


async def tour(home):
    app = Console(home, Opening(demo=True))
    desk, stops = app.main.desk, []
    async with app.run_test(size=(160, 48)) as pilot, asyncio.timeout(180):
        while not (desk.summary and desk.summary.state == "completed"):
            if item := desk.aim.item:
                stops.append(item.kind)
                for key in KEYS[item.kind].split():
                    await pilot.pause(1.5)
                    await pilot.press(key)
            await pilot.pause(0.5)
        return stops, desk.summary


with tempfile.TemporaryDirectory() as folder:
    assert Path(agcon.__file__).is_relative_to(sys.prefix), agcon.__file__
    os.environ |= {"AGCON_HOME": folder, "HOME": folder, "AGCON_DEMO_PACE": "0"}
    try:
        stops, summary = asyncio.run(tour(Home.locate()))
    finally:
        subprocess.run([Path(sys.prefix, "bin", "agcon"), "host", "stop", "--force"], check=True)
    assert set(stops) == set(KEYS), stops
    assert "494 of 494" in summary.answer, summary.answer
    version = sys.version.split()[0]
    print(f"On Python {version}, the demo completed in {summary.usage.model_calls} model calls.")
