"""The script as a pydantic-ai model, which streams at reading speed and estimates its tokens."""

import asyncio
import json
import math
import re
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from pydantic_ai import messages as m
from pydantic_ai.models import Model, ModelRequestParameters, StreamedResponse
from pydantic_ai.settings import ModelSettings
from pydantic_ai.usage import RequestUsage

from agcon.model.demo import DEMO_MODEL
from agcon.runtimes.demo.notebook import Reply

WORD_SECONDS = 0.03
LEAD_SECONDS = 0.4
CHARACTERS_PER_TOKEN = 4

_SYSTEM, _, _NAME = DEMO_MODEL.partition(":")


class ScriptedModel(Model):
    def __init__(self, choose: Callable[[], Awaitable[Reply]], pace: float) -> None:
        super().__init__()
        self._choose, self._pace = choose, pace

    @property
    def model_name(self) -> str:
        return _NAME

    @property
    def system(self) -> str:
        return _SYSTEM

    async def request(
        self,
        messages: list[m.ModelMessage],
        model_settings: ModelSettings | None,
        model_request_parameters: ModelRequestParameters,
    ) -> m.ModelResponse:
        async with self.request_stream(messages, None, model_request_parameters) as stream:
            async for _ in stream:
                pass
        return stream.get()

    @asynccontextmanager
    async def request_stream(
        self,
        messages: list[m.ModelMessage],
        model_settings: ModelSettings | None,
        model_request_parameters: ModelRequestParameters,
        run_context: Any = None,
    ) -> AsyncGenerator[StreamedResponse]:
        prompt = _prompt_tokens(messages, model_request_parameters)
        yield _Recital(model_request_parameters, await self._choose(), self._pace, prompt)


@dataclass
class _Recital(StreamedResponse):
    reply: Reply
    pace: float
    prompt_tokens: int
    began: datetime = field(default_factory=lambda: datetime.now(UTC))

    async def _get_event_iterator(self) -> AsyncIterator[m.ModelResponseStreamEvent]:
        reply, parts = self.reply, self._parts_manager
        await asyncio.sleep(LEAD_SECONDS * self.pace)
        async for word in self._words(reply.reasoning):
            for event in parts.handle_thinking_delta(vendor_part_id="reasoning", content=word):
                yield event
        async for word in self._words(reply.text):
            for event in parts.handle_text_delta(vendor_part_id="text", content=word):
                yield event
        for call in reply.calls:
            yield parts.handle_tool_call_part(
                vendor_part_id=call.step,
                tool_name=call.tool,
                args=call.arguments,
                tool_call_id=call.new_id(),
            )
        calls = json.dumps([call.arguments for call in reply.calls])
        self._usage = RequestUsage(
            input_tokens=self.prompt_tokens,
            output_tokens=_tokens(reply.reasoning + reply.text + calls),
            output_reasoning_tokens=_tokens(reply.reasoning),
        )

    async def _words(self, text: str) -> AsyncIterator[str]:
        # A table's row comes whole, since half a row is drawn as a broken table.
        for word in re.findall(r"^\|.*\s*|\S+\s*", text, re.MULTILINE):
            yield word
            if self.pace:
                await asyncio.sleep(WORD_SECONDS * self.pace * (4 if word[0] == "|" else 1))

    async def close_stream(self) -> None:
        return

    @property
    def model_name(self) -> str:
        return _NAME

    @property
    def provider_name(self) -> str:
        return _SYSTEM

    @property
    def provider_url(self) -> None:
        return None

    @property
    def timestamp(self) -> datetime:
        return self.began


def _prompt_tokens(messages: list[m.ModelMessage], parameters: ModelRequestParameters) -> int:
    """An estimate from the size of the request that the engine really built."""
    texts = [part.content for part in parameters.instruction_parts or ()]
    for tool in parameters.function_tools:
        texts += [tool.name, tool.description or "", json.dumps(tool.parameters_json_schema)]
    for part in (part for message in messages for part in message.parts):
        is_call = isinstance(part, m.ToolCallPart)
        texts.append(str(getattr(part, "args" if is_call else "content", "")))
    return _tokens("".join(texts))


def _tokens(text: str) -> int:
    return math.ceil(len(text) / CHARACTERS_PER_TOKEN)
