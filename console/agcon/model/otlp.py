"""Spans in OTLP's JSON form, under OpenTelemetry's GenAI names."""

import hashlib
from collections.abc import Mapping, Sequence

from pydantic import JsonValue

from agcon import __version__
from agcon.model.base import JsonObject
from agcon.model.spans import Span

Attributes = Mapping[str, str | int | float | bool | None]

_INTERNAL, _CLIENT = 1, 3
_ERROR = 2
_OPERATIONS = {"agent": "invoke_agent", "model_call": "chat", "tool": "execute_tool"}
_PROVIDERS = {"google": "gcp.gemini"}
_LARGEST = 2**63 - 1


def otlp_span(span: Span, top: Span, now: float, content: Attributes | None = None) -> JsonObject:
    """`top` is the outermost execution that it lies in: each of those is one trace.

    Without `content`, nothing that an operator, a model or a tool wrote is in it.
    """
    attributes = {**_attributes(span), **(content or {})}
    if content is not None:
        attributes["agcon.title"] = span.title or None
    start = _nanoseconds(span.start)
    encoded: JsonObject = {
        "traceId": _digest(top.conversation, top.id, 16),
        "spanId": _digest(top.conversation, span.id, 8),
        "name": _name(span),
        "kind": _CLIENT if span.kind == "model_call" else _INTERNAL,
        "startTimeUnixNano": str(start),
        "endTimeUnixNano": str(max(_nanoseconds(now if span.end is None else span.end), start)),
        "attributes": _key_values(attributes),
    }
    if span.parent:
        encoded["parentSpanId"] = _digest(top.conversation, span.parent, 8)
    if span.status in ("error", "lost"):
        message = span.error if content is not None else None
        encoded["status"] = {"code": _ERROR, "message": message or ""}
    return encoded


def otlp_request(spans: Sequence[JsonValue]) -> JsonObject:
    """An `ExportTraceServiceRequest`."""
    resource = _key_values({"service.name": "agcon", "service.version": __version__})
    scoped: JsonObject = {"scope": {"name": "agcon", "version": __version__}, "spans": list(spans)}
    return {"resourceSpans": [{"resource": {"attributes": resource}, "scopeSpans": [scoped]}]}


def _name(span: Span) -> str:
    match span.kind:
        case "model_call":
            return f"chat {_model(span)[1]}"
        case "agent" | "tool":
            return f"{_OPERATIONS[span.kind]} {span.name}"
        case "wait":
            return f"wait {span.name}"
    return span.kind


def _model(span: Span) -> tuple[str | None, str]:
    provider, _, name = span.name.partition(":")
    return (_PROVIDERS.get(provider, provider), name) if name else (None, span.name)


def _attributes(span: Span) -> Attributes:
    shared: Attributes = {
        "gen_ai.operation.name": _OPERATIONS.get(span.kind),
        "gen_ai.conversation.id": span.conversation,
        "gen_ai.agent.id": span.agent,
        "error.type": span.status if span.status in ("error", "lost") else None,
        "agcon.span.id": span.id,
        "agcon.span.kind": span.kind,
        "agcon.span.status": span.status,
        "agcon.span.inferred": span.inferred or None,
    }
    match span.kind:
        case "agent":
            return {**shared, "gen_ai.agent.name": span.name}
        case "tool":
            return {**shared, "gen_ai.tool.name": span.name, "gen_ai.tool.call.id": span.id}
        case "handoff":
            return {**shared, "agcon.handoff": span.name}
        case "model_call":
            return {**shared, **_of_model_call(span)}
    return shared


def _of_model_call(span: Span) -> Attributes:
    """Usage goes on these spans alone, since backends add it up over a trace."""
    (provider, model), tokens = _model(span), span.tokens
    return {
        "gen_ai.provider.name": provider,
        "gen_ai.request.model": model,
        "gen_ai.response.time_to_first_chunk": span.first_token_after,
        "gen_ai.usage.input_tokens": tokens.input if tokens else None,
        "gen_ai.usage.cache_read.input_tokens": tokens.cached if tokens else None,
        "gen_ai.usage.cache_creation.input_tokens": tokens.cache_written if tokens else None,
        "gen_ai.usage.output_tokens": tokens.output if tokens else None,
        "gen_ai.usage.reasoning.output_tokens": tokens.reasoning if tokens else None,
        "agcon.cost_usd": None if span.cost is None else float(span.cost),
    }


def _key_values(attributes: Attributes) -> JsonValue:
    return [
        {"key": key, "value": _value(one)} for key, one in attributes.items() if one is not None
    ]


def _value(value: str | int | float | bool) -> JsonObject:
    match value:
        case bool():
            return {"boolValue": value}
        case int():
            return {"intValue": str(max(min(value, _LARGEST), -_LARGEST))}
        case float():
            return {"doubleValue": value}
    return {"stringValue": value}


def _nanoseconds(moment: float) -> int:
    return round(moment * 1e6) * 1_000


def _digest(conversation: str, entry: str, size: int) -> str:
    return hashlib.sha256(f"{conversation}/{entry}".encode()).hexdigest()[: size * 2]
