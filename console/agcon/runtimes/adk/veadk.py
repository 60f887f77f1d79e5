"""What VeADK's `codex` and `piagent` runtimes send as partial events, besides the agent's text."""

from collections.abc import Mapping

from agcon.model import events as ev
from agcon.model.values import PlanStep
from agcon.runtimes.adk import wire
from agcon.runtimes.adk.story import Call
from agcon.runtimes.results import TAIL_CHARACTERS

_KIND = "codex_event_type"
_OUTPUT = ("command_output", "file_change_output", "mcp_progress")


def hides_calls(event: wire.Event) -> bool | None:
    """Whether a partial reply's usage will come only as a turn's total. None if it cannot tell."""
    if event.model_version or _KIND in event.custom_metadata:
        return not event.model_version
    # ADK's own models leave `thought` out of plain text.
    return None if event.parts[0].thought else event.parts[0].thought is False


def aside(event: wire.Event, calls: Mapping[str, Call]) -> list[ev.RuntimeEvent] | None:
    """A running call's output, or the plan. None if the event is neither."""
    text = "".join(part.text or "" for part in event.parts)
    match event.custom_metadata:
        case {"codex_event_type": "plan_update", "plan": list(plan)}:
            return [ev.PlanUpdated(steps=tuple(filter(None, map(_step, plan))))]
        case {"codex_event_type": "plan_delta"}:
            return []
        case {"codex_event_type": kind} if kind in _OUTPUT:
            call = calls.get(str(event.custom_metadata.get("item_id")))
            return [_progressed(call, call.tail + text)] if call else []
    # pi's output so far comes as a thought that names the tool, and not the call.
    for call in calls.values() if event.parts and event.parts[0].thought else ():
        if not call.native and text.startswith(label := f"[{call.tool.name}] "):
            return [_progressed(call, text.removeprefix(label))]
    return None


def _progressed(call: Call, output: str) -> ev.ToolProgressed:
    call.tail = output[-TAIL_CHARACTERS:]
    return ev.ToolProgressed(id=call.entry, tail=call.tail)


def _step(step: object) -> PlanStep | None:
    match step:
        case {"step": str(text), "status": "completed"}:
            return PlanStep(text=text, status="completed")
        case {"step": str(text), "status": "inProgress" | "in_progress"}:
            return PlanStep(text=text, status="in_progress")
        case {"step": str(text)}:
            return PlanStep(text=text, status="pending")
    return None
