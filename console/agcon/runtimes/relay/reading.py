"""What a reply says of itself as it passes: its usage, its error, and whether it has ended.

Responses, Chat Completions, Anthropic Messages and Gemini are told apart by their shapes, as event
streams or as single bodies. Nothing that a server sends makes this raise.
"""

from collections.abc import Mapping

from agcon.model.outside_json import json_or_none
from agcon.model.usage import Tokens
from agcon.runtimes.refusals import words_in
from agcon.runtimes.transport.http.frames import Frames, OversizeError

_STREAM = "text/event-stream"
_LAST_EVENTS = ("response.completed", "response.incomplete", "response.failed", "message_stop")


class Reading:
    def __init__(self) -> None:
        self.error: str | None = None
        self.has_output = False
        self.ended = False
        """The server has said its last word, so nothing more is to be learnt."""
        self.whole = False
        """The reply is finished, though its usage may be still to come."""
        self._usage: dict[str, object] = {}
        self._frames: Frames | None = None

    @property
    def tokens(self) -> Tokens | None:
        return tokens_in(self._usage)

    def feed(self, chunk: bytes) -> None:
        if self._frames is None:  # By content, since some servers send no content type.
            if not (chunk := chunk.removeprefix(b"\xef\xbb\xbf").lstrip()):
                return
            self._frames = Frames("" if chunk.startswith((b"{", b"[")) else _STREAM)
        try:
            for text in self._frames.feed(chunk):
                self._event(text)
        except OversizeError:  # The events after it may still tell the usage.
            self._frames = Frames(_STREAM)

    def finish(self) -> None:
        """The connection has ended in good order."""
        if self._frames and self._event(self._frames.rest()) and not self._frames.streamed:
            self.whole = True

    def _event(self, text: str) -> bool:
        """False if it is no event."""
        if text == "[DONE]":
            self.ended = self.whole = True
        if not isinstance(event := json_or_none(text), dict):
            return False
        kind = str(event.get("type"))
        for holder in (event, event.get("response"), event.get("message"), event.get("x_groq")):
            if isinstance(holder, dict):
                self._take(holder)
        if kind == "error" or kind == "response.failed":
            self.error = self.error or words_in(event.get("message")) or "The reply failed."
        self.has_output = self.has_output or kind.endswith(("delta", "output_item.done"))
        choices = event.get("choices")
        for choice in choices if isinstance(choices, list) else ():
            if isinstance(choice, dict):
                self._take(choice)
                self.whole = self.whole or bool(choice.get("finish_reason"))
                if isinstance(delta := choice.get("delta"), dict):
                    self.has_output |= any(v for name, v in delta.items() if name != "role")
        self._take_gemini(event)
        if kind in _LAST_EVENTS:
            self.ended = self.whole = True
        return True

    def _take_gemini(self, event: Mapping[str, object]) -> None:
        usage, candidates = event.get("usageMetadata"), event.get("candidates")
        if (fresh := _count(usage, "promptTokenCount")) is not None:
            thoughts = _count(usage, "thoughtsTokenCount") or 0
            self._usage = {
                "prompt_tokens": fresh + (_count(usage, "toolUsePromptTokenCount") or 0),
                "cached_tokens": _count(usage, "cachedContentTokenCount"),
                "completion_tokens": (_count(usage, "candidatesTokenCount") or 0) + thoughts,
                "completion_tokens_details": {"reasoning_tokens": thoughts},
            }
        for candidate in candidates if isinstance(candidates, list) else ():
            if isinstance(candidate, dict):
                self.has_output |= bool(candidate.get("content"))
                self.whole |= bool(candidate.get("finishReason"))
        self.ended |= self.whole and fresh is not None

    def _take(self, holder: Mapping[str, object]) -> None:
        # Figures are running totals, and Anthropic's last event repeats only some of them.
        if isinstance(usage := holder.get("usage"), dict):
            self._usage |= {
                name: value
                for name, value in usage.items()
                if value is not None and (value or name not in self._usage)
            }
        if holder.get("error"):
            self.error = words_in(holder)


def tokens_in(usage: Mapping[str, object]) -> Tokens | None:
    """One call's usage, in any of the three forms."""
    fresh = _count(usage, "prompt_tokens", "input_tokens")
    output = _count(usage, "completion_tokens", "output_tokens")
    if fresh is None and output is None:
        return None
    inputs = usage.get("prompt_tokens_details") or usage.get("input_tokens_details")
    outputs = usage.get("completion_tokens_details") or usage.get("output_tokens_details")
    read = _count(usage, "cache_read_input_tokens") or 0
    written = _count(usage, "cache_creation_input_tokens") or 0
    # Anthropic alone leaves cached tokens out of the input. Routers copy only its names.
    apart = 0 if inputs or "prompt_tokens" in usage else read + written
    cached = _count(inputs, "cached_tokens") or _count(usage, "prompt_cache_hit_tokens")
    return Tokens(
        input=(fresh or 0) + apart,
        cached=cached or _count(usage, "cached_tokens") or read,
        cache_written=_count(inputs, "cache_write_tokens") or written,
        output=output or 0,
        reasoning=_count(outputs, "reasoning_tokens", "thinking_tokens") or 0,
    )


def _count(holder: object, *names: str) -> int | None:
    for name in names if isinstance(holder, dict) else ():
        assert isinstance(holder, dict)
        if type(value := holder.get(name)) is int:
            return value
        if isinstance(value, float) and value.is_integer():
            return int(value)
    return None
