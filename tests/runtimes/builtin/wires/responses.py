"""OpenAI's Responses API."""

from tests.runtimes.builtin.wires.wire import SIGNATURE, Thought, Wire, halves, is_plain, json_of
from tests.support.model_server import Call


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
