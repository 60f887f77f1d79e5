"""Chat Completions."""

from tests.runtimes.builtin.wires.wire import SIGNATURE, Wire, halves, json_of
from tests.support.model_server import USAGE, Call, chunk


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
