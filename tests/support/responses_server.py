"""Replies in the Responses API's form, which Codex speaks, for `ModelServer` to serve."""

import itertools
import json

from tests.support.model_server import Call, Gate, Reasoning

USAGE = {
    "input_tokens": 1000,
    "input_tokens_details": {"cached_tokens": 400},
    "output_tokens": 20,
    "output_tokens_details": {"reasoning_tokens": 0},
    "total_tokens": 1020,
}
_numbers = itertools.count(1)


class Response:
    """Like `Reply`: a stream of text, `Reasoning`, `Call`s and `Gate`s.

    Neighbouring texts make one message, also across a gate. A call whose arguments are a string
    is a call to a custom tool, such as `apply_patch`.
    """

    def __init__(self, *parts, usage=USAGE):
        self.parts, self.usage = parts, usage

    def frames(self):
        response = {"id": f"resp_{next(_numbers)}"}
        yield {"type": "response.created", "response": response}
        for spoken, parts in itertools.groupby(self.parts, lambda p: isinstance(p, str | Gate)):
            if spoken:
                yield from _message(list(parts))
            else:
                for part in parts:
                    yield from _reasoning(part) if isinstance(part, Reasoning) else _call(part)
        yield {"type": "response.completed", "response": response | {"usage": self.usage}}


def said(request, role="user"):
    """The text of each message of one role in a Responses request."""
    messages = [item for item in request["input"] if item.get("role") == role]
    return ["\n".join(part.get("text", "") for part in item["content"]) for item in messages]


def outputs(request):
    """The result of each tool call in a Responses request."""
    return [item["output"] for item in request["input"] if "output" in item]


def _message(parts):
    text = "".join(part for part in parts if isinstance(part, str))
    if not text:
        yield from parts
        return
    item = {"type": "message", "role": "assistant", "id": f"msg_{next(_numbers)}", "content": []}
    yield _added(item)
    for part in parts:
        delta = {"type": "response.output_text.delta", "item_id": item["id"], "delta": part}
        yield delta if isinstance(part, str) else part
    yield _done(item | {"content": [{"type": "output_text", "text": text}]})


def _reasoning(part):
    item = {"type": "reasoning", "id": f"rs_{next(_numbers)}", "summary": []}
    yield _added(item)
    yield {
        "type": "response.reasoning_summary_text.delta",
        "item_id": item["id"],
        "summary_index": 0,
        "delta": part.text,
    }
    yield _done(item | {"summary": [{"type": "summary_text", "text": part.text}]})


def _call(part: Call):
    item = {"id": f"fc_{next(_numbers)}", "call_id": part.id, "name": part.name}
    if isinstance(part.arguments, str):
        item |= {"type": "custom_tool_call", "input": part.arguments}
    else:
        item |= {"type": "function_call", "arguments": json.dumps(part.arguments)}
    yield _added(item)
    yield _done(item)


def _added(item):
    return {"type": "response.output_item.added", "item": item}


def _done(item):
    return {"type": "response.output_item.done", "item": item}
