"""pi's events as agcon's. It waits for nothing, and is told of the questions in between."""

import time
from collections.abc import Iterator

from pydantic import ValidationError

from agcon.model import events as ev
from agcon.model.base import EntryId, JsonObject, new_entry_id
from agcon.model.text import counted, duration, one_line
from agcon.model.values import Channel, ContextFill, Process, ToolResult
from agcon.runtimes.attachments import Save
from agcon.runtimes.pi import wire
from agcon.runtimes.pi.calls import Call
from agcon.runtimes.processes import boot
from agcon.runtimes.progress import Text
from agcon.runtimes.results import TAIL_CHARACTERS

_CHANNELS: dict[str, Channel] = {"text_delta": "text", "thinking_delta": "reasoning"}


Output = Text | ev.RuntimeEvent


class Translation:
    def __init__(self, workspace: str, save: Save) -> None:
        self.model_call: EntryId | None = None
        """The call that the coming reply belongs to."""
        self.context_window: int | None = None
        self.reply: wire.Message | None = None
        """The model's latest, once it is whole. Only its stop reason tells preamble from answer."""
        self.calls: dict[str, Call] = {}
        """Those without a result, by pi's ids."""
        self.stopping = False
        self._workspace, self._save = workspace, save
        self._blocks: dict[int, tuple[EntryId, list[str]]] = {}
        self._unannounced = 0

    def event(self, event: wire.Event) -> Iterator[Output]:
        match event:
            case wire.MessageStarted(message=wire.Message(role="assistant")):
                self.reply, self._blocks = None, {}
            case wire.MessageUpdated(assistant_message_event=delta) if delta.type in _CHANNELS:
                yield from self._text(delta.content_index, _CHANNELS[delta.type], delta.delta)
            case wire.MessageEnded(message=wire.Message(role="assistant") as reply):
                yield from self._whole(reply)
            case wire.ToolAnnounced(tool_call_id=key, args=given):
                arguments: JsonObject = given if isinstance(given, dict) else {"arguments": given}
                self.calls[key] = Call(key, event.tool_name, arguments, self.model_call)
                self._unannounced -= 1
            case wire.ToolUpdated() if call := self.calls.get(event.tool_call_id):
                if tail := "".join(part.text for part in event.partial_result.content):
                    yield from self._start(call)
                    yield ev.ToolProgressed(id=call.id, tail=tail[-TAIL_CHARACTERS:])
            case wire.ToolFinished() if call := self.calls.pop(event.tool_call_id, None):
                yield from self._finish(call, event)
            case wire.Dialog(method="setStatus", status_key=wire.NAME, status_text=str(text)):
                yield from self._spawned(text)
            case _:
                if note := _note(event):
                    yield note

    def asked(self, request: wire.MayRun) -> Call:
        """The call with the arguments that would run, which pi may have mended."""
        call = Call(request.id, request.name, request.input, self.model_call, proposed=True)
        call.builtin, call.owned = request.origin == "pi", request.origin == "agcon"
        call.nested = request.parent is not None
        call.expect(request.change, self._workspace)
        self.calls[request.id] = call
        return call

    def cleared(self, call: Call) -> Iterator[Output]:
        call.cleared = True
        yield from self._start_batch()

    def not_run(self, why: str) -> Iterator[Output]:
        """Close the calls that cannot have begun: pi asks about all before it runs any."""
        undecided = [call for call in self.calls.values() if not call.cleared]
        holds_all = any(not call.nested for call in undecided)
        for call in list(self.calls.values()) if holds_all else undecided:
            if call.proposed and not call.started:
                del self.calls[call.provider_id]
                result = ToolResult(outcome="cancelled", output=f"Not run. {why}")
                yield ev.ToolEnded(id=call.id, result=result)

    def _text(self, index: int, channel: Channel, text: str) -> Iterator[Output]:
        if index not in self._blocks:
            self._blocks[index] = new_entry_id(), []
        block, pieces = self._blocks[index]
        if text:
            pieces.append(text)
            yield Text(block, channel, text)

    def _whole(self, reply: wire.Message) -> Iterator[Output]:
        self.reply, self._unannounced = reply, len(reply.calls)
        for index, part in enumerate(reply.content):  # A provider may send a block in one piece.
            whole = part.text or part.thinking
            streamed = "".join(self._blocks[index][1]) if index in self._blocks else ""
            if whole.startswith(streamed):
                channel: Channel = "text" if part.text else "reasoning"
                yield from self._text(index, channel, whole[len(streamed) :])
        tokens = reply.usage.tokens if reply.usage else None
        if tokens and 0 <= (used := tokens.input + tokens.output) < 2**63:
            yield ev.ContextMeasured(fill=ContextFill(used=used, size=self.context_window))

    def _start_batch(self) -> Iterator[Output]:
        if self._unannounced <= 0 and all(call.cleared for call in self.calls.values()):
            for call in self.calls.values():
                # A command's start comes with its process, and agcon starts its own tools itself.
                if not (call.owned or (call.builtin and call.name == "bash")):
                    yield from self._start(call)

    def _start(self, call: Call, process: Process | None = None) -> Iterator[Output]:
        if call.proposed and (process or not call.started):
            call.started = True
            yield ev.ToolStarted(id=call.id, process=process)

    def _spawned(self, text: str) -> Iterator[Output]:
        try:
            spawned = wire.Spawned.model_validate_json(text)
        except ValidationError:
            return
        if call := self.calls.get(spawned.id):
            process = Process(
                pid=spawned.pid, started_at=time.time(), marker=spawned.marker, boot=boot()
            )
            yield from self._start(call, process)

    def _finish(self, call: Call, end: wire.ToolFinished) -> Iterator[Output]:
        if not call.proposed:  # pi turned it down before asking: no such tool, or bad arguments.
            yield ev.ToolProposed(id=call.id, call=call.describe())
        elif call.cleared and not end.is_error:
            yield from self._start(call)
        result = call.result(end, self._workspace, self._save)
        if self.stopping and end.is_error:
            result = result.model_copy(update={"outcome": "cancelled"})
        yield ev.ToolEnded(id=call.id, result=result)
        if not self.stopping:
            yield from self._start_batch()


def _note(event: wire.Event) -> ev.Noted | None:
    match event:
        case wire.Retrying():
            text = (
                f"pi tries again in {duration(event.delay_ms / 1000)} ({event.attempt} of "
                f"{event.max_attempts}): {one_line(event.error_message, 300)}"
            )
            return ev.Noted(text=text)
        case wire.Compacted(result=wire.Compaction(tokens_before=size)):
            return ev.Noted(text=f"pi compacted its history of {counted(size, 'token')}.")
        case wire.Compacted(error_message=str(words), aborted=False):
            return ev.Noted(text=one_line(words, 500), level="warning")
        case wire.ExtensionFailed():
            text = f"pi's extension {event.extension_path} failed: {event.error}"
            return ev.Noted(text=one_line(text, 500), level="warning")
        case wire.Dialog(method="notify") if event.message.strip():
            plain = event.notify_type in (None, "info")
            return ev.Noted(
                text=one_line(event.message, 2000), level="info" if plain else "warning"
            )
    return None
