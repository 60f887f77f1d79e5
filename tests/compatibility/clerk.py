"""A plug-in that records the events which `builtin` never does, and counts its turns."""

from agcon import sdk
from agcon.sdk import events as ev


class Clerk(sdk.Runtime):
    settings = sdk.RuntimeSettings
    capabilities = sdk.Capabilities()

    async def run(self, turn):
        await turn.take_messages()
        count = (turn.assignment.checkpoint or {}).get("turns", 0) + 1
        early = ev.ToolProposed(call=sdk.ToolCall(name="file", arguments={}))
        await turn.record(
            ev.Checkpointed(data={"turns": count}),
            ev.PlanUpdated(steps=[sdk.PlanStep(text="File it", status="completed")]),
            ev.ContextMeasured(fill=sdk.ContextFill(used=10, size=100)),
            early,
            ev.ToolRevised(id=early.id, call=sdk.ToolCall(name="file", arguments={"n": count})),
            ev.ToolStarted(id=early.id),
            ev.SpanReported(name="guardrail", start=1, end=2, within=early.id),
            ev.ToolEnded(id=early.id, result=sdk.ToolResult(outcome="ok", output="filed")),
        )
        turn.write(sdk.new_entry_id(), "reasoning", "Counting.")
        return sdk.Completed(answer=f"Turn {count}.")
