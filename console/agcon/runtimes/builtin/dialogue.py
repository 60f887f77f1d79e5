"""The log's history as a provider's messages. Every call in them has a result."""

import json
import re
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
_REMOVED = "[The operator removed what was said here.]"
_UNPORTABLE = re.compile(r"[^A-Za-z0-9_-]")
_LONGEST_ID, _LONGEST_NAME = 40, 64
_REFUSED = "reasoning_refused"
"""In a reply's metadata: it was only given once the reasoning before it was left out."""


@dataclass
class Said:
    """Consecutive input. It is sent as one message, since many models insist on turns."""

    changes: list[str] = field(default_factory=list)
    """In the surroundings. They go first, so that the operator has the last word."""
    texts: list[str] = field(default_factory=list)


@dataclass
class Call:
    part: m.ToolCallPart
    preface: str = ""
    result: ToolResult = _NO_RESULT


@dataclass
class Replied:
    exact: m.ModelResponse | None = None
    """As the provider sent it, signatures and all."""
    texts: list[str] = field(default_factory=list)
    calls: dict[EntryId, Call] = field(default_factory=dict)
    final: bool = False
    """The model itself left it as it is, so it ends a turn even if it is empty."""

    @property
    def is_empty(self) -> bool:
        return not (self.calls or "".join(self.texts).strip())

    @property
    def has_reasoning(self) -> bool:
        return any(map(_holds_reasoning, self.exact.parts if self.exact else ()))


class Dialogue:
    def __init__(self) -> None:
        self.turns: list[Said | Replied] = []
        self.surroundings = ""
        """The first, full world state. It goes with the instructions."""
        self._calls: dict[EntryId, Call] = {}
        self._just_refused = False
        self._refusals_in_a_row = 0

    @classmethod
    def of(cls, history: Iterable[Entry], model: str) -> Self:
        """Only `model` gets its replies back exactly: no other could check their signatures."""
        dialogue = cls()
        replies: dict[EntryId | None, Replied] = {}
        for entry in history:
            match entry:
                case MessageEntry():
                    dialogue.hear(entry.text)
                case MarkEntry(event=ev.WorldShown(text=text)):
                    dialogue.tell_of_world(text)
                case ModelCallEntry(inferred=False):
                    exact = _restored(entry.native) if entry.model == model else None
                    replies[entry.id] = dialogue.add_reply(exact)
                    replies[entry.id].final = entry.native is not None
                case TextEntry() | ToolEntry() if reply := replies.get(reply_of(entry)):
                    dialogue._extend(reply, entry)
                case TextEntry(channel="text") | ToolEntry():
                    dialogue.hear(_as_hearsay(entry))
        return dialogue

    @property
    def answered(self) -> bool:
        """Whether the last word is the model's, with no call to follow up."""
        last = self.turns[-1] if self.turns else None
        return isinstance(last, Replied) and not last.calls and (last.final or not last.is_empty)

    @property
    def ends_with_results(self) -> bool:
        spoken = self._spoken()
        return bool(spoken and isinstance(last := spoken[-1], Replied) and last.calls)

    @property
    def answer(self) -> str | None:
        last = self.turns[-1] if self.turns else None
        return ("".join(last.texts).strip() or None) if isinstance(last, Replied) else None

    @property
    def call_ids(self) -> set[str]:
        return {call.part.tool_call_id for call in self._calls.values()}

    @property
    def has_reasoning(self) -> bool:
        return any(isinstance(turn, Replied) and turn.has_reasoning for turn in self.turns)

    def hear(self, text: str) -> None:
        if text.strip():
            self._input().texts.append(text)

    def tell_of_world(self, text: str) -> None:
        if not self.surroundings:
            self.surroundings = text
        elif text:
            self._input().changes.append(f"<surroundings_changed>\n{text}\n</surroundings_changed>")

    def drop_reasoning(self) -> None:
        """The provider has refused it. The next reply will remember that for later runs."""
        self._just_refused = True
        for turn in self.turns:
            if isinstance(turn, Replied):
                turn.exact = None

    def add_reply(self, exact: m.ModelResponse | None) -> Replied:
        if exact and (self._just_refused or (exact.metadata or {}).get(_REFUSED)):
            self.drop_reasoning()
            exact.metadata = (exact.metadata or {}) | {_REFUSED: True}
            self._just_refused = False
            self._refusals_in_a_row += 1
        elif self._refusals_in_a_row < 2:
            self._refusals_in_a_row = 0
        # A server that refuses even its latest reasoning takes none, and is not offered any again.
        reply = Replied(exact=exact if self._refusals_in_a_row < 2 else None, final=bool(exact))
        self.turns.append(reply)
        return reply

    def add_call(self, reply: Replied, entry: EntryId, part: m.ToolCallPart) -> Call:
        call = reply.calls[entry] = self._calls[entry] = Call(part)
        return call

    def add_result(self, entry: EntryId, result: ToolResult) -> None:
        if call := self._calls.get(entry):
            call.result = result

    def messages(self) -> list[m.ModelMessage]:
        messages: list[m.ModelMessage] = []
        for turn in self._spoken():
            if isinstance(turn, Said):
                messages.append(_prompt("\n\n".join([*turn.changes, *turn.texts])))
                continue
            if not messages or isinstance(messages[-1], m.ModelResponse):
                messages.append(_prompt(_REMOVED))  # Many models refuse a reply to nothing.
            messages.append(_response(turn))
            if turn.calls:
                messages.append(m.ModelRequest([_return(call) for call in turn.calls.values()]))
        return messages or [_prompt(_REMOVED)]

    def _spoken(self) -> list[Said | Replied]:
        """Providers refuse an empty reply, and repairs can leave one."""
        return [turn for turn in self.turns if isinstance(turn, Said) or not turn.is_empty]

    def _input(self) -> Said:
        while self.turns and isinstance(last := self.turns[-1], Replied) and last.is_empty:
            self.turns.pop()
        if not (self.turns and isinstance(said := self.turns[-1], Said)):
            self.turns.append(said := Said())
        return said

    def _extend(self, reply: Replied, entry: TextEntry | ToolEntry) -> None:
        if isinstance(entry, TextEntry):
            if entry.channel == "text":
                reply.texts.append(entry.text)
            return
        proposed = entry.call
        known_as = proposed.provider_id or ""
        portable = 0 < len(known_as) <= _LONGEST_ID and not _UNPORTABLE.search(known_as)
        if not (reply.exact or portable):
            known_as = f"call_{entry.id}"
        part = m.ToolCallPart(portable_name(proposed.name), proposed.arguments, known_as)
        call = self.add_call(reply, entry.id, part)
        call.result = entry.result or _NO_RESULT
        if entry.edited_arguments is not None:
            edited = json.dumps(entry.edited_arguments, ensure_ascii=False)
            call.preface = f"[The operator changed the arguments to {edited}]\n"


def portable_name(name: str) -> str:
    """Providers refuse a history in which a made-up tool's name is not of their form."""
    return _UNPORTABLE.sub("_", name)[:_LONGEST_NAME] or "unnamed"


def stored(response: m.ModelResponse) -> str:
    return m.ModelMessagesTypeAdapter.dump_json([response]).decode()


def _restored(native: str | None) -> m.ModelResponse | None:
    """None also if a later pydantic-ai cannot read it: the log's own text and calls then serve."""
    try:
        (message,) = m.ModelMessagesTypeAdapter.validate_json(native or "")
    except ValidationError:
        return None
    return message if isinstance(message, m.ModelResponse) else None


def _holds_reasoning(part: m.ModelResponsePart) -> bool:
    """Gemini and routers hang their signatures on text and calls."""
    signed = {"thought_signature", "extra_content"} & (part.provider_details or {}).keys()
    return isinstance(part, m.ThinkingPart) or bool(signed)


def _prompt(text: str) -> m.ModelRequest:
    return m.ModelRequest([m.UserPromptPart(text)])


def _response(reply: Replied) -> m.ModelResponse:
    if reply.exact:
        return reply.exact
    text = "".join(reply.texts).strip()
    parts = [call.part for call in reply.calls.values()]
    calls = [m.ToolCallPart(part.tool_name, part.args, part.tool_call_id) for part in parts]
    return m.ModelResponse([m.TextPart(text), *calls] if text else calls)


def _return(call: Call) -> m.ToolReturnPart:
    output = call.result.output if call.result.output.strip() else "(no output)"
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
