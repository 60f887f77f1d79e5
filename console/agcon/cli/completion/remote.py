"""Asking another host for words. It needs the whole client, so it is loaded only then."""

import asyncio
import contextlib
from typing import Any

from pydantic import TypeAdapter

from agcon.model.errors import AgconError
from agcon.protocol.client import Client
from agcon.protocol.commands import Query
from agcon.protocol.plain import Answer, Json


def ask(host: str, query: Json, seconds: float) -> Answer | None:
    command: Any = TypeAdapter(Query).validate_python(query)

    async def once() -> Answer | None:
        answer = None
        with contextlib.suppress(AgconError, TimeoutError):
            async with (
                asyncio.timeout(seconds),
                await Client.connect(host=host, start=False, watch_only=True) as client,
            ):
                answer = Answer((await client.call(command)).model_dump(mode="json"))
        return answer

    return asyncio.run(once())
