"""Loading what the console opened without, before a turn or a key has to wait for it."""

import asyncio
import importlib

from agcon.model.events import Record
from agcon.protocol.frames import Appended, Changed
from agcon.protocol.results import Page
from agcon.ui import actions

AFTER_SECONDS = 0.25
"""Keys that were typed ahead, and the host's first answers, go first."""
BETWEEN_SECONDS = 0.01

# Parts before wholes, so that a key never waits for more than a small step.
MODULES = (
    "agcon.ui.paint.code",
    "markdown_it",
    "agcon.ui.paint.markdown",
    *(f"{actions.__name__}.{name}" for name in actions.__all__),
)
_MODELS = (Record, Appended, Changed, Page)


async def preload() -> None:
    await asyncio.sleep(AFTER_SECONDS)
    for model in _MODELS:
        model.model_rebuild()
        await asyncio.sleep(BETWEEN_SECONDS)
    for name in MODULES:
        importlib.import_module(name)
        await asyncio.sleep(BETWEEN_SECONDS)
