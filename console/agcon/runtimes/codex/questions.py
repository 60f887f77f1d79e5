"""The server's requests for an approval or an answer, put to the operator."""

from collections.abc import Awaitable, Callable, Iterable
from typing import Any

from pydantic import JsonValue

from agcon.model import events as ev
from agcon.model.base import EntryId, JsonObject, new_entry_id
from agcon.model.inbox import Decision
from agcon.model.text import one_line
from agcon.model.values import ToolCall, ToolResult
from agcon.runtimes.arguments import as_arguments
from agcon.runtimes.asking import Asking
from agcon.runtimes.codex import calls, wire
from agcon.runtimes.codex.calls import Call
from agcon.runtimes.codex.open_calls import OpenCalls
from agcon.runtimes.interface import Approval, Ask, Question, Turn
from agcon.runtimes.transport.jsonrpc import METHOD_NOT_FOUND, RpcError

_SECRET = "Your reply is kept in the conversation's log."


class WithdrawnError(Exception):
    """The request is no longer ours to answer."""


class Questions:
    def __init__(
        self,
        turn: Turn,
        open_calls: OpenCalls,
        pass_on: Callable[[Iterable[ev.RuntimeEvent]], None],
        tell: Callable[[str, str], Awaitable[None]],
    ) -> None:
        self._turn, self._calls, self._pass_on, self._tell = turn, open_calls, pass_on, tell
        self._asking = Asking[tuple[str, Call]](turn)

    async def answer(self, method: str, request: wire.Request) -> JsonObject:
        match method:
            case "item/commandExecution/requestApproval":
                allowed = await self._command(request)
            case "item/fileChange/requestApproval":
                allowed = await self._patch(request)
            case "item/permissions/requestApproval":
                wanted = as_arguments(request.permissions)
                described = calls.call("request_permissions", wanted, request.reason or "")
                granted = await self._on_its_own(request.thread_id, described)
                return {"permissions": wanted if granted else {}, "scope": "turn"}
            case "item/tool/requestUserInput":
                return {"answers": {q.id: await self._reply(request, q) for q in request.questions}}
            case "mcpServer/elicitation/request":
                return await self._elicit(request)
            case _:
                raise RpcError(METHOD_NOT_FOUND, "Method not found")
        # Never `acceptForSession`, which is wider than agcon's `always`.
        return {"decision": "accept" if allowed else "decline"}

    def withdraw(self, call: EntryId) -> None:
        self._asking.withdraw(call)

    def withdraw_those_of(self, thread: str) -> list[Call]:
        return [call for _, call in self._asking.withdraw_those(lambda one: one[0] == thread)]

    def close(self) -> list[Call]:
        return [call for _, call in self._asking.close()]

    async def _command(self, request: wire.Request) -> bool:
        thread = request.thread_id
        described = calls.command(request.command or "", request.cwd, self._calls.workspace)
        beyond = {
            "network": request.network_approval_context,
            "permissions": request.additional_permissions,
        }
        described = _with(described, request.reason, beyond)
        call = self._calls.find(thread, request.item_id)
        if request.kind == "writeStdin":
            return await self._on_its_own(thread, described.model_copy(update={"name": "stdin"}))
        if request.command is None or (call and call.started):
            return await self._on_its_own(thread, described.model_copy(update={"name": "permit"}))
        call, events = self._calls.propose(thread, request.item_id, described)
        self._pass_on([*events, *self._calls.revise(thread, call, described)])
        return await self._approve(thread, call)

    async def _patch(self, request: wire.Request) -> bool:
        thread, call = request.thread_id, self._calls.find(request.thread_id, request.item_id)
        if call is None or not call.diffs:  # The request itself holds only ids.
            text = "Codex asked about a patch that it had not shown, so it was declined."
            self._pass_on([ev.Noted(text=text, level="warning")])
            return False
        if request.grant_root:
            wider = _with(call.described, None, {"grant_root": request.grant_root})
            self._pass_on(self._calls.revise(thread, call, wider))
        return await self._approve(thread, call)

    async def _elicit(self, request: wire.Request) -> JsonObject:
        thread, server = request.thread_id, request.server_name
        if request.mode not in ("form", "url"):
            text = f"agcon cannot show the {one_line(request.mode)} prompt of {one_line(server)}."
            self._pass_on([ev.Noted(text=f"{text} It was declined.", level="warning")])
            return {"action": "decline"}
        if fields := _fields(request.requested_schema):
            content = {name: await self._field(request, name, fields[name]) for name in fields}
            return {"action": "accept", "content": content}
        if call := self._tool_in_question(request):
            allowed = await self._approve(thread, call)
        else:
            given = as_arguments({"message": request.message, "url": request.url or None})
            allowed = await self._on_its_own(thread, calls.call(server, given, request.message))
        return {"action": "accept", "content": {}} if allowed else {"action": "decline"}

    def _tool_in_question(self, request: wire.Request) -> Call | None:
        """Codex asks about an MCP call in this way too, without saying which."""
        match request.meta:
            case {"codex_approval_kind": "mcp_tool_call"} as meta:
                given = as_arguments(meta.get("tool_params"))
                same = [
                    call
                    for call in self._calls.named(request.thread_id, f"{request.server_name}.")
                    if not (call.started or call.settled) and call.described.arguments == given
                ]
                return same[0] if len(same) == 1 and same[0].id not in self._asking else None
        return None

    async def _field(self, request: wire.Request, name: str, schema: dict[str, Any]) -> JsonValue:
        choices = schema.get("enum")
        label = schema.get("description") or schema.get("title") or name
        question = wire.Question(
            id=name,
            question=f"{request.server_name}: {request.message} ({label})",
            options=tuple(wire.Option(label=str(one)) for one in choices) if choices else None,
        )
        return _typed(await self._text(request, question), schema.get("type"))

    async def _reply(self, request: wire.Request, question: wire.Question) -> JsonObject:
        return {"answers": [await self._text(request, question)]}

    async def _text(self, request: wire.Request, question: wire.Question) -> str:
        options = question.options or ()
        listed = (f"- {one.label}: {one.description}".removesuffix(": ") for one in options)
        text = "\n".join([question.question, *listed, *([_SECRET] if question.is_secret else [])])
        described = calls.call("ask_operator", {"question": text}, text, read_only=True)
        item = f"{request.item_id}:{question.id}"
        call, events = self._calls.propose(request.thread_id, item, described)
        self._pass_on(events)
        decision = await self._ask(request.thread_id, call, Question(text=text, call=call.id))
        call.settled = True
        return decision.text or ""

    async def _on_its_own(self, thread: str, described: ToolCall) -> bool:
        """For what has no item, or is asked about a call that already runs."""
        call, events = self._calls.propose(thread, new_entry_id(), described)
        self._pass_on(events)
        allowed = await self._approve(thread, call)
        self._pass_on(self._calls.end(call, ToolResult(outcome="ok", output="Allowed.")))
        return allowed

    async def _approve(self, thread: str, call: Call) -> bool:
        diff = "".join(diff.patch for diff in call.diffs) or None
        decision = await self._ask(thread, call, Approval(call=call.id, diff=diff))
        if decision.action != "deny":
            self._pass_on(self._calls.start(call))
            await self._turn.record()
            return True
        call.settled = True
        if decision.text:  # A refusal has no place for it. Sent first, it comes with the result.
            what = f"{call.described.name} {call.described.title}".strip()
            await self._tell(thread, f"The operator denied your call ({what}): {decision.text}")
        return False

    async def _ask(self, thread: str, call: Call, question: Ask) -> Decision:
        if (decision := await self._asking.ask(call.id, (thread, call), question)) is None:
            raise WithdrawnError
        return decision


def _with(described: ToolCall, reason: str | None, beyond: dict[str, object]) -> ToolCall:
    """The reason stays out of the arguments, which `always` compares: it is worded anew."""
    more = as_arguments({name: value for name, value in beyond.items() if value})
    title = one_line(f"{described.title} ({reason})") if reason else described.title
    return described.model_copy(update={"arguments": described.arguments | more, "title": title})


def _fields(schema: object) -> dict[str, dict[str, Any]]:
    match schema:
        case {"properties": dict(fields)}:
            return {name: one for name, one in fields.items() if isinstance(one, dict)}
    return {}


def _typed(reply: str, kind: object) -> JsonValue:
    """A reply that does not fit its field goes as text, for the server to refuse in its words."""
    match kind:
        case "boolean":
            return reply.strip().lower() in ("y", "yes", "true")
        case "array":
            return [part.strip() for part in reply.split(",")]
        case "number" | "integer" if (
            reply.strip().removeprefix("-").replace(".", "", 1).isdecimal()
        ):
            return int(reply) if "." not in reply else float(reply)
    return reply
