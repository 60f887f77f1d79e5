"""Anthropic's Messages API."""

from tests.runtimes.builtin.wires.wire import SIGNATURE, Thought, Wire, halves, is_plain, json_of
from tests.support.model_server import Call, Refusal


class Anthropic(Wire):
    model, key_variable = "anthropic:claude-opus-5-5", "ANTHROPIC_API_KEY"
    path, route, limit = "", "/v1/messages", '"max_tokens": 77'
    overflow = "prompt is too long: 1200 tokens > 1000 maximum"
    bad_reasoning = (
        "messages.1.content.0: Invalid `signature` in `thinking` block. "
        "The block is bound to a different conversation."
    )
    bad_history = "messages.2: `tool_use` ids were found without `tool_result` blocks: {}"
    _TYPES = {401: "authentication_error", 429: "rate_limit_error", 503: "overloaded_error"}

    def frames(self, parts, ending):
        usage = {"input_tokens": 600, "cache_read_input_tokens": 400, "output_tokens": 1}
        message = {"id": "msg_1", "type": "message", "role": "assistant", "content": []}
        yield {"type": "message_start", "message": message | {"model": "claude", "usage": usage}}
        for index, part in enumerate(parts):
            block, kind, name, text = self._block(part)
            yield {"type": "content_block_start", "index": index, "content_block": block}
            deltas = [{"type": kind, name: half} for half in halves(text)]
            if isinstance(part, Thought):
                deltas.append({"type": "signature_delta", "signature": SIGNATURE})
            yield from ({"type": "content_block_delta", "index": index, "delta": d} for d in deltas)
            yield {"type": "content_block_stop", "index": index}
        if ending:
            reason = {"stop": "end_turn", "length": "max_tokens", "filter": "refusal"}
            delta = {"stop_reason": reason.get(ending, ending)}
            yield {"type": "message_delta", "delta": delta, "usage": {"output_tokens": 20}}
            yield {"type": "message_stop"}

    def _block(self, part):
        if isinstance(part, Thought):
            block = {"type": "thinking", "thinking": "", "signature": ""}
            return block, "thinking_delta", "thinking", part.text
        if isinstance(part, Call):
            block = {"type": "tool_use", "id": part.id, "name": part.name, "input": {}}
            return block, "input_json_delta", "partial_json", json_of(part)
        return {"type": "text", "text": ""}, "text_delta", "text", part

    def refusal(self, status, message, code=None, headers=None):
        error = {"type": self._TYPES.get(status, "invalid_request_error"), "message": message}
        return Refusal(status, "", None, headers or {}, {"type": "error", "error": error})

    def error_frame(self, message):
        return {"type": "error", "error": {"type": "api_error", "message": message}}

    def fault_in(self, request):
        calls = self._of(request, "tool_use")
        if [c["id"] for c in calls] != [r["tool_use_id"] for r in self._of(request, "tool_result")]:
            return "Calls and results do not pair up."
        if not all(is_plain(call["id"]) and is_plain(call["name"]) for call in calls):
            return "tool_use: String should match pattern '^[a-zA-Z0-9_-]+$'"
        if not all(block["text"].strip() for block in self._of(request, "text")):
            return "text content blocks must contain non-whitespace text"
        return None

    def results(self, request):
        contents = [block["content"] for block in self._of(request, "tool_result")]
        return [one if isinstance(one, str) else one[0]["text"] for one in contents]

    def reasoning(self, request):
        return [(b["thinking"], b["signature"]) for b in self._of(request, "thinking")]

    def _of(self, request, kind):
        return [b for m in request["messages"] for b in m["content"] if b["type"] == kind]
