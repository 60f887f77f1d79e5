"""A session's records as a history. Pure."""

import json
from collections.abc import Sequence
from typing import Any

from agcon.model import events as ev
from agcon.model.base import EntryId
from agcon.model.values import ToolCall
from agcon.runtimes.agenta import wire
from agcon.runtimes.agenta.checkpoint import Gate
from agcon.runtimes.agenta.platform import Record
from agcon.runtimes.agenta.translation import Said, Step, Translation
from agcon.runtimes.elsewhere.story import Story, moment
from agcon.runtimes.interface import Completed, Failed


class Past(Story):
    """An execution spans the runner's turns from a message to the first that does not pause."""

    def __init__(self, source: str) -> None:
        super().__init__()
        self._source = source
        self._seen: set[str] = set()
        self._record: Record | None = None
        self._runner_turn: str | None = None
        self._heard = Translation(EntryId(""))
        self._asked = ""
        self._told: dict[EntryId, ev.ToolProposed] = {}
        """Each open call of the translation's, as it stands in this history."""

    @property
    def gates(self) -> list[Gate]:
        waiting = self._heard.calls.gates.values() if self.in_mid_turn else ()
        return [gate.model_copy(update={"entry": self._told[gate.entry].id}) for gate in waiting]

    @property
    def turn(self) -> ev.LastTurn | None:
        """With each call as it is now known, which is how the runner will ask about it."""
        if (turn := super().turn) is None:
            return None
        latest = {one.id: one for one in self._told.values()}
        calls = tuple(latest.get(one.id, one) for one in turn.calls)
        return turn.model_copy(update={"calls": calls})

    def extend(self, records: Sequence[Record]) -> None:
        for number, record in enumerate(records, 1):
            if record.record_id not in self._seen:
                self._seen.add(record.record_id)
                self._record, self.at = record, moment(record.timestamp) or self.at
                # Only the id seeds those of its events: the platform rewrites some records.
                self.feed(json.dumps({"id": record.record_id}).encode(), self._source, None, number)

    def read(self, record: dict[str, Any]) -> None:
        assert self._record
        event = self._record.event
        if self._record.record_source == "user":
            if isinstance(event, wire.Whole):
                self._hear_user(event.text)
            return
        if self._heard.done or self._record.turn_id != self._runner_turn:
            self._next_turn(self._record.turn_id)
        for step in self._heard.take(event):
            self._tell(step)
        if self._heard.done:
            self._conclude()

    def _hear_user(self, text: str) -> None:
        if self.gates and text == self._asked:  # A turn that brings an answer repeats the prompt.
            return
        if not self.gates:
            self.begin()
            self._heard = Translation(self.new_id())
        self._asked = text
        self.asked(text)

    def _next_turn(self, turn: str | None) -> None:
        waiting = self._heard.calls.gates.values() if self.in_mid_turn else ()
        answered = [gate.model_copy(update={"approved": True}) for gate in waiting]
        self._runner_turn, self._heard = turn, Translation(self.new_id(), answered)

    def _conclude(self) -> None:
        heard = self._heard
        self.working()
        if heard.tokens or heard.cost:
            self.spent("agenta", heard.tokens, heard.cost)
        match heard.ending():
            case _ if heard.stop_reason == "cancelled":
                self.end("cancelled")
            case _ if heard.calls.gates and not heard.error:
                pass
            case Completed(answer=answer):
                self.end("completed", answer)
            case Failed(message=message):
                self.end("failed", error=message)

    def _tell(self, step: Step) -> None:
        match step:
            case Said():
                self.said(step.text, step.channel)
            case ev.ToolProposed():
                self.called(step.call.provider_id or step.id, _plain(step.call))
                assert self.last_said
                self._told[step.id] = ev.ToolProposed(id=self.last_said, call=_plain(step.call))
            case ev.ToolRevised():
                told = ev.ToolProposed(id=self._told[step.id].id, call=_plain(step.call))
                if told != self._told[step.id] and not self.skimmed:
                    self.tell(ev.ToolRevised(id=told.id, call=told.call))
                self._told[step.id] = told
            case ev.ToolEnded():
                self.returned(self._told.pop(step.id).call.provider_id or step.id, step.result)
            case ev.Noted():
                self.note(step.text)


def _plain(call: ToolCall) -> ToolCall:
    return call.model_copy(update={"owned": False, "model_call": None})
