"""The text that each event adds to its entry."""

from collections.abc import Iterator
from typing import Literal

from pydantic import JsonValue

from agcon.model import events as ev

Part = Literal["title", "text", "call", "edit", "result"]
"""A match lies within one part. New text replaces its part, unless it is appended."""

KINDS = (
    "conversation_created",
    "renamed",
    "message_delivered",
    "noted",
    "text_started",
    "text_appended",
    "tool_proposed",
    "tool_revised",
    "tool_cleared",
    "tool_ended",
)


def text_of(event: ev.Event) -> tuple[Part, str] | None:
    match event:
        case ev.TextAppended() | ev.TextStarted() | ev.MessageDelivered() | ev.Noted():
            return "text", event.text
        case ev.ToolProposed(call=call) | ev.ToolRevised(call=call):
            return "call", "\n".join([f"{call.name} {call.title}", *_lines(call.arguments)])
        case ev.ToolCleared(arguments=dict(arguments)):
            return "edit", "\n".join(_lines(arguments))
        case ev.ToolEnded(result=result):
            return "result", "\n".join([result.output, *(diff.patch for diff in result.diffs)])
        case ev.ConversationCreated() | ev.Renamed():
            return "title", event.title
    return None


def _lines(value: JsonValue, name: str = "") -> Iterator[str]:
    """Not as JSON, whose escapes would hide a quote or a backslash from a search."""
    match value:
        case dict():
            for key, inner in value.items():
                yield from _lines(inner, f"{key}: ")
        case list():
            for inner in value:
                yield from _lines(inner, name)
        case bool() | None:
            yield name + ("null" if value is None else str(value).lower())
        case _:
            yield f"{name}{value}"
