"""A tool's response, as the operator reads it."""

import json

from agcon.model.base import JsonObject
from agcon.model.values import ToolResult
from agcon.runtimes.arguments import plain_json


def result_of(response: JsonObject) -> ToolResult:
    """ADK has no flag for failure, so this goes by what its own tools, MCP and VeADK write."""
    failed = (
        any(response.get(key) for key in ("error", "is_error", "isError"))
        or response.get("exit_code") not in (0, None)
        or response.get("status") in ("error", "failed")
    )
    return ToolResult(outcome="error" if failed else "ok", output=_words(response))


def _words(response: JsonObject) -> str:
    match response:
        case {"result": {"content": str(text)}, "is_error": _}:
            return text
        case {"result": None, **rest} if not rest:
            return ""
        case {"result": str(text), **rest} | {"error": str(text), **rest} if not rest:
            return text
        case {"output": str(text), **rest}:
            news = {k: v for k, v in rest.items() if (k, v) not in _UNREMARKABLE}
            return f"{text.rstrip()}\n{_json(news)}".lstrip("\n") if news else text
    return _json(response)


def _json(value: JsonObject) -> str:
    return json.dumps(plain_json(value), ensure_ascii=False)


_UNREMARKABLE = (("exit_code", 0), ("status", "completed"))
