"""What a runtime does with a call to one of `Assignment.tools`, up to `Turn.run_tool`."""

import asyncio
import json

from pydantic import JsonValue

from agcon.model import events as ev
from agcon.model.base import EntryId, JsonObject, new_entry_id, storable
from agcon.model.errors import suggest
from agcon.model.secrets import HOLDS_SECRET, holds_secret, masked
from agcon.model.text import one_line
from agcon.model.tools import ToolSpec
from agcon.model.values import ToolCall, ToolOutcome, ToolResult
from agcon.runtimes.interface import Approval, Assignment, Turn
from agcon.runtimes.ruling import Ruling
from agcon.runtimes.secrets import known
from agcon.runtimes.tools import schemas


def spec_of(assignment: Assignment, name: str) -> ToolSpec | None:
    return next((spec for spec in assignment.tools if spec.name == name), None)


def title_of(arguments: JsonObject) -> str:
    def shown(value: JsonValue) -> str:
        return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)

    return one_line(" ".join(f"{name}={shown(value)}" for name, value in arguments.items()))


async def objection(spec: ToolSpec, arguments: JsonObject) -> str | None:
    """Asked first, so that the operator is never asked about a call that does not fit."""
    if holds_secret(arguments, known.mask()):
        return HOLDS_SECRET
    given = schemas.without_idle_nulls(spec, arguments)
    return await asyncio.to_thread(schemas.objection, spec, given)


def needs_approval(assignment: Assignment, spec: ToolSpec, call: ToolCall) -> bool:
    return not spec.read_only or Ruling.within(assignment).restrict(call)


async def lend(
    turn: Turn,
    name: str,
    arguments: JsonObject,
    *,
    provider_id: str | None = None,
    model_call: EntryId | None = None,
) -> ToolResult:
    """All of a call, for a runtime with a loop of its own, which records nothing about it.

    Cancel it if the agent stops waiting. A call that has not started then never does, and one
    that has is seen to its end, after which the agent gets its result as a note.
    """
    spec, entry = spec_of(turn.assignment, name), new_entry_id()
    call = ToolCall(
        name=name,
        arguments=arguments,
        title=title_of(arguments),
        provider_id=provider_id,
        model_call=model_call,
        read_only=bool(spec and spec.read_only),
        owned=True,
        lent=True,
    )
    call, decision = storable(call), None

    def not_run(outcome: ToolOutcome, output: str) -> ToolResult:
        result = ToolResult(outcome=outcome, output=output)
        turn.report(ev.ToolEnded(id=entry, result=result))
        return result

    turn.report(ev.ToolProposed(id=entry, call=call))
    if spec is None:
        names = [one.name for one in turn.assignment.tools]
        return not_run("error", f"There is no tool '{call.name}'. {suggest(name, names)}")
    if masked(call, known.mask()).arguments != call.arguments:  # What runs is what is on record.
        return not_run("error", "Not run: its arguments hold the value of a secret or a key.")
    try:
        if words := await objection(spec, call.arguments):
            return not_run("error", words)
        if needs_approval(turn.assignment, spec, call):
            decision = await turn.ask(Approval(call=entry))
    except asyncio.CancelledError:
        not_run("cancelled", "Not run. The agent stopped waiting for it.")
        raise
    if decision and decision.action == "deny":  # The host has recorded that.
        words = f"Denied, and not run. {decision.text or ''}"
        return ToolResult(outcome="denied", output=known.mask().text(words.strip()))
    result = await turn.run_tool(entry)
    if decision and decision.arguments is not None:
        edited = json.dumps(decision.arguments, ensure_ascii=False)
        output = f"[The operator changed the arguments to {edited}]\n{result.output}"
        return result.model_copy(update={"output": output})
    return result


class Loans:
    """The lent calls that one turn of an agent waits for."""

    def __init__(self, turn: Turn) -> None:
        self._turn = turn
        self._waits: set[asyncio.Task[ToolResult]] = set()
        self._closed = False

    async def lend(
        self,
        name: str,
        arguments: JsonObject,
        provider_id: str | None = None,
        model_call: EntryId | None = None,
    ) -> ToolResult | None:
        """None if the turn ends first."""
        if self._closed:
            return None
        lending = lend(self._turn, name, arguments, provider_id=provider_id, model_call=model_call)
        self._waits.add(wait := asyncio.create_task(lending))
        try:
            await asyncio.wait([wait])
        finally:
            wait.cancel()
            self._waits.discard(wait)
        return None if wait.cancelled() else wait.result()

    def close(self) -> None:
        self._closed = True
        for wait in self._waits:
            wait.cancel()
