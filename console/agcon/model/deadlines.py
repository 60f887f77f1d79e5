"""Waiting with a limit."""

import asyncio
from collections.abc import Awaitable
from typing import TypeVar

T = TypeVar("T")


async def within(awaited: Awaitable[T], seconds: float | None) -> T:
    """For `asyncio.wait_for`, which on Python 3.11 swallows a cancel that comes as the wait ends."""
    async with asyncio.timeout(seconds):
        return await awaited
