"""Agenta's tool gateway. Import it on a thread, as `web` is."""

import asyncio
import json
from collections import Counter
from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel, ValidationError

from agcon.model.base import EntryId, JsonObject
from agcon.model.outside_json import json_or_none
from agcon.model.text import one_line
from agcon.model.tools import GatewayReference, ToolSpec
from agcon.model.values import ToolResult
from agcon.runtimes.tools.faults import RefusedError, UnansweredError
from agcon.runtimes.tools.naming import model_name
from agcon.runtimes.transport.http import web

RESOLVE_SECONDS = 60
_NOT_CONFIGURED = 503
_MEANINGS = {
    400: "a bad reference, or a connection that is not active",
    401: "the key is refused",
    403: "the key has no permission",
    404: "an unknown provider, action or connection",
    422: "a kind of tool that it does not support",
    424: "the provider refused",
    502: "the provider failed",
    _NOT_CONFIGURED: "the provider is not configured",
}


class _Custom(BaseModel):
    call_ref: str
    description: str | None = None
    input_schema: JsonObject | None = None
    read_only: bool | None = None


class _Resolved(BaseModel):
    builtins: tuple[str, ...] = ()
    custom: tuple[_Custom, ...]


class Gateway:
    """Methods raise `RefusedError` or `UnansweredError`."""

    def __init__(self, site: web.Site, project: str | None) -> None:
        self._site, self._query = site, {"project_id": project} if project else {}

    async def resolve(self, references: Sequence[GatewayReference]) -> list[ToolSpec]:
        asked = [reference.model_dump(exclude_none=True) for reference in references]
        try:
            async with asyncio.timeout(RESOLVE_SECONDS):
                reply = _Resolved.model_validate(await self._post("resolve", {"tools": asked}))
        except TimeoutError:
            raise UnansweredError(f"it did not answer in {RESOLVE_SECONDS} s") from None
        except ValidationError as error:
            where = ".".join(map(str, error.errors()[0]["loc"])) or "its top level"
            raise RefusedError(f"its reply is not a list of tools, at {where}") from None
        return _joined(references, reply)

    async def call(self, call: EntryId, call_ref: str, arguments: JsonObject) -> ToolResult:
        function = {"name": call_ref, "arguments": json.dumps(arguments)}
        body = {"data": {"id": call, "type": "function", "function": function}}
        match await self._post("call", body):
            case {"call": {"status": {"code": "STATUS_CODE_OK"}} as done}:
                return ToolResult(outcome="ok", output=_content(done))
            case {"call": {"status": {"code": "STATUS_CODE_ERROR"} as status} as done}:
                words = [str(status.get("message") or "The tool failed."), _content(done)]
                return ToolResult(outcome="error", output="\n".join(filter(None, words)))
        raise UnansweredError("its reply says neither that the call worked nor that it failed")

    async def _post(self, route: str, body: object) -> Any:
        async with self._site.request("POST", f"/tools/{route}", body, query=self._query) as reply:
            text = await web.text_of(reply)
        if reply.status == 200:
            return json_or_none(text)
        match json_or_none(text):
            case {"detail": str(text)} | {"detail": {"message": str(text)}}:
                pass
        meaning = f" ({_MEANINGS[reply.status]})" if reply.status in _MEANINGS else ""
        may_have_run = reply.status >= 500 and reply.status != _NOT_CONFIGURED
        kind = UnansweredError if may_have_run else RefusedError
        raise kind(f"HTTP {reply.status}{meaning}: {one_line(text, 500)}".removesuffix(": "))


def _joined(references: Sequence[GatewayReference], reply: _Resolved) -> list[ToolSpec]:
    """By `call_ref`: the reply's order means nothing, and a name can belong to another tool."""
    wanted = [reference.call_ref for reference in references]
    got = Counter(tool.call_ref for tool in reply.custom)
    faults = {
        "left out": [ref for ref in wanted if ref not in got],
        "added": [*(ref for ref in got if ref not in wanted), *reply.builtins],
        "repeated": [ref for ref, count in got.items() if count > 1],
    }
    if said := [f"{what} {', '.join(refs)}" for what, refs in faults.items() if refs]:
        raise RefusedError(f"it {', and '.join(said)}")
    by_ref = {tool.call_ref: tool for tool in reply.custom}
    return [_spec(reference, by_ref[reference.call_ref]) for reference in references]


def _spec(reference: GatewayReference, tool: _Custom) -> ToolSpec:
    return ToolSpec(
        name=reference.name or model_name(reference.integration, reference.action),
        call_ref=tool.call_ref,
        origin="gateway",
        description=tool.description or "",
        input_schema=tool.input_schema or {},
        read_only=bool(tool.read_only),
    )


def _content(call: dict[str, Any]) -> str:
    match call:
        case {"data": {"content": str(text)}}:
            return inner if isinstance(inner := json_or_none(text), str) else text
        case {"data": {"content": content}} if content is not None:
            return json.dumps(content, ensure_ascii=False)
    return ""
