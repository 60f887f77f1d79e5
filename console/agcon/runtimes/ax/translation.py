"""What one of AX's messages means, whether it was streamed or logged. Pure."""

import json
from typing import Any, NamedTuple

from agcon.model.text import one_line
from agcon.model.values import Channel, ToolCall, ToolResult
from agcon.runtimes.ax import wire
from agcon.runtimes.ruling import SUBJECTS

CONFIRM = "confirm"
"""The tool that stands for a confirmation which names no call."""
APPROVED = ToolResult(outcome="ok", output="AX was given the approval.")
DECLINED = ToolResult(outcome="denied", output="Declined.")

_MEDIA_TYPES = {
    "document/pdf": "application/pdf",
    "document/json": "application/json",
    "document/python": "text/x-python",
    "audio/mp3": "audio/mpeg",
    "audio/wav": "audio/x-wav",
    "audio/aiff": "audio/x-aiff",
    "audio/m4a": "audio/mp4",
    "video/mpg": "video/mpeg",
    "video/mov": "video/quicktime",
    "video/avi": "video/x-msvideo",
    "video/wmv": "video/x-ms-wmv",
}


class Said(NamedTuple):
    text: str
    channel: Channel = "text"


class Attached(NamedTuple):
    media_type: str
    encoded: str


class Called(NamedTuple):
    id: str
    call: ToolCall


class Returned(NamedTuple):
    id: str
    name: str
    result: ToolResult

    @property
    def call(self) -> ToolCall:
        """For a result whose call is not open."""
        return ToolCall(name=self.name or "tool", arguments={}, provider_id=self.id)


class Asked(NamedTuple):
    id: str
    question: str

    @property
    def call(self) -> ToolCall:
        title = one_line(self.question)
        return ToolCall(
            name=CONFIRM, arguments={"question": self.question}, title=title, provider_id=self.id
        )

    def in_words(self) -> str:
        return f"AX asks: {self.question}"


class Answered(NamedTuple):
    id: str
    approved: bool


class Prompted(NamedTuple):
    text: str


class Unknown(NamedTuple):
    text: str = "AX sent content of a kind that agcon cannot show."


Meaning = Said | Attached | Called | Returned | Asked | Answered | Prompted | Unknown


def meaning_of(message: wire.Message) -> Meaning:
    content = message.content
    if content.text:
        return (Prompted if message.role == "user" else Said)(content.text.text)
    if content.thought:
        return Said("\n\n".join(one.text.text for one in content.thought.summary), "reasoning")
    if call := content.tool_call:
        return Called(call.id, _call(call))
    if returned := content.tool_result:
        function = returned.function_result
        return Returned(returned.call_id, one_line(function.name), _result(function.response))
    if asked := content.confirmation:
        if asked.approval is None and asked.decline is None:
            return Asked(asked.id, asked.question)
        return Answered(asked.id, bool(asked.approval and asked.approval.get("approved")))
    for kind, media in content:
        if isinstance(media, wire.Media):
            if media.uri:
                return Said(f"Link: {one_line(media.uri, 2_000)}")
            return Attached(_media_type(kind, media.mime_type), media.data)
    return Unknown()


def _call(made: wire.ToolCall) -> ToolCall:
    function = made.function_call
    arguments = function.arguments
    subjects = (arguments[name] for name in SUBJECTS if name in arguments)
    return ToolCall(
        name=one_line(function.name) or "tool",
        arguments=arguments,
        title=one_line(str(next(subjects, json.dumps(arguments, ensure_ascii=False)))),
        provider_id=made.id,
    )


def _result(response: dict[str, Any]) -> ToolResult:
    """A result has no status. Gemini's convention is a key named `error`."""
    match list(response.values()):
        case []:
            output = ""
        case [str(output)]:
            pass
        case _:
            output = json.dumps(response, ensure_ascii=False, indent=2)
    return ToolResult(outcome="error" if response.get("error") else "ok", output=output)


def _media_type(kind: str, name: str | int) -> str:
    if isinstance(name, int) or name in ("", "TYPE_UNSPECIFIED"):
        return "application/octet-stream"
    usual = one_line(f"{kind}/{name.removeprefix('TYPE_').lower().replace('_', '-')}", 60)
    return _MEDIA_TYPES.get(usual, usual)
