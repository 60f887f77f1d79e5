"""One model call: streaming it to the operator, and recording what it proposes."""

import json
import time
from dataclasses import dataclass, field

from pydantic_ai import messages as m
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.settings import ModelSettings
from pydantic_ai.usage import RequestUsage
from pydantic_core import from_json

from agcon.model import events as ev
from agcon.model.base import EntryId, JsonObject, new_entry_id
from agcon.model.outside_json import keepable
from agcon.model.text import one_line, well_formed
from agcon.model.usage import Tokens
from agcon.model.values import Channel, ToolCall, ToolResult
from agcon.runtimes.builtin.connection import SIGN_OF_LIFE
from agcon.runtimes.builtin.dialogue import Dialogue, portable_name, stored
from agcon.runtimes.builtin.tools.catalog import READ_ONLY, title_of
from agcon.runtimes.interface import Turn
from agcon.runtimes.tools import lending


@dataclass
class ModelCall:
    turn: Turn
    id: EntryId
    first_token_after: float | None = None
    _began: float = field(default_factory=time.monotonic)
    _blocks: dict[int, EntryId] = field(default_factory=dict)
    _blanks: dict[int, str] = field(default_factory=dict)

    async def stream(
        self,
        model: Model,
        messages: list[m.ModelMessage],
        settings: ModelSettings,
        parameters: ModelRequestParameters,
    ) -> m.ModelResponse:
        prepared = model.prepare_messages(messages, parameters)
        listening = SIGN_OF_LIFE.set(self._heard)
        try:
            async with model.request_stream(prepared, settings, parameters) as stream:
                async for event in stream:
                    self._show(event)
        finally:
            SIGN_OF_LIFE.reset(listening)
        _make_storable(response := stream.get())
        return response

    async def fail(self, error: str, response: m.ModelResponse | None = None) -> None:
        """A refusal that arrived whole was paid for. What a broken stream cost is unknown."""
        tokens = _tokens(response.usage) if response and response.state == "complete" else None
        await self.turn.record(
            ev.ModelCallEnded(
                id=self.id, error=error, tokens=tokens, first_token_after=self.first_token_after
            )
        )

    async def conclude(
        self, response: m.ModelResponse, dialogue: Dialogue
    ) -> list[ev.ToolProposed]:
        """Record the reply and its calls as one commit. Returns the calls that can be run."""
        reply = dialogue.add_reply(response)
        reply.texts = [part.content for part in response.parts if isinstance(part, m.TextPart)]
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
            part.tool_name = portable_name(part.tool_name)
            if arguments is None:
                events.append(ev.ToolEnded(id=entry, result=(result := _unreadable(part))))
                dialogue.add_result(entry, result)
                part.args = "{}"  # Servers refuse a history that holds broken JSON.
            else:
                runnable.append(proposed)
        if response.finish_reason == "length":
            events.append(ev.Noted(text="The reply hit the model's output limit.", level="warning"))
        elif reply.is_empty:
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
        spec = lending.spec_of(self.turn.assignment, part.tool_name)
        call = ToolCall(
            name=part.tool_name,
            arguments=arguments,
            title=lending.title_of(arguments) if spec else title_of(arguments),
            model_call=self.id,
            provider_id=part.tool_call_id,
            read_only=spec.read_only if spec else part.tool_name in READ_ONLY,
            owned=True,
        )
        return ev.ToolProposed(id=entry, call=call)

    def _show(self, event: m.ModelResponseStreamEvent) -> None:
        self._heard()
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

    def _write(self, index: int, channel: Channel, text: str) -> None:
        if index not in self._blocks:  # Templates leave blank lines around reasoning and calls.
            text = self._blanks.pop(index, "") + text
            if not text.strip():
                self._blanks[index] = text
                return
            self._blocks[index], text = new_entry_id(), text.lstrip("\n")
        self.turn.write(self._blocks[index], channel, well_formed(text), self.id)

    def _heard(self) -> None:
        if self.first_token_after is None:
            self.first_token_after = time.monotonic() - self._began
        self.turn.pulse()


def _make_storable(response: m.ModelResponse) -> None:
    """JSON can carry half a surrogate pair, and UTF-8 cannot."""
    for part in response.parts:
        if isinstance(part, m.TextPart | m.ThinkingPart):
            part.content = well_formed(part.content)
        elif isinstance(part, m.ToolCallPart):
            part.tool_name = well_formed(part.tool_name)
            if isinstance(part.args, str):
                part.args = well_formed(part.args)
            elif part.args:
                part.args = json.loads(well_formed(json.dumps(part.args, ensure_ascii=False)))


def _arguments(part: m.ToolCallPart) -> JsonObject | None:
    """None unless they are one whole JSON object that the log can keep."""
    given = part.args or {}
    try:
        if isinstance(given, str):
            given = from_json(given.strip() or "{}", allow_inf_nan=False)
        return keepable(given) if isinstance(given, dict) else None
    except ValueError:
        return None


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
