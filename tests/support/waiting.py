"""Waiting on conditions, never on the clock."""

import asyncio
import time

PATIENCE_SECONDS = 60


def _pauses(describe):
    """Longer as the wait goes on, since each look takes the processor from what it waits for."""
    began = time.monotonic()
    while True:
        waited = time.monotonic() - began
        assert waited < PATIENCE_SECONDS, f"Never happened. {describe() if describe else ''}"
        yield min(0.02 + waited / 5, 0.1)


def until(condition, describe=None):
    """Poll until `condition()` is true, and return its value."""
    pauses = _pauses(describe)
    while not (value := condition()):
        time.sleep(next(pauses))
    return value


async def eventually(condition, describe=None):
    """`until`, for a test that shares its event loop with what it waits for."""
    pauses = _pauses(describe)
    while not (value := condition()):
        await asyncio.sleep(next(pauses))
    return value
