"""Calling the host from a command, across a restart of the host if need be."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from typing import TypeVar

from agcon.cli.leaving import DetachedError, PastTimeoutError
from agcon.model.base import Frozen
from agcon.protocol.client import Client, ConnectionLostError
from agcon.protocol.commands import Returns

R = TypeVar("R", bound=Frozen)

RECONNECTS = 2


async def call(command: Returns[R], request_id: str | None = None) -> R:
    """A change needs a `request_id`, since it is sent again if the host dies before replying."""
    attempt = 0
    while True:
        try:
            async with await Client.connect() as client:
                return await client.call(command, request_id=request_id)
        except ConnectionLostError as error:
            if error.on_purpose or (attempt := attempt + 1) > RECONNECTS:
                raise


@contextlib.asynccontextmanager
async def time_limit(seconds: float | None, conversation: str | None = None) -> AsyncIterator[None]:
    """Around a wait. If it is cut short, the error says how to find the work again."""
    try:
        async with asyncio.timeout(seconds):
            yield
    except TimeoutError:
        raise PastTimeoutError(f"Stopped waiting after {seconds:g} s.", conversation) from None
    except asyncio.CancelledError:
        raise DetachedError("Detached.", conversation) from None
