"""ADK's events as agcon's. Partial text is repeated by the final event, and is told only once."""

from dataclasses import dataclass, field
from typing import NamedTuple

from agcon.model import events as ev
from agcon.model.base import EntryId, new_entry_id
from agcon.model.text import one_line
from agcon.model.values import Channel
from agcon.runtimes.adk import veadk, wire
from agcon.runtimes.adk.story import Story
from agcon.runtimes.attachments import Save, decoded

UNNAMED_MODEL = "unknown"


class Words(NamedTuple):
    block: EntryId
    channel: Channel
    text: str
    model_call: EntryId | None


class Move(NamedTuple):
    """Another agent of the tree has the session."""

    name: str


Step = ev.RuntimeEvent | Words | Move


@dataclass
class _Draft:
    """A reply of which only partial events have come."""

    model_call: EntryId | None = None
    pieces: dict[Channel, list[str]] = field(default_factory=dict)
    block: tuple[Channel, EntryId] | None = None


class Translation:
    def __init__(self, model: str | None = None, save: Save | None = None) -> None:
        self.story = Story()
        self._model, self._save = model, save
        self._drafts: dict[str, _Draft] = {}
        """By author, since parallel agents speak at once."""

    def tell(self, event: wire.Event) -> list[Step]:
        if event.author == wire.USER or event.is_unreadable or event.error_code == wire.ABORTED:
            return [*self.story.feed(event)]
        if event.partial and (aside := veadk.aside(event, self.story.calls)) is not None:
            return [*aside]
        steps: list[Step] = []
        speaks = event.parts or event.is_model_reply
        if speaks and not (event.partial and event.author in self._drafts):
            steps.append(Move(event.author))
        if event.partial:
            return [*steps, *self.story.feed(event), *self._partial(event)]
        draft = self._drafts.get(event.author) or _Draft()
        closes = event.is_model_reply or event.is_turn_total or event.error_code or event.texts
        if not draft.model_call and (event.is_model_reply or event.is_turn_total):
            draft.model_call = event.entry("model")
            steps.append(self._started(event, draft.model_call, inferred=event.is_turn_total))
        steps += self._rest_of_text(event, draft)
        steps += [
            note for n, part in enumerate(event.parts) if (note := self._file(event, n, part))
        ]
        if closes:
            self._drafts.pop(event.author, None)
            steps += [_ended(event, draft.model_call)] if draft.model_call else []
        elif event.calls:
            draft.block = None
        if not draft.model_call and self._leaves_uncounted(event):
            steps.append(self._started(event, call := event.entry("model"), inferred=True))
            steps.append(ev.ModelCallEnded(id=call))
        steps += self.story.feed(event, draft.model_call)
        if target := event.actions.transfer_to_agent:
            steps.append(Move(target))
        return steps

    def break_off(self, why: str | None) -> list[Step]:
        """Close the replies that got no final event. What they cost is unknown."""
        drafts, self._drafts = self._drafts.values(), {}
        return [ev.ModelCallEnded(id=one.model_call, error=why) for one in drafts if one.model_call]

    def _leaves_uncounted(self, event: wire.Event) -> bool:
        """An agent on VeADK's `codex` or `piagent` that transfers never gives its turn's total."""
        if not event.actions.transfer_to_agent:
            return False
        calls = [self.story.calls.get(reply.id or reply.name) for reply in event.responses]
        return any(call is None or not (call.native or call.request) for call in calls)

    def _partial(self, event: wire.Event) -> list[Step]:
        """Partial calls are left for the final event, and so is usage."""
        if not event.parts:
            return []
        steps: list[Step] = []
        draft = self._drafts.setdefault(event.author, _Draft())
        if draft.model_call is None and (hidden := veadk.hides_calls(event)) is not None:
            draft.model_call = new_entry_id()
            steps.append(self._started(event, draft.model_call, inferred=hidden))
        for part in event.parts:
            if part.text:
                channel = _channel(part)
                if not (draft.block and draft.block[0] == channel):
                    draft.block = channel, new_entry_id()
                draft.pieces.setdefault(channel, []).append(part.text)
                steps.append(Words(draft.block[1], channel, part.text, draft.model_call))
        return steps

    def _rest_of_text(self, event: wire.Event, draft: _Draft) -> list[Step]:
        steps: list[Step] = []
        channel: Channel
        for channel in ("reasoning", "text"):
            texts = [part.text for part in event.parts if part.text and _channel(part) == channel]
            shown = "".join(draft.pieces.get(channel, ()))
            for number, text in enumerate(texts if event.is_turn_total else ["".join(texts)]):
                rest, shown, continues = _unshown(text, shown)
                block = event.entry(channel, number)
                if continues and draft.block and draft.block[0] == channel:
                    block = draft.block[1]
                if rest.strip():
                    steps.append(Words(block, channel, rest, draft.model_call))
        for number, part in enumerate(event.parts):
            if code := _code(part):
                steps.append(Words(event.entry("code", number), "text", code, draft.model_call))
        return steps

    def _file(self, event: wire.Event, number: int, part: wire.Part) -> ev.Noted | None:
        if part.file_data:
            words = f"The agent refers to the file {one_line(part.file_data.file_uri, 500)}"
        elif blob := part.inline_data:
            words = f"The agent returned a file ({one_line(blob.mime_type, 80)})"
            try:
                if self._save:
                    words += f", saved as {self._save(decoded(blob.data), blob.mime_type)}"
            except (ValueError, OSError) as error:
                words += f", which could not be saved: {error}"
        else:
            return None
        return ev.Noted(id=event.entry("file", number), text=words)

    def _started(self, event: wire.Event, call: EntryId, *, inferred: bool) -> Step:
        model = one_line(event.model_version or "") or self._model or UNNAMED_MODEL
        return ev.ModelCallStarted(id=call, model=model, inferred=inferred)


def _ended(event: wire.Event, call: EntryId) -> ev.ModelCallEnded:
    tokens = event.usage_metadata.tokens if event.usage_metadata else None
    error = one_line(event.error_message or event.error_code or "") or None
    return ev.ModelCallEnded(id=call, tokens=tokens, error=error)


def _unshown(text: str, shown: str) -> tuple[str, str, bool]:
    """What is new in a final text, what is left of the shown one, and whether it goes on there."""
    core = text.strip()
    if core in shown:
        return "", shown.partition(core)[2] if core else shown, False
    if (start := shown.lstrip()) and text.lstrip().startswith(start):
        return text.lstrip()[len(start) :], "", True
    return text, shown, False  # It was never streamed, or a callback has rewritten it.


def _channel(part: wire.Part) -> Channel:
    return "reasoning" if part.thought else "text"


def _code(part: wire.Part) -> str:
    source = part.executable_code.code if part.executable_code else ""
    source += part.code_execution_result.output if part.code_execution_result else ""
    return source and f"````\n{source.rstrip()}\n````"
