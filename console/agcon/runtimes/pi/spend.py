"""Counting pi's model calls: at the relay if they pass through it, and else by pi's own figures."""

from agcon.model import events as ev
from agcon.model.base import EntryId
from agcon.model.text import one_line
from agcon.runtimes.interface import Failed, Turn
from agcon.runtimes.pi import endings, wire
from agcon.runtimes.relay import Meter


class Spend:
    def __init__(self, turn: Turn, meter: Meter | None) -> None:
        self._turn, self._meter = turn, meter
        self._relayed = meter is not None
        self._own: EntryId | None = None
        self._latest: EntryId | None = None
        self._refused = False

    @property
    def paused(self) -> bool:
        return self._refused or bool(self._meter and self._meter.paused)

    @property
    def call(self) -> EntryId | None:
        """The model call that began last."""
        return self._meter.call if self._meter and self._relayed else self._latest

    @property
    def failure(self) -> Failed | None:
        """The relay's account of the last call, which has the headers that pi drops."""
        return self._meter.failure if self._meter and self._relayed else None

    async def allows(self, request: wire.MayCallModel) -> bool:
        self._relayed = self._meter is not None and request.provider == wire.NAME
        if self.paused or self._relayed:
            return not self.paused
        model = one_line(f"{request.provider}:{request.model}")
        if self._meter:
            text = f"An extension switched pi to {model}. That is past the relay, so caps are soft."
            self._turn.report(ev.Noted(text=text, level="warning", once=True))
        self._close(None, "pi made no report on this call.")
        self._own = self._latest = await self._turn.begin_model_call(model)
        self._refused = self._own is None
        return not self._refused

    def hear(self, event: wire.Event) -> None:
        match event:
            case wire.MessageEnded(message=wire.Message(role="assistant") as reply):
                error = None
                if reply.stop_reason in ("error", "aborted"):
                    error = endings.refusal(reply.error_message or "It was aborted.").message
                self._close(reply.usage, error)
            case wire.Compacted(result=wire.Compaction(usage=usage)):
                self._close(usage, None)
            case wire.Compacted():
                self._close(None, one_line(event.error_message or "It was aborted.", 500))

    async def settled(self) -> None:
        if self._meter:
            await self._meter.settled()

    def _close(self, usage: wire.Usage | None, error: str | None) -> None:
        call, self._own = self._own, None
        if call:
            tokens, cost = (usage.tokens, usage.dollars) if usage else (None, None)
            self._turn.report(ev.ModelCallEnded(id=call, tokens=tokens, cost=cost, error=error))
