"""The log's history as a provider's messages. Every call in them has a result."""

import dataclasses
import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Self

from pydantic import ValidationError
from pydantic_ai import messages as m

from agcon.model import events as ev
from agcon.model.base import EntryId
from agcon.model.entries import Entry, MarkEntry, MessageEntry, ModelCallEntry, TextEntry, ToolEntry
from agcon.model.history import reply_of
from agcon.model.text import excerpt
from agcon.model.values import ToolResult

FOREIGN_RESULT_CHARACTERS = 2_000
_NO_RESULT = ToolResult(outcome="unknown", output="No result was recorded.")


@dataclass
class Said:
    """Consecutive input. It is sent as one message, since many models insist on turns."""

    entries: list[EntryId] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)


@dataclass
class Call:
    part: m.ToolCallPart
    preface: str = ""
    result: ToolResult = _NO_RESULT


@dataclass
class Replied:
    entries: list[EntryId] = field(default_factory=list)
    exact: m.ModelResponse | None = None
    """As the provider sent it, signatures and all."""
    texts: list[str] = field(default_factory=list)
    calls: dict[EntryId, Call] = field(default_factory=dict)


class Dialogue:
    def __init__(self) -> None:
        self.turns: list[Said | Replied] = []
        self.surroundings = ""
        """The first, full world state. It goes with the instructions."""
        self._calls: dict[EntryId, Call] = {}

    @classmethod
    def of(cls, history: Iterable[Entry]) -> Self:
        dialogue = cls()
        replies: dict[EntryId | None, Replied] = {}
        for entry in history:
            match entry:
                case MessageEntry():
                    dialogue.hear(entry.id, entry.text)
                case MarkEntry(event=ev.WorldShown(text=text)):
                    dialogue.tell_of_world(text)
                case ModelCallEntry(inferred=False):
                    replies[entry.id] = dialogue.add_reply(_restored(entry.native))
                case TextEntry() | ToolEntry() if reply := replies.get(reply_of(entry)):
                    dialogue._extend(reply, entry)
                case TextEntry(channel="text") | ToolEntry():
                    dialogue.hear(entry.id, _as_hearsay(entry))
        return dialogue

    @property
    def answered(self) -> bool:
        """Whether the last word is the model's, with no call to follow up."""
        last = self.turns[-1] if self.turns else None
        # An empty reply ends a turn too, unless it is only a repair that emptied it.
        return isinstance(last, Replied) and not last.calls and bool(last.texts or last.exact)

    @property
    def answer(self) -> str | None:
        last = self.turns[-1] if self.turns else None
        return ("".join(last.texts) or None) if isinstance(last, Replied) else None

    @property
    def call_ids(self) -> set[str]:
        return {call.part.tool_call_id for call in self._calls.values()}

    @property
    def has_reasoning(self) -> bool:
        exact = [turn.exact for turn in self.turns if isinstance(turn, Replied) and turn.exact]
        return any(isinstance(part, m.ThinkingPart) for one in exact for part in one.parts)

    def hear(self, entry: EntryId, text: str) -> None:
        said = self._input()
        said.entries.append(entry)
        said.texts.append(text)

    def tell_of_world(self, text: str) -> None:
        if not self.surroundings:
            self.surroundings = text
        elif text:
            self._input().texts.insert(
                0, f"<surroundings_changed>\n{text}\n</surroundings_changed>"
            )

    def add_reply(self, exact: m.ModelResponse | None) -> Replied:
        self.turns.append(reply := Replied(exact=exact))
        return reply

    def add_call(self, reply: Replied, entry: EntryId, part: m.ToolCallPart) -> Call:
        call = reply.calls[entry] = self._calls[entry] = Call(part)
        return call

    def add_result(self, entry: EntryId, result: ToolResult) -> None:
        if call := self._calls.get(entry):
            call.result = result

    def messages(self, *, with_reasoning: bool = True) -> list[m.ModelMessage]:
        messages: list[m.ModelMessage] = []
        for turn in self._spoken():
            if isinstance(turn, Said):
                messages.append(m.ModelRequest([m.UserPromptPart("\n\n".join(turn.texts))]))
                continue
            messages.append(_response(turn, with_reasoning))
            if turn.calls:
                messages.append(m.ModelRequest([_return(call) for call in turn.calls.values()]))
        return messages

    def _spoken(self) -> list[Said | Replied]:
        """Providers refuse an empty reply, and repairs can leave one."""
        return [t for t in self.turns if t.texts or (isinstance(t, Replied) and t.calls)]

    def _input(self) -> Said:
        while self.turns and isinstance(last := self.turns[-1], Replied):
            if last.texts or last.calls:
                break
            self.turns.pop()
        if not (self.turns and isinstance(said := self.turns[-1], Said)):
            self.turns.append(said := Said())
        return said

    def _extend(self, reply: Replied, entry: TextEntry | ToolEntry) -> None:
        if isinstance(entry, TextEntry):
            if entry.channel == "text":
                reply.entries.append(entry.id)
                reply.texts.append(entry.text)
            return
        proposed = entry.call
        part = m.ToolCallPart(proposed.name, proposed.arguments, proposed.provider_id or entry.id)
        call = self.add_call(reply, entry.id, part)
        call.result = entry.result or _NO_RESULT
        if entry.edited_arguments is not None:
            edited = json.dumps(entry.edited_arguments, ensure_ascii=False)
            call.preface = f"[The operator changed the arguments to {edited}]\n"


def stored(response: m.ModelResponse) -> str:
    return m.ModelMessagesTypeAdapter.dump_json([response]).decode()


def _restored(native: str | None) -> m.ModelResponse | None:
    """None also if a later pydantic-ai cannot read it: the log's own text and calls then serve."""
    try:
        (message,) = m.ModelMessagesTypeAdapter.validate_json(native or "")
    except ValidationError:
        return None
    return message if isinstance(message, m.ModelResponse) else None


def _response(reply: Replied, with_reasoning: bool) -> m.ModelResponse:
    if reply.exact is None:
        calls = [call.part for call in reply.calls.values()]
        return m.ModelResponse([*(m.TextPart(text) for text in reply.texts), *calls])
    if with_reasoning:
        return reply.exact
    parts = [part for part in reply.exact.parts if not isinstance(part, m.ThinkingPart)]
    return dataclasses.replace(reply.exact, parts=parts)


def _return(call: Call) -> m.ToolReturnPart:
    output = call.result.output or "(no output)"
    if call.result.by_operator and call.result.outcome == "error":
        output = f"Failed: {output}"
    return m.ToolReturnPart(call.part.tool_name, call.preface + output, call.part.tool_call_id)


def _as_hearsay(entry: TextEntry | ToolEntry) -> str:
    """Another runtime's work. As a reply of our own it would name tools that we do not have."""
    if isinstance(entry, TextEntry):
        return f"[{entry.agent} said]\n{entry.text}"
    result = entry.result or _NO_RESULT
    output = excerpt(result.output, FOREIGN_RESULT_CHARACTERS)
    return f"[{entry.agent} ran {entry.call.name} {entry.call.title}: {result.outcome}]\n{output}"
