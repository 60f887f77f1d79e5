"""Waiting on conditions, never on the clock."""

import asyncio
import time

PATIENCE_SECONDS = 60


def until(condition, describe=None):
    """Poll until `condition()` is true, and return its value."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Never happened. {describe() if describe else ''}"
        time.sleep(0.02)
    return value


async def eventually(condition, describe=None):
    """`until`, for a test that shares its event loop with what it waits for."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Never happened. {describe() if describe else ''}"
        await asyncio.sleep(0.02)
    return value
