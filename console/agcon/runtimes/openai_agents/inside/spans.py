"""The SDK's spans go into agcon's trace, and never to OpenAI."""

import datetime
import json
import time
from typing import Any

from agents import set_trace_processors, set_tracing_disabled, trace
from agents.tracing import get_trace_processors, set_trace_provider
from agents.tracing.processors import BackendSpanExporter
from agents.tracing.provider import DefaultTraceProvider
from agents.tracing.traces import NoOpTrace

from agcon.runtimes.guest.inside.turn import Turn
from agcon.runtimes.openai_agents.inside import flow
from agcon.runtimes.openai_agents.inside.snapshot import OWN

_IN_THE_LOG = ("function", "generation", "response", "handoff", "task", "turn")
"""The trace has these already, as tool calls, model calls and handoffs."""
TITLE_CHARACTERS = 200


def silence() -> None:
    """Before the user's code is imported. The SDK makes its uploader only if no provider is set."""
    set_trace_provider(DefaultTraceProvider())


class Spans:
    """A `TracingProcessor`. Spans end on any thread, so it only collects them."""

    def __init__(self) -> None:
        self._ended: list[dict[str, Any]] = []

    def take_over(self) -> None:
        """Keep the user's own processors, unless their code has switched tracing off."""
        off = isinstance(trace("probe"), NoOpTrace)
        own = [one for one in get_trace_processors() if not off and not _uploads(one)]
        set_trace_processors([*own, self])
        set_tracing_disabled(False)

    def pass_on(self, turn: Turn) -> None:
        ended, self._ended = self._ended, []
        if ended:
            turn.report(*ended)

    def on_span_end(self, span: Any) -> None:
        data = span.span_data
        if data.type in _IN_THE_LOG or (data.type == "agent" and flow.scope.get() == OWN):
            return
        error = span.error["message"] if span.error else None
        if getattr(data, "triggered", False):
            error = "Tripped"
        about = getattr(data, "data", None)
        title = json.dumps(about, default=str)[:TITLE_CHARACTERS] if about else data.type
        name = getattr(data, "name", None) or getattr(data, "server", None) or data.type
        times = {"start": _seconds(span.started_at), "end": _seconds(span.ended_at)}
        facts = {"name": str(name), "title": title, "error": error, "within": flow.entry.get()}
        self._ended.append({"type": "span_reported", **facts, **times})

    def _ignore(self, *_: object, **__: object) -> None:
        return

    on_trace_start = on_trace_end = on_span_start = shutdown = force_flush = _ignore


def _uploads(processor: Any) -> bool:
    return isinstance(getattr(processor, "_exporter", None), BackendSpanExporter)


def _seconds(moment: str | None) -> float:
    return datetime.datetime.fromisoformat(moment).timestamp() if moment else time.time()
