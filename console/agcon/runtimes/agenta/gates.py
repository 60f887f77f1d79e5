"""Putting the calls at which the runner has paused to the operator."""

import json
from collections.abc import Sequence
from typing import Any

from agcon.model import events as ev
from agcon.model.base import AgentId, EntryId
from agcon.model.entries import Entry, MessageEntry, ToolEntry
from agcon.model.values import ToolResult
from agcon.runtimes.agenta.checkpoint import Gate
from agcon.runtimes.interface import Approval, HandOff, Paused, Question, Turn
from agcon.runtimes.ruling import Ruling

Results = dict[EntryId, ToolResult | None]

_NOT_SENT = ToolResult(outcome="cancelled", output="Not run. Agenta did not take the request.")


def awaited(gates: Sequence[Gate], history: Sequence[Entry]) -> tuple[list[Gate], Results]:
    """Those that are open or were answered. A stop or a handoff closes them with no answer."""
    results: Results = {}
    for entry in history:
        if isinstance(entry, MessageEntry):
            results.clear()
        elif isinstance(entry, ToolEntry):
            results[entry.id] = entry.result
    alive = [one for one in gates if one.entry in results and _stands(one, results[one.entry])]
    return alive, {gate.entry: results[gate.entry] for gate in alive}


async def decide(
    turn: Turn, gates: Sequence[Gate], results: Results
) -> Paused | HandOff | list[Gate]:
    """The gates with their decisions, once all have one. `results` gains those made here."""
    waits, wish = False, None
    for gate in gates:
        if results[gate.entry]:
            continue
        if gate.is_approval:
            waits |= not (_is_cleared(turn, gate) or await turn.post(ask_about(gate)))
        elif gate.call.name != "handoff":
            waits |= not await turn.post(ask_about(gate))
        elif refusal := _no_such_target(turn, gate):
            results[gate.entry] = refusal
            await turn.record(ev.ToolEnded(id=gate.entry, result=refusal))
        else:
            wish = wish or gate
    if waits:
        return Paused()
    if wish:
        target, note = wish.call.arguments["target"], wish.call.arguments.get("note")
        return HandOff(target=AgentId(str(target)), note=str(note or ""), call=wish.entry)
    return [
        gate.model_copy(update={"approved": not results[gate.entry]}) if gate.is_approval else gate
        for gate in gates
    ]


def ask_about(gate: Gate) -> Approval | Question:
    if gate.is_approval:
        return Approval(call=gate.entry)
    return Question(text=_question(gate), call=gate.entry)


def answer_to(gate: Gate, result: ToolResult | None) -> dict[str, Any]:
    """As the platform takes it."""
    if result is None:
        return {"approved": True}
    if gate.is_approval:
        return {"approved": False, "message": result.output}
    if result.outcome == "ok":
        return {"outcome": "completed", "output": result.output}
    return {"outcome": "error", "error": result.output}


async def set_going(turn: Turn, answers: Sequence[Gate], flight: ev.Checkpointed) -> None:
    """From here on an approved call may have run, and it is the runner that runs it."""
    approved = [gate for gate in answers if gate.approved]
    theirs = {gate.entry: gate.call.model_copy(update={"owned": False}) for gate in approved}
    turn.report(*(ev.ToolRevised(id=entry, call=call) for entry, call in theirs.items()))
    await turn.record(*(ev.ToolStarted(id=entry) for entry in theirs), flight)


def proposed_anew(gate: Gate) -> tuple[Gate, ev.ToolProposed]:
    """For a call whose entry is closed, while the runner still waits or has gone ahead."""
    again = ev.ToolProposed(call=gate.call)
    return gate.model_copy(update={"entry": again.id}), again


def taken_back(answers: Sequence[Gate]) -> tuple[tuple[Gate, ...], list[ev.RuntimeEvent]]:
    """After a refused request. A start cannot be undone, so a new entry inherits the approval."""
    kept: list[Gate] = []
    events: list[ev.RuntimeEvent] = []
    for gate in answers:
        waiting = gate
        if gate.approved:
            waiting, again = proposed_anew(gate)
            events += [ev.ToolEnded(id=gate.entry, result=_NOT_SENT), again]
        kept.append(waiting)
    return tuple(kept), events


def _stands(gate: Gate, result: ToolResult | None) -> bool:
    if result is None or result.outcome == "denied":
        return True
    return not gate.is_approval and result.by_operator


def _is_cleared(turn: Turn, gate: Gate) -> bool:
    """A rule may have been added since the operator allowed it."""
    job = turn.assignment
    verdict = Ruling.within(job).of(gate.call)
    cleared = any(call.id == gate.entry and call.cleared for call in job.open_calls)
    return bool(cleared or gate.approved) and not (verdict and verdict.effect == "deny")


def _no_such_target(turn: Turn, gate: Gate) -> ToolResult | None:
    targets = [target.id for target in turn.assignment.targets]
    if gate.call.arguments.get("target") in targets:
        return None
    choices = f"Choose one of: {', '.join(targets)}." if targets else "There are none."
    return ToolResult(outcome="error", output=f"That is no target of yours. {choices}")


def _question(gate: Gate) -> str:
    """Any tool that the runner leaves to its client is one, such as a form to fill in."""
    rest = dict(gate.call.arguments)
    name = next((one for one in ("question", "message", "prompt") if rest.get(one)), None)
    words = str(rest.pop(name)) if name else f"The agent wants the result of {gate.call.name}."
    return f"{words}\n{json.dumps(rest, ensure_ascii=False, indent=2)}" if rest else words
