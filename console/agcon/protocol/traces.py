"""Asking a host for a conversation's spans."""

from typing import Literal

from pydantic import Field

from agcon.model.base import EntryId, Frozen, JsonObject
from agcon.model.spans import Span
from agcon.protocol.base import About, Returns
from agcon.protocol.results import HistoryLine


class Spans(Frozen):
    spans: tuple[Span, ...]
    """Each replaces any earlier one of its id. A parent may come on a later page than its child."""
    cursor: int
    more: bool
    total: int
    """How many spans the whole trace has, as far as the host has read it."""
    earlier: bool = False
    """Whether `newest` left out any that changed."""


class Section(Frozen):
    label: str
    text: str


class Sent(Frozen):
    """The history that a model call was given, with the repairs in force at the time."""

    lines: tuple[HistoryLine, ...]
    """The newest that fit. Long ones keep their start and their end."""
    earlier: bool
    """Whether older lines were sent too."""
    instructions: str = ""
    """The agent's, as the settings have them now. The log does not keep them."""


class SpanDetail(Frozen):
    span: Span
    sections: tuple[Section, ...]
    """Arguments, result, reply, decision, error: whichever it has. Outside text, not yet inert."""
    sent: Sent | None = None
    """For a model call on a runtime that builds its requests from the log."""
    more_output: bool = False
    """Whether `ReadOutput` has more of a tool's output than the sections do."""


class OtlpSpans(Frozen):
    spans: tuple[JsonObject, ...]
    """In OTLP's JSON form. Each replaces any earlier one of its `spanId`."""
    cursor: int
    more: bool


class ReadTrace(About, Returns[Spans]):
    """The spans of a conversation and its children that changed after a cursor."""

    type: Literal["read_trace"] = "read_trace"
    after: int = Field(default=0, ge=0, lt=2**63)
    limit: int = Field(default=1_000, gt=0, le=5_000)
    newest: int | None = Field(default=None, gt=0, le=5_000)
    """Only so many of them, the last to have changed, with all that they stand under."""


class ReadSpan(About, Returns[SpanDetail]):
    """`conversation` is the one whose trace holds the span, which may be a child's."""

    type: Literal["read_span"] = "read_span"
    span: EntryId


class ExportTrace(About, Returns[OtlpSpans]):
    """Paged like `ReadTrace`. What a fork inherited is left out, so that it counts once."""

    type: Literal["export_trace"] = "export_trace"
    after: int = Field(default=0, ge=0, lt=2**63)
    content: bool = False


TraceQuery = ReadTrace | ReadSpan | ExportTrace
