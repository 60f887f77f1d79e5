"""The tools that agcon lends to pi: `handoff`, `delegate` and `ask_operator`.

Each can wait for hours, and across restarts. So pi is ended at such a call, the call stays open in
the log, and its result is put into pi's session before the next run.
"""

from collections.abc import Sequence

from pydantic import JsonValue

from agcon.model import events as ev
from agcon.model.base import EntryId
from agcon.model.errors import suggest
from agcon.model.values import ToolCall, ToolResult
from agcon.runtimes.builtin.tools import catalog as tools
from agcon.runtimes.interface import HandOff, Paused, Question, Target, Turn

_LENT = ("ask_operator", "handoff", "delegate")

Calls = list[tuple[EntryId, ToolCall]]


def lent_tools(targets: Sequence[Target]) -> list[JsonValue]:
    """Their definitions for pi."""
    return [
        {"name": name, "description": description, "parameters": schema}
        for name, description, schema in tools.offered(targets, {})
        if name in _LENT
    ]


async def hand_over(turn: Turn, calls: Calls) -> Paused | HandOff | None:
    """None if every call has got its result. A handoff waits for the calls beside it."""
    wish, waiting = None, False
    targets = [target.id for target in turn.assignment.targets]
    for entry, call in calls:
        try:
            match tool := tools.parse(call):
                case tools.Handoff(target=name) | tools.Delegate(target=name) if (
                    name not in targets
                ):
                    words = f"'{name}' is not one of your targets. {suggest(name, targets)}"
                    raise tools.ToolError(words)
                case tools.Handoff() if wish:
                    raise tools.ToolError(f"Not done: you already hand off to {wish.target}.")
                case tools.Handoff():
                    wish = HandOff(target=tool.target, note=tool.note, call=entry)
                case tools.Delegate():
                    await turn.delegate(entry, tool.target, tool.task)
                    waiting = True
                case tools.AskOperator():
                    await turn.post(Question(text=tool.question, call=entry))
                    waiting = True
                case _:
                    raise tools.ToolError("Not run: the agent has moved to another runtime.")
        except tools.ToolError as error:
            result = ToolResult(outcome="error", output=str(error))
            await turn.record(ev.ToolEnded(id=entry, result=result))
    return Paused() if waiting else wish
