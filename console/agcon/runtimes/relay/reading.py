"""What a reply says of itself as it passes: its usage, its error, and whether it has ended.

Responses, Chat Completions, Anthropic Messages and Gemini are told apart by their shapes, as event
streams or as single bodies. Nothing that a server sends makes this raise.
"""

import json
import re
from collections.abc import Mapping

from agcon.model.usage import Tokens
from agcon.runtimes.refusals import words_in

LARGEST_EVENT = 64 * 1024 * 1024
_LINE_END = re.compile(rb"\r\n|\n|\r")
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
        self._is_stream: bool | None = None
        self._pending = bytearray()
        self._data: list[bytes] = []
        self._held = 0
        self._after_return = False

    @property
    def tokens(self) -> Tokens | None:
        return tokens_in(self._usage)

    def feed(self, chunk: bytes) -> None:
        if self._is_stream is None:  # By content, since some servers send no content type.
            if not (chunk := chunk.removeprefix(b"\xef\xbb\xbf").lstrip()):
                return
            self._is_stream = not chunk.startswith((b"{", b"["))
        if self._is_stream:
            if self._after_return:
                chunk = chunk.removeprefix(b"\n")
            self._after_return = chunk.endswith(b"\r")
            *lines, chunk = _LINE_END.split(chunk)
            for line in lines:
                self._line(bytes(self._pending) + line)
                self._pending.clear()
        if self._held + len(self._pending) <= LARGEST_EVENT:
            self._pending += chunk

    def finish(self) -> None:
        """The connection has ended in good order."""
        if self._is_stream:
            self.feed(b"\n\n\n")
        elif self._is_stream is not None:
            self.whole = self._event(bytes(self._pending))

    def _line(self, line: bytes) -> None:
        if line.startswith(b"data:") and self._held <= LARGEST_EVENT:
            self._data.append(line[5:])
            self._held += len(line)
        elif not line and self._data:
            data, self._data, self._held = b"\n".join(self._data).strip(), [], 0
            if data == b"[DONE]":
                self.ended = self.whole = True
            else:
                self._event(data)

    def _event(self, data: bytes) -> bool:
        try:
            event = json.loads(data)
        except (ValueError, RecursionError):
            return False
        if not isinstance(event, dict):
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
