"""What was said and done in a span, as OpenTelemetry's opt-in attributes."""

import json

from agcon.model.otlp import Attributes
from agcon.protocol.results import HistoryLine
from agcon.protocol.traces import SpanDetail

_ROLES = {"agent": "assistant", "reasoning": "assistant", "world": "system"}


def content_of(detail: SpanDetail) -> Attributes:
    texts = {section.label: section.text for section in detail.sections}
    match detail.span.kind:
        case "tool":
            return {
                "gen_ai.tool.call.arguments": texts.get("Arguments"),
                "gen_ai.tool.call.result": texts.get("Result"),
            }
        case "model_call":
            kinds = {"Reasoning": "reasoning", "Reply": "text", "Calls": "text"}
            parts = [_part(texts[label], kind) for label, kind in kinds.items() if label in texts]
            ending = "error" if "Error" in texts else "tool_call" if "Calls" in texts else "stop"
            reply = {"role": "assistant", "parts": parts, "finish_reason": ending}
            sent = [m for line in detail.sent.lines for m in _messages(line)] if detail.sent else []
            return {
                "gen_ai.input.messages": _json(sent) if sent else None,
                "gen_ai.output.messages": _json([reply]) if parts else None,
            }
    return {f"agcon.{label.lower()}": text for label, text in texts.items()}


def _messages(line: HistoryLine) -> list[dict[str, object]]:
    if line.role != "tool":
        part = _part(line.text, "reasoning" if line.role == "reasoning" else "text")
        return [{"role": _ROLES.get(line.role, "user"), "parts": [part]}]
    name, _, arguments = line.label.partition(" ")
    call = {"type": "tool_call", "id": line.entry, "name": name, "arguments": arguments}
    result = {"type": "tool_call_response", "id": line.entry, "response": line.text}
    return [{"role": "assistant", "parts": [call]}, {"role": "tool", "parts": [result]}]


def _part(text: str, kind: str) -> dict[str, str]:
    return {"type": kind, "content": text}


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
