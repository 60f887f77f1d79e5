"""One prompt's frames, turned into agcon's events. It does no I/O of its own."""

import re
from collections.abc import Callable, Iterable
from decimal import Decimal

from pydantic import ValidationError

from agcon.model import events as ev
from agcon.model.base import EntryId, new_entry_id
from agcon.model.text import one_line
from agcon.model.usage import Tokens
from agcon.model.values import Channel, ContextFill, PlanStep, Process, ToolResult
from agcon.runtimes.acp import spend, wire
from agcon.runtimes.acp.calls import Call
from agcon.runtimes.acp.content import as_text
from agcon.runtimes.acp.echoes import Echoes
from agcon.runtimes.attachments import Save
from agcon.runtimes.progress import Text

_ENDINGS = ("completed", "failed")
_WORDS = re.compile(rb"\S(?:.*\S)?", re.DOTALL)


Output = Text | ev.RuntimeEvent


class Translation:
    def __init__(
        self,
        model_call: EntryId,
        workspace: str,
        save: Save,
        new_command: Callable[[], Process | None] = lambda: None,
        lent: Iterable[str] = (),
    ) -> None:
        self.has_content = False
        """The agent has said or done something, so it has the prompt."""
        self.total_cost: Decimal | None = None
        self.stopping = False
        self._model_call, self._workspace = model_call, workspace
        self._save, self._new_command = save, new_command
        self._block: tuple[EntryId, Channel, str | None] | None = None
        self._answer = bytearray()
        """Not a list of chunks, each of which would take several times its size."""
        self._calls: dict[str, Call] = {}
        self._ended: set[str] = set()
        self._context: int | None = None
        self._warned = False
        self._echoes = Echoes(lent)
        self._has_lent = False

    @property
    def answer(self) -> str | None:
        """The last message, unless a call followed it: then it was only a preamble."""
        words = _WORDS.search(self._answer)  # Stripping megabytes would make a third copy.
        text = str(memoryview(self._answer)[slice(*words.span())], "utf-8") if words else ""
        return text.strip() or None

    def tokens(self, reply: wire.PromptReply) -> Tokens | None:
        used_tools = bool(self._calls or self._ended or self._has_lent)
        return spend.tokens_of(reply.usage, used_tools=used_tools, context=self._context)

    def update(self, update: object) -> list[Output]:
        try:
            return self._update(update)
        except (ValidationError, RecursionError):
            return self._unreadable(update)

    def asked(self, request: wire.PermissionRequest) -> tuple[Call, list[Output]]:
        """The call that a request is about. It may come before the call is announced."""
        update = request.tool_call
        call = self._calls.get(update.tool_call_id)
        if is_new := call is None or call.refused:
            call = self._open(update)
        assert call
        call.absorb_request(update)
        call.asking = True
        kind = ev.ToolProposed if is_new else ev.ToolRevised
        return call, [kind(id=call.id, call=call.describe())]

    def is_lent(self, update: wire.ToolUpdate) -> bool:
        return self._echoes.claims(update, is_new=update.tool_call_id not in self._calls)

    def lent(self, tool: str) -> None:
        """A call to one of agcon's tools has arrived, which goes on record without this."""
        self._echoes.arrived(tool)
        self.has_content, self._has_lent, self._block = True, True, None
        self._answer.clear()

    def allowed(self, call: Call) -> list[Output]:
        """It starts now, even if the agent called it started while it still asked."""
        call.asking = False
        return [self._start(call)]

    def refused(self, call: Call) -> None:
        """It has its result, and whatever the agent goes on to say of it is an echo."""
        call.asking, call.refused = False, True

    def _update(self, update: object) -> list[Output]:
        match update.get("sessionUpdate") if isinstance(update, dict) else None:
            case "agent_message_chunk":
                return self._chunk("text", wire.Chunk.model_validate(update))
            case "agent_thought_chunk":
                return self._chunk("reasoning", wire.Chunk.model_validate(update))
            case "tool_call" | "tool_call_update" as kind:
                return self._tool(wire.ToolUpdate.model_validate(update), kind == "tool_call")
            case "plan":
                return self._plan(wire.Plan.model_validate(update))
            case "usage_update":
                return self._usage(wire.UsageUpdate.model_validate(update))
            case "current_mode_update":
                mode = one_line(wire.ModeUpdate.model_validate(update).current_mode_id)
                return [ev.Noted(text=f"The agent is now in its {mode} mode.")]
            case str():
                return []  # Echoes of the prompt, menus, titles, and whatever is newer than this.
        return self._unreadable(update)

    def _unreadable(self, update: object) -> list[Output]:
        if self._warned:
            return []
        self._warned = True
        kind = update.get("sessionUpdate") if isinstance(update, dict) else None
        what = one_line(kind, 40) if isinstance(kind, str) else "update"
        text = f"The agent sent a malformed {what}. Such updates are missing from this turn."
        return [ev.Noted(text=text, level="warning")]

    def _chunk(self, channel: Channel, chunk: wire.Chunk) -> list[Output]:
        if chunk.content.type != "text":
            self.has_content, self._block = True, None
            return [ev.Noted(text=as_text(chunk.content, self._save))]
        text = chunk.content.text
        if self._block is None or self._block[1:] != (channel, chunk.message_id):
            if not text.strip():
                return []
            self.has_content, self._block = True, (new_entry_id(), channel, chunk.message_id)
            if channel == "text":
                self._answer.clear()
        if channel == "text":
            self._answer += text.encode(errors="replace")
        return [Text(self._block[0], channel, text)]

    def _plan(self, plan: wire.Plan) -> list[Output]:
        self.has_content, self._block = True, None
        steps = (PlanStep(text=e.content, status=e.status or "pending") for e in plan.entries)
        return [ev.PlanUpdated(steps=tuple(steps))]

    def _usage(self, usage: wire.UsageUpdate) -> list[Output]:
        if (total := spend.total_of(usage.cost)) is not None:
            self.total_cost = total
        if not usage.used:  # opencode's figure after a call that failed.
            return []
        self._context = usage.used
        return [ev.ContextMeasured(fill=ContextFill(used=usage.used, size=usage.size or None))]

    def _tool(self, update: wire.ToolUpdate, announces: bool) -> list[Output]:
        if self.is_lent(update):
            return self._of_lent(update)
        call = self._calls.get(update.tool_call_id)
        if call and call.refused and (update.status in _ENDINGS or not announces):
            return self._echo(call, update)
        if call and not call.refused:
            before, tail = call.describe(), call.tail()
            call.absorb(update)
            now = call.describe()
            outputs: list[Output] = [] if now == before else [ev.ToolRevised(id=call.id, call=now)]
            return outputs + self._progress(call, update, tail)
        if not announces and (update.tool_call_id in self._ended or not update.title):
            return []  # Late news of a call that has its result, perhaps from an earlier turn.
        call = self._open(update)
        call.absorb(update)
        return [
            ev.ToolProposed(id=call.id, call=call.describe()),
            *self._progress(call, update, ""),
        ]

    def _of_lent(self, update: wire.ToolUpdate) -> list[Output]:
        self._ended.add(update.tool_call_id)
        if (tool := self._echoes.missed(update)) is None or self.stopping:
            return []
        call = Call(update, self._model_call, self._workspace)
        call.absorb(update)
        words = one_line(call.result(failed=True, save=self._save).output)
        text = f"The agent's call to {tool} never reached agcon. {words}".strip()
        return [ev.Noted(text=text, level="warning")]

    def _open(self, update: wire.ToolUpdate) -> Call:
        self.has_content, self._block = True, None
        self._answer.clear()
        call = self._calls[update.tool_call_id] = Call(update, self._model_call, self._workspace)
        return call

    def _progress(self, call: Call, update: wire.ToolUpdate, tail: str) -> list[Output]:
        if update.status in _ENDINGS:
            return [self._end(call, failed=update.status == "failed")]
        outputs: list[Output] = []
        if update.status == "in_progress" and not call.started and not call.asking:
            outputs.append(self._start(call))
        if (latest := call.tail()) != tail:
            outputs.append(ev.ToolProgressed(id=call.id, tail=latest))
        return outputs

    def _start(self, call: Call) -> ev.ToolStarted:
        call.started = True
        process = self._new_command() if call.runs_command else None
        return ev.ToolStarted(id=call.id, process=process)

    def _end(self, call: Call, *, failed: bool) -> ev.ToolEnded:
        self._close(call)
        result = call.result(failed=failed, save=self._save)
        if self.stopping and call.runs_command:  # opencode calls an aborted one completed.
            output = f"Ended as the turn was stopped; it may have run in part.\n{result.output}"
            result = ToolResult(outcome="cancelled", output=output.rstrip())
        return ev.ToolEnded(id=call.id, result=result)

    def _echo(self, call: Call, update: wire.ToolUpdate) -> list[Output]:
        if update.status in _ENDINGS:
            self._close(call)
        if update.status != "completed":
            return []
        what = one_line(f"{call.describe().name} {call.describe().title}")
        text = f"The agent reports that it completed a call that was not allowed: {what}"
        return [ev.Noted(text=text, level="warning")]

    def _close(self, call: Call) -> None:
        del self._calls[call.provider_id]
        self._ended.add(call.provider_id)
