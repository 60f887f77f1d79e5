"""The pydantic-ai model for a Chat Completions server, and the HTTP client that mends its wire."""

import json
from collections.abc import AsyncIterable, AsyncIterator, Callable
from typing import Any, cast

import httpx2
from openai.types.chat import ChatCompletionMessageParam
from pydantic_ai.messages import ModelResponse
from pydantic_ai.models.openai import OpenAIChatModel

from agcon.runtimes.builtin.chat.frames import Frame, read_frames
from agcon.runtimes.builtin.chat.mending import SIGNED_REASONING, mended
from agcon.runtimes.builtin.connection import SIGN_OF_LIFE, PatientClient


class ChatModel(OpenAIChatModel):
    def _map_model_response(self, message: ModelResponse) -> ChatCompletionMessageParam | None:
        """Put a router's signed reasoning back where it came from."""
        mapped = super()._map_model_response(message)
        reply = cast(Frame, mapped or {})
        for call in reply.get("tool_calls", ()):
            extra = dict(call.pop("extra_content", {}))
            if signed := extra.pop(SIGNED_REASONING, None):
                reply[SIGNED_REASONING] = signed
            if extra:
                call["extra_content"] = extra
        return mapped


class MendingClient(PatientClient):
    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        response = await super().send(request, **options)
        if not response.is_success:
            return response
        body = _MendedBody(response, SIGN_OF_LIFE.get())
        headers = {"content-type": "text/event-stream"}
        return httpx2.Response(response.status_code, headers=headers, stream=body, request=request)


class _MendedBody(httpx2.AsyncByteStream):
    def __init__(self, response: httpx2.Response, heard: Callable[[], None]) -> None:
        self._response, self._heard = response, heard

    async def __aiter__(self) -> AsyncIterator[bytes]:
        async for frame in mended(self._frames()):
            yield f"data: {json.dumps(frame)}\n\n".encode()

    async def aclose(self) -> None:
        await self._response.aclose()

    async def _frames(self) -> AsyncIterable[Frame]:
        """Keep-alive comments are no frames: routers send them while the model behind hangs."""
        async for frame in read_frames(self._response.aiter_bytes()):
            self._heard()
            yield frame
