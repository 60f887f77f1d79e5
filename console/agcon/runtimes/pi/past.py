"""A session file as a story, in the order in which it was written. A new branch is a rewind."""

from typing import Any

from agcon.model import events as ev
from agcon.model.base import EntryId
from agcon.model.text import one_line
from agcon.model.values import Repair
from agcon.runtimes.arguments import plain_json
from agcon.runtimes.elsewhere.story import TITLE_CHARACTERS, Story, moment
from agcon.runtimes.pi import endings, wire
from agcon.runtimes.pi.calls import Call


class PiStory(Story):
    def __init__(self) -> None:
        super().__init__()
        self._leaf: str | None = None
        self._places: dict[str, EntryId | None] = {}
        """For each of pi's entries, the last of ours that the model had seen by then."""

    def read(self, record: dict[str, Any]) -> None:
        match record:
            case {"type": "session"}:
                self.began_at = moment(record.get("timestamp"))
                self.directory = record["cwd"] if isinstance(record.get("cwd"), str) else None
            case {"type": str(), "id": str(entry)}:
                self._branch(record.get("parentId"))
                self._leaf = entry
                try:
                    self._entry(record)
                finally:
                    self._places[entry] = self.last_said
            case {"type": str()}:  # The first version of the format has no tree.
                self._entry(record)
            case _:
                raise ValueError

    def _branch(self, parent: object) -> None:
        """A parent that is not known was damaged, so the entry is taken to follow on."""
        if parent == self._leaf or not (parent is None or str(parent) in self._places):
            return
        if (kept := self._places.get(str(parent))) == self.last_said:
            return
        if self.in_mid_turn:
            self.end("cancelled")
        self.last_said = kept
        if kept:
            self.tell(
                ev.HistoryRepaired(id=self.new_id(), repair=Repair(kind="rewind", entry=kept))
            )
        else:
            self.note("pi went back to the start here. The model sees nothing of the above.")

    def _entry(self, record: dict[str, Any]) -> None:
        match record:
            case {"type": "message", "message": {"role": "bashExecution"} as ran}:
                self.aside(f"The user ran: {ran.get('command')}\n{ran.get('output') or ''}")
            case {"type": "message"}:
                self._message(wire.Message.model_validate(raw := record.get("message")), raw)
            case {"type": "compaction"}:
                self.note("pi compacted the history.")
            case {"type": "branch_summary", "summary": str(summary)}:
                self.aside(summary)
            case {"type": "custom_message", "content": content, "display": True}:
                self.aside(wire.Message.model_validate({"role": "custom", "content": content}).text)
            case {"type": "session_info", "name": str(name)}:
                self.title = one_line(name, TITLE_CHARACTERS) or self.title

    def _message(self, message: wire.Message, raw: Any) -> None:
        match message.role:
            case "user":
                if self.give_up_calls():
                    self.begin()
                images = (f"[{part.mime_type}]" for part in message.content if part.data)
                self.asked("\n".join(filter(None, [message.text, *images])))
            case "assistant":
                self._reply(message, raw)
            case "toolResult":
                self._result(message.tool_call_id or "", raw)

    def _reply(self, reply: wire.Message, raw: dict[str, Any]) -> None:
        self.give_up_calls()
        self.working()
        usage = reply.usage or wire.Usage()
        self.spent(f"{raw.get('provider')}:{raw.get('model')}", usage.tokens, usage.dollars)
        for part in reply.content:
            self.said(part.thinking, "reasoning")
            self.said(part.text)
        if reply.calls:
            for part, given in zip(reply.content, raw["content"], strict=True):
                if part.type == "toolCall":
                    self.called(part.id, _call(part.name, given.get("arguments")).describe())
        elif reply.stop_reason == "aborted":
            self.end("cancelled")
        elif (outcome := endings.ending_of(reply, follows_results=True)).kind == "failed":
            self.end("failed", error=outcome.message)
        else:
            self.end("completed", reply.text or None)

    def _result(self, name: str, raw: dict[str, Any]) -> None:
        end = wire.ToolFinished.model_validate(
            {"type": "tool_execution_end", "toolCallId": name, "result": raw} | raw
        )
        if self.open_call(name) is None:  # Its call was in a damaged record.
            self.called(name, _call(str(raw.get("toolName")), {}).describe())
        call = self.open_call(name)
        assert call
        result = _call(call.name, call.arguments).result(
            end, self.directory or "/", lambda *_: "a part of pi's session file"
        )
        self.returned(name, result.model_copy(update={"output_file": None}))


def _call(name: str, arguments: object) -> Call:
    given = plain_json(arguments)
    return Call("", name, given if isinstance(given, dict) else {}, None, builtin=True)
