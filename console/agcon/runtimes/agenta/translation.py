"""One turn of the runner as agcon's events, whether it is streamed or read from records. Pure."""

from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

from agcon.model import events as ev
from agcon.model.base import EntryId
from agcon.model.text import one_line
from agcon.model.usage import Tokens
from agcon.model.values import Channel
from agcon.runtimes.agenta import wire
from agcon.runtimes.agenta.calls import Calls
from agcon.runtimes.agenta.checkpoint import Gate
from agcon.runtimes.attachments import Save, saved
from agcon.runtimes.interface import Completed, Failed, Paused
from agcon.runtimes.refusals import WORDS_CHARACTERS, cause_of

_FINISHED = (None, "end_turn", "stop")
_CUT_SHORT = {
    "paused": "Agenta paused the turn, and did not say what for.",
    "cancelled": "The turn was cancelled in Agenta.",
    "max_tokens": "The model reached its limit of output tokens.",
    "max_turn_requests": "The harness reached its limit of model calls for one turn.",
    "refusal": "The model refused to go on.",
}


class Said(NamedTuple):
    block: int
    channel: Channel
    text: str


Step = Said | ev.RuntimeEvent


class Translation:
    def __init__(
        self, model_call: EntryId, answered: Sequence[Gate] = (), save: Save | None = None
    ) -> None:
        self.calls = Calls(model_call, answered)
        self.done = False
        self.stop_reason: str | None = None
        self.error: wire.Broke | None = None
        self.tokens: Tokens | None = None
        self.cost: Decimal | None = None
        self._save = save
        self._blocks: dict[tuple[Channel, str], int] = {}
        self._count = 0
        self._answer: dict[int, list[str]] = {}

    def take(self, event: wire.Event) -> Sequence[Step]:
        match event:
            case wire.Called():
                self._answer.clear()
                return self.calls.called(event)
            case wire.Returned():
                return self.calls.returned(event)
            case wire.Requested():
                return self.calls.requested(event)
            case wire.Spent():
                self._meter(event)
            case wire.Boundary():
                self._blocks.pop((_channel(event.type), event.id), None)
            case wire.Broke():
                self.error = self.error or event
            case _:
                steps = self._shown(event)
                return [*self.calls.release(), *steps] if steps else []
        return []

    def ending(self) -> Completed | Paused | Failed:
        """Of a turn that is `done`."""
        if self.error:
            words = one_line(self.error.message, WORDS_CHARACTERS) or "It gave no reason."
            status = 429 if self.error.code == "rate_limited" else None
            return Failed(message=f"Agenta's run failed: {words}", cause=cause_of(status, words))
        if gate := self.calls.asked_again:
            return Failed(
                message=f"Agenta did not take the decision on {one_line(gate.call.name)}, and "
                "asks again. Its arguments may hold a secret, which agcon cannot send back."
            )
        if self.calls.gates and self.stop_reason != "cancelled":
            return Paused()
        if self.stop_reason in _FINISHED:
            return Completed(answer="\n\n".join(map("".join, self._answer.values())) or None)
        other = f"Agenta ended the turn with '{one_line(self.stop_reason or '')}'."
        return Failed(message=_CUT_SHORT.get(self.stop_reason or "", other))

    def _shown(self, event: wire.Event) -> list[Step]:
        match event:
            case wire.Whole(text=text) if text:
                return [self._say(self._new_block(), _channel(event.type), text)]
            case wire.Delta(delta=text) if text:
                place = _channel(event.type), event.id
                self._blocks[place] = self._blocks.get(place) or self._new_block()
                return [self._say(self._blocks[place], place[0], text)]
            case wire.Attached():
                return [ev.Noted(text=self._keep(event), once=True)]
            case wire.ServerLeftOut():
                words = f"The MCP server {event.server_name} did not join. {event.message}"
                return [ev.Noted(text=one_line(words, 500), level="warning", once=True)]
            case wire.Done():
                # The service adds a second one, where the runner's result says otherwise.
                self.done, self.stop_reason = True, event.stop_reason or self.stop_reason
                return [trace_note(event.trace_id)] if event.trace_id else []
        return []

    def _new_block(self) -> int:
        self._count += 1
        return self._count

    def _say(self, block: int, channel: Channel, text: str) -> Said:
        if channel == "text":
            self._answer.setdefault(block, []).append(text)
        return Said(block, channel, text)

    def _meter(self, spent: wire.Spent) -> None:
        """The runner starts each figure at zero, and leaves it there if it learns nothing."""
        fresh, output = spent.input or 0, spent.output or 0
        if fresh or output:
            # Only the total counts what came from a cache.
            cached = max((spent.total or 0) - fresh - output, 0)
            self.tokens = Tokens(input=fresh + cached, cached=cached, output=output)
        if spent.cost:
            self.cost = Decimal(str(spent.cost))

    def _keep(self, file: wire.Attached) -> str:
        head, _, data = file.url.partition(";base64,")
        kind = one_line(file.media_type or "application/octet-stream", 80)
        if not head.startswith("data:"):  # Never fetched: the agent chose the address.
            return f"The agent sent a file ({kind}): {one_line(file.url, 2000)}"
        if not (self._save and data):
            return f"The agent sent a file ({kind}), which is not kept."
        return saved(data, kind, self._save)


def trace_note(trace: str) -> ev.Noted:
    return ev.Noted(text=f"Agenta trace {one_line(trace, 64)}", once=True)


def _channel(kind: str) -> Channel:
    return "reasoning" if kind.startswith("thought") else "text"
