"""The tool calls of one turn of the runner, as events. Pure."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from agcon.model import events as ev
from agcon.model.base import EntryId
from agcon.model.text import one_line
from agcon.model.values import ToolCall, ToolOutcome, ToolResult
from agcon.runtimes.agenta import wire
from agcon.runtimes.agenta.checkpoint import Gate
from agcon.runtimes.arguments import as_arguments
from agcon.runtimes.ids import entry_id

_TITLES = ("command", "path", "file_path", "pattern", "query", "url", "target", "question")
_STAND_INS: dict[str, ToolOutcome] = {
    "DEFERRED_NOT_EXECUTED": "cancelled",
    "APPROVED_EXECUTION_RESULT_UNKNOWN": "unknown",
    "INTERRUPTED_BY_USER": "unknown",
}
"""How the results begin that the runner makes up for calls which it saw no end of."""
_ASKED_AGAIN = ToolResult(outcome="cancelled", output="Not run. Agenta asked about it again.")


@dataclass
class _Open:
    entry: EntryId
    call: ToolCall
    answers: Gate | None = None


class Calls:
    """Ids come from the content, so a turn that is read twice gives the same entries."""

    def __init__(self, model_call: EntryId, answered: Sequence[Gate]) -> None:
        self.gates: dict[EntryId, Gate] = {}
        self.asked_again: Gate | None = None
        self._model_call = model_call
        self._open = {_id(g.call): _Open(g.entry, g.call, g) for g in answered}
        self._unclaimed = list(self._open)
        """Answered calls that this turn has not named. A new harness gives them new ids."""
        self._held: ToolCall | None = None
        self._made: set[EntryId] = set()

    def called(self, told: wire.Called) -> list[ev.RuntimeEvent]:
        key = told.id or f"call-{len(self._made)}"
        events = self.release(unless=key)
        if known := self._open.get(key):
            self._claim(key, key)
            call = self._call(key, known.call.name, told.arguments)
            if known.answers or known.entry in self.gates or told.arguments is None:
                return events
            return events + self._revise(known, call)
        name = self._held.name if self._held else told.name
        self._held = self._call(key, name, told.arguments)
        if self._recognise(self._held):
            self._held = None
        elif not any(self._may_become(self._held, one) for one in self._unclaimed):
            events += self.release()
        return events

    def release(self, unless: str | None = None) -> list[ev.RuntimeEvent]:
        """Tell of the call whose arguments might still have grown into an approved one's."""
        if self._held is None or _id(self._held) == unless:
            return []
        call, self._held = self._held, None
        return self._propose(call)

    def returned(self, told: wire.Returned) -> list[ev.RuntimeEvent]:
        events, result = self.release(), _result(told)
        key = told.id or next((one for one in self._open if one not in self._unclaimed), "")
        known = self._open.get(key)
        if known is None or (known.entry in self.gates and _stand_in(result.output)):
            return events
        self._claim(key, key)
        self.gates.pop(self._open.pop(key).entry, None)
        return [*events, ev.ToolEnded(id=known.entry, result=result)]

    def requested(self, told: wire.Requested) -> list[ev.RuntimeEvent]:
        events, payload = self.release(), told.payload or wire.Payload()
        gated = payload.tool_call or wire.GatedCall()
        key = payload.tool_call_id or gated.tool_call_id or gated.id or told.id
        known = self._open.get(key)
        announced = known.call.name if known else None
        name = gated.resolved_name or payload.tool_name or announced or gated.name or gated.title
        given = (payload.input, gated.arguments, known and known.call.arguments)
        arguments = next((one for one in given if one is not None), payload.model_extra)
        is_approval = told.kind == "user_approval"
        call = self._call(key, name or told.kind, arguments).model_copy(update={"owned": True})
        if not known and self._recognise(call):
            known = self._open[key]
        if known and known.answers:
            self._claim(key, key)
            if is_approval:
                self.asked_again = known.answers
            events, known = [*events, ev.ToolEnded(id=known.entry, result=_ASKED_AGAIN)], None
        events += self._revise(known, call) if known else self._propose(call)
        entry = self._open[key].entry
        self.gates[entry] = Gate(
            entry=entry,
            call=call,
            announced=announced or call.name,
            token=told.id,
            is_approval=is_approval,
        )
        return events

    def _recognise(self, call: ToolCall) -> bool:
        for key in self._unclaimed:
            if self._is_named(call, key) and self._open[key].call.arguments == call.arguments:
                self._claim(key, _id(call))
                return True
        return False

    def _may_become(self, call: ToolCall, key: str) -> bool:
        gate = self._open[key].answers
        awaited = gate is not None and (gate.approved or not call.arguments)
        return bool(awaited) and self._is_named(call, key)

    def _is_named(self, call: ToolCall, key: str) -> bool:
        gate = self._open[key].answers
        assert gate
        return call.name.casefold() in (gate.call.name.casefold(), gate.announced.casefold())

    def _claim(self, key: str, new_key: str) -> None:
        if key in self._unclaimed:
            self._unclaimed.remove(key)
            self._open[new_key] = self._open.pop(key)

    def _propose(self, call: ToolCall) -> list[ev.RuntimeEvent]:
        entry = entry_id(self._model_call, _id(call))
        while entry in self._made:  # Some model servers number their calls anew in each reply.
            entry = entry_id(entry, _id(call))
        self._made.add(entry)
        self._open[_id(call)] = _Open(entry, call)
        return [ev.ToolProposed(id=entry, call=call)]

    def _revise(self, known: _Open, call: ToolCall) -> list[ev.RuntimeEvent]:
        before, known.call = known.call, call
        return [] if call == before else [ev.ToolRevised(id=known.entry, call=call)]

    def _call(self, key: str, name: str | None, given: object) -> ToolCall:
        arguments = as_arguments(given)
        titles = (text for one in _TITLES if isinstance(text := arguments.get(one), str))
        return ToolCall(
            name=name or "tool",
            arguments=arguments,
            title=one_line(next(titles, ""), 500),
            model_call=self._model_call,
            provider_id=key,
        )


def _id(call: ToolCall) -> str:
    return call.provider_id or ""


def _stand_in(output: str) -> ToolOutcome | None:
    return _STAND_INS.get(output.partition(":")[0])


def _result(told: wire.Returned) -> ToolResult:
    said = told.data if told.output in (None, "") else told.output
    output = said if isinstance(said, str) else json.dumps(said, ensure_ascii=False)
    outcome: ToolOutcome = "ok"
    if told.denied:
        outcome = "denied"
    elif told.is_error:
        outcome = _stand_in(output) or "error"
    return ToolResult(outcome=outcome, output="" if said is None else output)
