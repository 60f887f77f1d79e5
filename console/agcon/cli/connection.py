"""Calling the host from a command, across a restart of the host if need be."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from typing import TypeVar

from agcon.model.base import Frozen
from agcon.model.errors import AgconError
from agcon.protocol.client import Client, ConnectionLostError
from agcon.protocol.commands import Returns

R = TypeVar("R", bound=Frozen)

RECONNECTS = 2


class PastTimeoutError(AgconError):
    code = "timeout"
    exit_status = 124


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
async def time_limit(seconds: float | None, conversation: str) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(seconds):
            yield
    except TimeoutError:
        raise PastTimeoutError(
            f"Conversation {conversation} is still at work after {seconds:g} s. "
            f"See `agcon wait {conversation}`."
        ) from None
