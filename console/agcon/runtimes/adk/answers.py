"""What to tell the server about the calls that it has no result for. Pure."""

import json
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from agcon.model.base import EntryId, JsonObject
from agcon.model.inbox import BARE_DENIAL
from agcon.model.values import ToolResult
from agcon.runtimes.adk import wire
from agcon.runtimes.adk.story import Call
from agcon.runtimes.interface import Approval, Question


class Answers(NamedTuple):
    parts: list[wire.Part]
    owed: list[str]
    """What the model will not hear from them."""


def answers(
    calls: Iterable[Call], cleared: Collection[EntryId], results: Mapping[EntryId, ToolResult]
) -> Answers:
    """A call that gets no part runs again by itself, so each that has a result is given it.

    A rejection has no room for a reason, and ADK hides a whole message from the model if any part
    of it is a confirmation.
    """
    parts, worded = [], []
    for call in calls:
        if call.request and call.entry in cleared:
            parts.append(_confirmation(call, confirmed=True))
        elif result := results.get(call.entry):
            if call.request and not call.confirmed:
                parts.append(_confirmation(call, confirmed=False))
            else:
                key = "result" if result.outcome == "ok" else "error"
                parts.append(_part(call.id, call.tool.name, {key: result.output}))
            if result.by_operator and result.output != BARE_DENIAL:
                worded.append((call, result.output))
    names = [part.function_response.name for part in parts if part.function_response]
    owed = [
        f"About your call {call.tool.name} {json.dumps(call.tool.arguments, ensure_ascii=False)}: "
        + words
        for call, words in worded
        if wire.CONFIRMATION in names or not call.native
    ]
    return Answers(parts, owed)


def question_about(call: Call) -> Approval | Question:
    if call.request:
        return Approval(call=call.entry)
    return Question(text=f"A call waits for its result: {call.name}", call=call.entry)


def what_resuming_does(calls: Iterable[Call]) -> str:
    unfinished = [call for call in calls if not call.waits and call.confirmed is not False]
    again = [call.name for call in unfinished if call.can_rerun]
    never = [call.name for call in unfinished if not call.can_rerun]
    words = "Resuming calls the model again" + ("." if again else ", and no finished tool.")
    if again:
        words += f" Only if you choose rerun does ADK run again: {'; '.join(again)}."
    if never:
        words += f" ADK cannot run again: {'; '.join(never)}."
    return words


def _confirmation(call: Call, *, confirmed: bool) -> wire.Part:
    assert call.request
    return _part(call.request, wire.CONFIRMATION, {"confirmed": confirmed})


def _part(call: str, name: str, response: JsonObject) -> wire.Part:
    reply = wire.FunctionResponse(id=call, name=name, response=response)
    return wire.Part(function_response=reply)
