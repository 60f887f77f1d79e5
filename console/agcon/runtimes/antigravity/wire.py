"""What the worker says, and what the binary's requests to the model show and need."""

import json

from pydantic import Field

from agcon.model.base import Frozen, JsonObject
from agcon.model.outside_json import json_or_none
from agcon.model.values import Channel

_COMPLAINT = "Error: model output error: model output must contain either"


class Said(Frozen):
    index: int
    channel: Channel
    text: str


class BeforeTool(Frozen):
    id: str
    provider_id: str | None
    name: str
    arguments: JsonObject


class AfterTool(Frozen):
    id: str | None
    output: str
    failed: bool
    exits: dict[str, int] = Field(default_factory=dict)
    """By command line, since the step that holds a status does not name its call."""


class LentCall(Frozen):
    name: str
    arguments: JsonObject


class Asked(Frozen):
    text: str
    options: tuple[str, ...]


class Rest(Frozen):
    """The binary has gone idle."""

    error: str | None = None


def follows_an_empty_reply(body: bytes) -> bool:
    """The binary answers one with a complaint, again and again, whatever its retry settings."""
    match json_or_none(body) if _COMPLAINT.encode() in body else None:
        case {"messages": [*_, {"content": str(text)}]}:
            return text.startswith(_COMPLAINT)
        case {"contents": [*_, {"parts": [*_, {"text": str(text)}]}]}:
            return text.startswith(_COMPLAINT)
    return False


def mended(body: bytes, max_output_tokens: int | None) -> bytes:
    """It offers tools and forbids their use, and asks for more output than most models allow."""
    if not isinstance(request := json_or_none(body), dict):
        return body
    if request.get("tool_choice") == "none":
        del request["tool_choice"]
    request.pop("max_completion_tokens", None)
    if max_output_tokens:
        request["max_completion_tokens"] = max_output_tokens
    return json.dumps(request).encode()
