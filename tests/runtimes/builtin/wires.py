"""Each provider's wire: how it streams a reply, how it refuses, and what it insists on.

Every reply reports 1,000 input tokens with 400 cached, and 20 output tokens.
"""

import json
import re
from dataclasses import dataclass

from tests.support.model_server import USAGE, Call, Refusal, Stream, chunk

KEY = "the-callers-own-key"
SIGNATURE = "c2lnbmVkLz8+IHJlYXNvbmluZw=="


@dataclass
class Thought:
    text: str


def halves(text):
    return text[: len(text) // 2], text[len(text) // 2 :]


def json_of(call):
    return call.arguments if isinstance(call.arguments, str) else json.dumps(call.arguments)


class Wire:
    path = "/v1"

    def connect(self, bench):
        bench.settings = {"model": self.model, "base_url": bench.model.origin + self.path}
        bench.environment[self.key_variable] = KEY
        return self

    def reply(self, *parts, ending="stop"):
        """`ending` is stop, length, filter, or None for a stream that just stops."""

        def step(request):
            if fault := self.fault_in(request):
                return self.refusal(400, fault)
            return Stream(*self.frames(parts, ending))

        return step

    def refusal(self, status, message, code=None, headers=None):
        return Refusal(status, message, code, headers or {})

    def fault_in(self, request):
        return None


class Chat(Wire):
    model, key_variable, route = "openai-compatible:m", "MY_KEY", "/v1/chat/completions"
    field, limit = "reasoning_content", '"max_tokens": 77'
    overflow = "This model's maximum context length is 1000 tokens. However, you requested 1200."
    bad_reasoning = "messages.2: property 'reasoning_content' is unsupported"
    bad_history = "An assistant message with 'tool_calls' must be followed by tool messages: {}"

    def connect(self, bench):
        super().connect(bench)
        bench.settings["api_key_env"] = self.key_variable
        return self

    def frames(self, parts, ending):
        for index, part in enumerate(parts):
            if isinstance(part, Call):
                opening = {"index": index, "id": part.id, "function": {"name": part.name}}
                yield chunk({"tool_calls": [opening | {"type": "function"}]})
                for half in halves(json_of(part)):
                    yield chunk({"tool_calls": [{"index": index, "function": {"arguments": half}}]})
            else:
                name, text = ("content", part) if isinstance(part, str) else (self.field, part.text)
                yield from (chunk({name: half}) for half in halves(text))
        if ending:
            yield chunk({}, "content_filter" if ending == "filter" else ending)
            yield chunk({}) | {"choices": [], "usage": USAGE}
            yield "[DONE]"

    def error_frame(self, message):
        return {"error": {"message": message, "type": "server_error"}}

    def results(self, request):
        return [m["content"] for m in request["messages"] if m["role"] == "tool"]

    def reasoning(self, request):
        """The text and the signature of each block. This wire has no signatures to lose."""
        return [(m[self.field], SIGNATURE) for m in request["messages"] if m.get(self.field)]


class Ollama(Chat):
    model, path, field = "ollama:qwen3", "", "reasoning"


class Responses(Wire):
    model, key_variable, route = "openai:gpt-5.4", "OPENAI_API_KEY", "/v1/responses"
    limit = '"max_output_tokens": 77'
    overflow = "Your input exceeds the context window of this model. Please adjust your input."
    bad_reasoning = "The encrypted content for item rs_1 could not be verified."
    bad_history = "No tool output found for function call {}."

    def frames(self, parts, ending):
        for number, event in enumerate(self._events(parts, ending)):
            yield event | {"type": f"response.{event['type']}", "sequence_number": number}

    def _events(self, parts, ending):
        response = {"id": "resp_1", "object": "response", "created_at": 1, "model": "gpt-5.4"}
        yield {"type": "created", "response": response | {"status": "in_progress", "output": []}}
        output = []
        for index, part in enumerate(parts):
            item, whole, kind, text = self._item(part, index)
            place = {"output_index": index, "item_id": item["id"]}
            place |= {"summary_index" if isinstance(part, Thought) else "content_index": 0}
            yield {"type": "output_item.added", "output_index": index, "item": item}
            yield from ({"type": f"{kind}.delta", "delta": half, **place} for half in halves(text))
            output.append(item | whole)
            yield {"type": "output_item.done", "output_index": index, "item": output[-1]}
        usage = {
            "input_tokens": 1000,
            "input_tokens_details": {"cached_tokens": 400},
            "output_tokens": 20,
            "output_tokens_details": {"reasoning_tokens": 5},
            "total_tokens": 1020,
        }
        response |= {"output": output, "usage": usage}
        if ending == "stop":
            yield {"type": "completed", "response": response | {"status": "completed"}}
        elif ending:
            why = {"reason": "max_output_tokens" if ending == "length" else "content_filter"}
            response |= {"status": "incomplete", "incomplete_details": why}
            yield {"type": "incomplete", "response": response}

    def _item(self, part, index):
        if isinstance(part, Thought):
            summary = [{"type": "summary_text", "text": part.text}]
            whole = {"summary": summary, "encrypted_content": SIGNATURE}
            item = {"type": "reasoning", "id": f"rs_{index}", "summary": []}
            return item, whole, "reasoning_summary_text", part.text
        if isinstance(part, Call):
            item = {"type": "function_call", "id": f"fc_{part.id}", "call_id": part.id}
            item |= {"name": part.name, "arguments": ""}
            return item, {"arguments": json_of(part)}, "function_call_arguments", json_of(part)
        item = {"type": "message", "id": f"msg_{index}", "role": "assistant", "content": []}
        whole = {"content": [{"type": "output_text", "text": part, "annotations": []}]}
        return item, whole, "output_text", part

    def error_frame(self, message):
        error = {"code": "server_error", "message": message}
        response = {"id": "resp_1", "status": "failed", "output": [], "error": error}
        return {"type": "response.failed", "sequence_number": 99, "response": response}

    def fault_in(self, request):
        calls = self._of(request, "function_call")
        answered = self._of(request, "function_call_output")
        if [c["call_id"] for c in calls] != [r["call_id"] for r in answered]:
            return "Calls and outputs do not pair up."
        if any(len(c["call_id"]) > 64 or not is_plain(c["name"]) for c in calls):
            return "Invalid 'input[1]'."
        return None

    def results(self, request):
        return [item["output"] for item in self._of(request, "function_call_output")]

    def reasoning(self, request):
        items = self._of(request, "reasoning")
        return [(item["summary"][0]["text"], item["encrypted_content"]) for item in items]

    def _of(self, request, kind):
        return [item for item in request["input"] if item.get("type") == kind]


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


def is_plain(name):
    return bool(re.fullmatch(r"[a-zA-Z0-9_-]+", name))


class Google(Wire):
    model, key_variable = "google:gemini-3-pro-preview", "GEMINI_API_KEY"
    path, route = "", "/v1beta/models/gemini-3-pro-preview:streamGenerateContent"
    limit = '"maxOutputTokens": 77'
    overflow = "The input token count (1200) exceeds the maximum number of tokens allowed (1000)."
    bad_reasoning = "Corrupted thought signature."
    bad_history = "Please ensure that function response turn comes after a function call turn: {}"
    _STATUSES = {401: "UNAUTHENTICATED", 429: "RESOURCE_EXHAUSTED", 503: "UNAVAILABLE"}

    def frames(self, parts, ending):
        signed = {}
        for part in parts:
            if isinstance(part, Thought):
                yield from (self._frame({"text": t, "thought": True}) for t in halves(part.text))
                signed = {"thoughtSignature": SIGNATURE}
                continue
            if isinstance(part, Call):
                function = {"id": part.id, "name": part.name, "args": part.arguments}
                yield self._frame({"functionCall": function} | signed)
            else:
                yield self._frame({"text": halves(part)[0]} | signed)
                yield self._frame({"text": halves(part)[1]})
            signed = {}
        if ending:
            reason = {"stop": "STOP", "length": "MAX_TOKENS", "filter": "SAFETY"}
            usage = {"promptTokenCount": 1000, "cachedContentTokenCount": 400}
            usage |= {"candidatesTokenCount": 15, "thoughtsTokenCount": 5, "totalTokenCount": 1020}
            last = self._frame({"text": ""}, finishReason=reason.get(ending, ending))
            yield last | {"usageMetadata": usage}

    def _frame(self, part, **more):
        candidate = {"content": {"role": "model", "parts": [part]}, **more}
        return {"candidates": [candidate], "modelVersion": "gemini-3-pro-preview"}

    def refusal(self, status, message, code=None, headers=None):
        name = self._STATUSES.get(status, "INVALID_ARGUMENT")
        error = {"code": status, "message": message, "status": name}
        if wait := (headers or {}).get("Retry-After"):
            kind = "type.googleapis.com/google.rpc.RetryInfo"
            error["details"] = [{"@type": kind, "retryDelay": f"{wait}s"}]
        return Refusal(status, "", body={"error": error})

    def error_frame(self, message):
        return {"error": {"code": 500, "message": message, "status": "INTERNAL"}}

    def fault_in(self, request):
        if request["contents"][0]["role"] != "user":
            return "Please ensure that function call turn comes immediately after a user turn."
        if len(self._with(request, "functionCall")) != len(self.results(request)):
            return "Calls and responses do not pair up."
        for content in request["contents"]:
            calls = [part for part in content["parts"] if "functionCall" in part]
            if calls and "thoughtSignature" not in calls[0]:
                return "Function call is missing a thought_signature."
        return None

    def results(self, request):
        parts = self._with(request, "functionResponse")
        return [next(iter(part["functionResponse"]["response"].values())) for part in parts]

    def reasoning(self, request):
        """The SDK sends bytes in URL-safe base64, and a fixed word in place of no signature."""
        sent = [part["thoughtSignature"] for part in self._with(request, "thoughtSignature")]
        real = [s.replace("-", "+").replace("_", "/") for s in sent if not s.startswith("c2tpcF")]
        thoughts = [part["text"] for part in self._with(request, "thought")]
        return list(zip(thoughts, real, strict=True))

    def _with(self, request, key):
        return [part for content in request["contents"] for part in content["parts"] if key in part]


WIRES = {
    "openai": Responses(),
    "anthropic": Anthropic(),
    "google": Google(),
    "ollama": Ollama(),
    "openai-compatible": Chat(),
}
