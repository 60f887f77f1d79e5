"""The Chat Completions wire."""

import json
from collections.abc import Iterator

from agcon.sdk import Tokens
from agcon_conformance.steps import TOKENS, Call, Frame, Json, Part, Reasoning, Refusal


class Reply:
    """A Chat Completions stream of text, `Reasoning`, `Call`s and `Gate`s."""

    def __init__(self, *parts: Part | Reasoning, usage: Tokens | Json | None = TOKENS) -> None:
        self.parts = parts
        self.usage = chat_usage(usage) if isinstance(usage, Tokens) else usage

    def frames(self) -> Iterator[Frame]:
        calls = 0
        for part in self.parts:
            match part:
                case str():
                    yield chunk({"content": part})
                case Reasoning():
                    yield chunk({"reasoning_content": part.text})
                case Call():
                    function = {"name": part.name, "arguments": part.text}
                    delta = {"index": calls, "id": part.id, "type": "function"}
                    yield chunk({"tool_calls": [{**delta, "function": function}]})
                    calls += 1
                case _:
                    yield part
        yield chunk({}, finish_reason="tool_calls" if calls else "stop")
        if self.usage:
            yield chunk({}) | {"choices": [], "usage": self.usage}
        yield "[DONE]"


def chunk(delta: Json, finish_reason: str | None = None) -> Json:
    choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
    return {"id": "r", "object": "chat.completion.chunk", "created": 1, "choices": [choice]}


def chat_usage(tokens: Tokens) -> Json:
    return {
        "prompt_tokens": tokens.input,
        "completion_tokens": tokens.output,
        "total_tokens": tokens.input + tokens.output,
        "prompt_tokens_details": {"cached_tokens": tokens.cached},
    }


def malformed(request: Json) -> Refusal | None:
    """Refuse what real providers refuse: a call with no result, broken JSON, an empty message."""
    waiting: list[str] = []
    messages: list[Json] = [*request.get("messages", []), {"role": "end"}]
    for message in messages:
        if message["role"] == "tool" and message["tool_call_id"] in waiting:
            waiting.remove(message["tool_call_id"])
        elif waiting or message["role"] == "tool":
            return Refusal(400, f"tool_calls and results do not pair up: {waiting}")
        elif message["role"] == "user" and not message["content"]:
            return Refusal(400, "messages must not be empty")
        for made in message.get("tool_calls") or []:
            try:
                json.loads(made["function"]["arguments"])
            except ValueError:
                return Refusal(400, "tool_calls hold arguments that are not JSON")
            waiting.append(made["id"])
    return None
