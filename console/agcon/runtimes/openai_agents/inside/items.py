"""The SDK's input and output items, as JSON. The host reads imported ones with these too."""

import contextlib
import json
from typing import Any

Json = dict[str, Any]

_ARGUMENTS_IN = {
    "function_call": "arguments",
    "mcp_approval_request": "arguments",
    "custom_tool_call": "input",
    "shell_call": "action",
    "local_shell_call": "action",
    "computer_call": "action",
    "apply_patch_call": "operation",
}
"""The calls that need an answer from this side, and the key that says what each is to do."""
_IN_JSON = ("function_call", "mcp_approval_request")
TITLE_CHARACTERS = 500


def is_call(item: Json) -> bool:
    return item.get("type") in _ARGUMENTS_IN


def call_id(item: Json) -> str:
    """Of a call, or of the call that an output answers."""
    return str(item.get("call_id") or item.get("approval_request_id") or item.get("id") or "")


def is_output(item: Json) -> bool:
    return str(item.get("type")).endswith(("_call_output", "_approval_response"))


def name_of(call: Json) -> str:
    return str(call.get("name") or call["type"].removesuffix("_call"))


def arguments_of(call: Json) -> Json:
    given = call.get(_ARGUMENTS_IN.get(call["type"], "action"))
    if given is None and call["type"] == "computer_call":
        return {"actions": call.get("actions")}
    if isinstance(given, str) and call["type"] in _IN_JSON:
        given = _object_in(given or "{}", otherwise=given)
    return given if isinstance(given, dict) else {"input": given}


def with_arguments(call: Json, arguments: Json) -> Json | None:
    """None for a call that is not carried out from these fields alone."""
    match call["type"]:
        case "function_call":
            return call | {"arguments": json.dumps(arguments)}
        case "custom_tool_call" if set(arguments) == {"input"}:
            return call | {"input": arguments["input"]}
        case "shell_call" | "apply_patch_call" as kind:
            return call | {_ARGUMENTS_IN[kind]: arguments}
    return None


def tool_call(call: Json) -> Json:
    """The fields of a `ToolCall`."""
    arguments = arguments_of(call)
    words = (v if isinstance(v, str) else json.dumps(v) for v in arguments.values() if v)
    title = " ".join(words)[:TITLE_CHARACTERS]
    named = {"name": name_of(call), "provider_id": call_id(call)}
    return named | {"arguments": arguments, "title": title}


def output_for(call: Json, text: str, *, ok: bool) -> Json:
    """A result that the tool did not give, in the form that the call needs."""
    answer = {"type": f"{call['type']}_output", "call_id": call_id(call)}
    match call["type"]:
        case "mcp_approval_request":
            refusal = {"approval_request_id": call_id(call), "approve": False, "reason": text}
            return {"type": "mcp_approval_response", **refusal}
        case "shell_call":
            ending = {"type": "exit", "exit_code": 0 if ok else 1}
            return answer | {"output": [{"stdout": text, "stderr": "", "outcome": ending}]}
        case "apply_patch_call":
            return answer | {"status": "completed" if ok else "failed", "output": text}
        case "computer_call":
            return answer | {"output": {"type": "computer_screenshot", "image_url": ""}}
    return answer | {"output": text}


def text_of(item: Json) -> str:
    """What a message, a piece of reasoning or an output says."""
    if item.get("type") == "mcp_approval_response":
        return "The provider runs it." if item.get("approve") else str(item.get("reason") or "")
    return _words(item.get("summary") or item.get("content") or item.get("output"))


def user_message(text: str) -> Json:
    return {"role": "user", "content": text}


def replayable(item: Json) -> Json:
    """Servers refuse a history that holds a call whose arguments were cut off."""
    if item.get("type") == "function_call" and _object_in(item.get("arguments") or "") is None:
        return item | {"arguments": "{}"}
    return {name: value for name, value in item.items() if name != "created_by"}


def _object_in(text: str, otherwise: str | None = None) -> Json | str | None:
    with contextlib.suppress(ValueError, RecursionError):
        if isinstance(value := json.loads(text), dict):
            return value
    return otherwise


def _words(content: object) -> str:
    match content:
        case list():
            return "\n".join(map(_words, content))
        case {"text": str(text)} | {"refusal": str(text)}:
            return text
        case {"stdout": out, "stderr": errors}:
            return f"{out or ''}{errors or ''}"
        case {"type": kind}:
            return f"[{str(kind).rpartition('_')[2]}]"
    return "" if content is None else str(content)
