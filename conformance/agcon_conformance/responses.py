"""The Responses wire, which Codex and the OpenAI Agents SDK speak."""

import itertools
from collections.abc import Iterator

from agcon.sdk import Tokens
from agcon_conformance.steps import TOKENS, Call, Frame, Gate, Json, Part, Reasoning

_numbers = itertools.count(1)
_Events = Iterator[Json | Gate]


class Response:
    """A Responses stream of text, `Reasoning`, `Call`s and `Gate`s.

    Neighbouring texts make one message, also across a gate. A call whose arguments are a string
    is a call to a custom tool, such as `apply_patch`.
    """

    def __init__(self, *parts: Part | Reasoning, usage: Tokens | Json | None = TOKENS) -> None:
        self.parts = parts
        self.usage = responses_usage(usage) if isinstance(usage, Tokens) else usage

    def frames(self) -> Iterator[Frame]:
        response: Json = {"id": f"resp_{next(_numbers)}", "object": "response", "created_at": 1}
        numbers = itertools.count()

        def event(kind: str, **fields: object) -> Json:
            return {**fields, "type": f"response.{kind}", "sequence_number": next(numbers)}

        yield event("created", response=response | {"status": "in_progress", "output": []})
        output: list[Json] = []
        for made in self._items():
            if isinstance(made, Gate):
                yield made
                continue
            yield event(made["type"], **made, output_index=len(output))
            if made["type"] == "output_item.done":
                output.append(made["item"])
        ending = {"status": "completed", "output": output, "usage": self.usage}
        yield event("completed", response=response | ending)

    def _items(self) -> _Events:
        spoken: list[str | Gate] = []
        for part in self.parts:
            if isinstance(part, str | Gate):
                spoken.append(part)
                continue
            yield from _message(spoken)
            spoken = []
            yield from _reasoning(part) if isinstance(part, Reasoning) else _call(part)
        yield from _message(spoken)


def responses_usage(tokens: Tokens) -> Json:
    return {
        "input_tokens": tokens.input,
        "input_tokens_details": {
            "cached_tokens": tokens.cached,
            "cache_write_tokens": tokens.cache_written,
        },
        "output_tokens": tokens.output,
        "output_tokens_details": {"reasoning_tokens": tokens.reasoning},
        "total_tokens": tokens.input + tokens.output,
    }


def _message(parts: list[str | Gate]) -> _Events:
    text = "".join(part for part in parts if isinstance(part, str))
    if not text:
        yield from (part for part in parts if isinstance(part, Gate))
        return
    item: Json = {"type": "message", "role": "assistant", "id": f"msg_{next(_numbers)}"}
    yield _added(item | {"status": "in_progress", "content": []})
    place = {"item_id": item["id"], "content_index": 0, "logprobs": []}
    for part in parts:
        yield (
            {"type": "output_text.delta", "delta": part, **place} if isinstance(part, str) else part
        )
    content = [{"type": "output_text", "text": text, "annotations": []}]
    yield _done(item | {"status": "completed", "content": content})


def _reasoning(part: Reasoning) -> _Events:
    item: Json = {"type": "reasoning", "id": f"rs_{next(_numbers)}", "summary": []}
    yield _added(item)
    place = {"item_id": item["id"], "summary_index": 0}
    yield {"type": "reasoning_summary_text.delta", "delta": part.text, **place}
    yield _done(item | {"summary": [{"type": "summary_text", "text": part.text}]})


def _call(part: Call) -> _Events:
    item: Json = {"id": f"fc_{next(_numbers)}", "call_id": part.id, "name": part.name}
    if isinstance(part.arguments, str):
        item |= {"type": "custom_tool_call", "input": part.text}
    else:
        item |= {"type": "function_call", "arguments": part.text}
    yield _added(item)
    yield _done(item)


def _added(item: Json) -> Json:
    return {"type": "output_item.added", "item": item}


def _done(item: Json) -> Json:
    return {"type": "output_item.done", "item": item}
