"""One call to a provider: the cap before it, its text as it comes, and its usage."""

import time
from typing import Any

from agcon.runtimes.guest.inside.turn import Json, Turn, new_entry
from agcon.runtimes.openai_agents.inside import items

_CHANNELS = {
    "response.output_text.delta": "text",
    "response.refusal.delta": "text",
    "response.reasoning_summary_text.delta": "reasoning",
    "response.reasoning_text.delta": "reasoning",
}
_CHANNEL_OF_ITEM = {"message": "text", "reasoning": "reasoning"}
_ENDINGS = ("response.failed", "response.incomplete", "error", "response.error")


class Metering:
    def __init__(self, turn: Turn, call: str, *, shown: bool) -> None:
        self.call = call
        self.over = False
        self._turn, self._shown = turn, shown
        self._began_at = time.monotonic()
        self._first_token_after: float | None = None
        self._blocks: dict[tuple[str, object, object], str] = {}
        self._done: list[Any] = []

    def hear(self, event: Any) -> None:
        self._turn.pulse()
        kind = str(event.type)
        if self._first_token_after is None and kind.endswith((".delta", "item.done")):
            self._first_token_after = time.monotonic() - self._began_at
        if kind in _CHANNELS:
            place = getattr(event, "output_index", 0), getattr(event, "summary_index", 0)
            self._write((_CHANNELS[kind], *place), event.delta)
        elif kind == "response.output_item.done":
            self._done.append(event.item)
        elif kind in _ENDINGS:
            response = getattr(event, "response", None)
            error = getattr(response, "error", None) or event
            reason = getattr(getattr(response, "incomplete_details", None), "reason", None)
            words = getattr(error, "message", None) or f"The reply ended early ({reason or kind})."
            self.fail(words, getattr(response, "usage", None))

    def finish(self, output: list[Any], usage: Any) -> tuple[list[Json], Json]:
        """The reply, and the event that the caller is to commit with it."""
        reply = [as_json(item) for item in output or self._done]
        streamed = {channel for channel, *_ in self._blocks}
        for index, item in enumerate(reply):
            channel = _CHANNEL_OF_ITEM.get(item.get("type", ""))
            if channel and channel not in streamed:
                self._write((channel, index, 0), items.text_of(item))
        return reply, self._ending(usage, None)

    def fail(self, words: str, usage: Any = None) -> None:
        if not self.over:
            self._turn.report(self._ending(usage, words))

    def _write(self, block: tuple[str, object, object], text: str) -> None:
        if self._shown and text:
            self._turn.write(self._blocks.setdefault(block, new_entry()), block[0], text, self.call)

    def _ending(self, usage: Any, error: str | None) -> Json:
        self.over = True
        facts = {"tokens": _tokens(usage), "first_token_after": self._first_token_after}
        return {"type": "model_call_ended", "id": self.call, "error": error, **facts}


def as_json(item: Any) -> Json:
    if isinstance(item, dict):
        return dict(item)
    return dict(item.model_dump(mode="json", exclude_unset=True, warnings=False))


def _tokens(usage: Any) -> Json | None:
    """The SDK puts zeros where a server reported nothing, and no request has no input."""
    if not getattr(usage, "input_tokens", None):
        return None
    inputs, outputs = usage.input_tokens_details, usage.output_tokens_details
    return {
        "input": usage.input_tokens,
        "cached": getattr(inputs, "cached_tokens", None) or 0,
        "cache_written": getattr(inputs, "cache_write_tokens", None) or 0,
        "output": usage.output_tokens or 0,
        "reasoning": getattr(outputs, "reasoning_tokens", None) or 0,
    }
