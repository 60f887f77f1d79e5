"""One model call: streaming it to the operator, and recording what it proposes."""

import json
import time
from dataclasses import dataclass, field

from pydantic_ai import messages as m
from pydantic_ai.direct import model_request_stream
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.settings import ModelSettings
from pydantic_ai.usage import RequestUsage

from agcon.model import events as ev
from agcon.model.base import EntryId, JsonObject, new_entry_id
from agcon.model.text import one_line
from agcon.model.usage import Tokens
from agcon.model.values import Channel, ToolCall, ToolResult
from agcon.runtimes.builtin.dialogue import Dialogue, stored
from agcon.runtimes.builtin.tools.catalog import READ_ONLY, title_of
from agcon.runtimes.interface import Turn


@dataclass
class ModelCall:
    turn: Turn
    id: EntryId
    first_token_after: float | None = None
    _blocks: dict[int, EntryId] = field(default_factory=dict)

    async def stream(
        self,
        model: Model,
        messages: list[m.ModelMessage],
        settings: ModelSettings,
        parameters: ModelRequestParameters,
    ) -> m.ModelResponse:
        began = time.monotonic()
        request = model_request_stream(
            model, messages, model_settings=settings, model_request_parameters=parameters
        )
        async with request as stream:
            async for event in stream:
                if self.first_token_after is None:
                    self.first_token_after = time.monotonic() - began
                self._show(event)
        return stream.get()

    async def fail(self, error: str) -> None:
        await self.turn.record(
            ev.ModelCallEnded(id=self.id, error=error, first_token_after=self.first_token_after)
        )

    async def conclude(
        self, response: m.ModelResponse, dialogue: Dialogue
    ) -> list[ev.ToolProposed]:
        """Record the reply and its calls as one commit. Returns the calls that can be run."""
        reply = dialogue.add_reply(response)
        reply.texts = [p.content for p in response.parts if isinstance(p, m.TextPart) and p.content]
        runnable: list[ev.ToolProposed] = []
        events: list[ev.RuntimeEvent] = []
        taken = dialogue.call_ids
        for part in response.tool_calls:
            entry = new_entry_id()
            if not part.tool_call_id or part.tool_call_id in taken:
                part.tool_call_id = f"call_{entry}"
            taken.add(part.tool_call_id)
            dialogue.add_call(reply, entry, part)
            arguments = _arguments(part)
            events.append(proposed := self._proposal(entry, part, arguments or {}))
            if arguments is None:
                events.append(ev.ToolEnded(id=entry, result=(result := _unreadable(part))))
                dialogue.add_result(entry, result)
                part.args = "{}"  # Servers refuse a history that holds broken JSON.
            else:
                runnable.append(proposed)
        if response.finish_reason == "length":
            events.append(ev.Noted(text="The reply hit the model's output limit.", level="warning"))
        elif not (reply.texts or reply.calls):
            events.append(ev.Noted(text="The model's reply was empty.", level="warning"))
        end = ev.ModelCallEnded(
            id=self.id,
            tokens=_tokens(response.usage),
            first_token_after=self.first_token_after,
            native=stored(response),
        )
        await self.turn.record(end, *events)
        return runnable

    def _proposal(
        self, entry: EntryId, part: m.ToolCallPart, arguments: JsonObject
    ) -> ev.ToolProposed:
        call = ToolCall(
            name=part.tool_name,
            arguments=arguments,
            title=title_of(arguments),
            model_call=self.id,
            provider_id=part.tool_call_id,
            read_only=part.tool_name in READ_ONLY,
            owned=True,
        )
        return ev.ToolProposed(id=entry, call=call)

    def _show(self, event: m.ModelResponseStreamEvent) -> None:
        match event:
            case (
                m.PartStartEvent(part=m.TextPart(content=text))
                | m.PartDeltaEvent(delta=m.TextPartDelta(content_delta=text))
            ):
                self._write(event.index, "text", text)
            case (
                m.PartStartEvent(part=m.ThinkingPart(content=str(text)))
                | m.PartDeltaEvent(delta=m.ThinkingPartDelta(content_delta=str(text)))
            ):
                self._write(event.index, "reasoning", text)
            case _:
                self.turn.pulse()

    def _write(self, index: int, channel: Channel, text: str) -> None:
        if index not in self._blocks:
            self._blocks[index] = new_entry_id()
        self.turn.write(self._blocks[index], channel, text, self.id)


def _arguments(part: m.ToolCallPart) -> JsonObject | None:
    """None unless they are one whole JSON object."""
    try:
        arguments = json.loads(part.args or "{}") if isinstance(part.args, str) else part.args or {}
    except (ValueError, RecursionError):
        return None
    return arguments if isinstance(arguments, dict) else None


def _unreadable(part: m.ToolCallPart) -> ToolResult:
    sent = one_line(str(part.args))
    return ToolResult(
        outcome="error", output=f"Not run: the arguments are cut off or not JSON: {sent}"
    )


def _tokens(usage: RequestUsage) -> Tokens | None:
    if usage.unmeasured_requests:
        return None
    return Tokens(
        input=usage.input_tokens,
        cached=usage.cache_read_tokens,
        cache_written=usage.cache_write_tokens,
        output=usage.output_tokens,
        reasoning=usage.output_reasoning_tokens,
    )
