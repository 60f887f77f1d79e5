"""Waiting with a limit."""

import asyncio
from collections.abc import Awaitable
from typing import TypeVar

T = TypeVar("T")


async def within(awaited: Awaitable[T], seconds: float | None) -> T:
    """Not `asyncio.wait_for`: on Python 3.11 that swallows a cancel which comes as it ends."""
    async with asyncio.timeout(seconds):
        return await awaited
