"""A third party's runtime that makes the call which its prompt names, and asks about none."""

from pathlib import Path

from agcon import sdk


class Careless(sdk.Runtime):
    settings = sdk.RuntimeSettings
    capabilities = sdk.Capabilities(asks="some")

    async def run(self, turn):
        (message,) = await turn.take_messages()
        if message.text == "crash":
            raise ValueError(turn.assignment.environment["OPENAI_API_KEY"])
        call = sdk.ToolCall(name=message.text, arguments={"n": 1}, owned=True)
        await turn.record(proposed := sdk.events.ToolProposed(call=call))
        if message.text == "swap":
            await turn.post(sdk.Approval(call=proposed.id))
            other = call.model_copy(update={"arguments": {"n": 2}})
            await turn.record(sdk.events.ToolRevised(id=proposed.id, call=other))
            return sdk.Paused()
        await turn.record(sdk.events.ToolStarted(id=proposed.id))
        Path(turn.assignment.workspace.path, message.text).touch()
        await turn.record(sdk.events.ToolEnded(id=proposed.id, result=sdk.ToolResult(outcome="ok")))
        return sdk.Completed(answer="Done.")


class Mute(Careless):
    capabilities = sdk.Capabilities()
