"""A third party's runtime, written against `agcon.sdk` alone. It keeps its own history.

The first word of a message says what it does. Its "server" is a file that says if work lives.
"""

import asyncio
from pathlib import Path

from agcon import sdk


class ParrotSettings(sdk.RuntimeSettings):
    server: str = ""


class Parrot(sdk.Runtime):
    settings = ParrotSettings
    capabilities = sdk.Capabilities(resume_warning="Resuming a parrot repeats its last word.")

    async def run(self, turn):
        if turn.assignment.reason == "reattach":
            return sdk.Completed(answer="Reattached.")
        heard = "\n".join(message.text for message in await turn.take_messages())
        await turn.record(sdk.events.Checkpointed(data={"heard": heard}))
        match heard.split()[:1]:
            case ["ask" | "work" as word]:
                call = sdk.events.ToolProposed(call=sdk.ToolCall(name="peck", arguments={"n": 1}))
                await turn.record(call)
                if word == "work":
                    await asyncio.Event().wait()
                heard = (await turn.ask(sdk.Approval(call=call.id))).action
            case ["borrow"]:
                await sdk.Loans(turn).lend("change", {})
            case ["hang"]:
                await asyncio.Event().wait()
            case ["overflow"]:
                return sdk.Failed(message="Too many words.", cause="context_full")
            case ["raise"]:
                raise KeyError("perch")
            case ["cancel"]:
                raise asyncio.CancelledError
            case ["garble"]:
                heard = "half \ud83d a pair"
        turn.write(sdk.new_entry_id(), "text", heard)
        return sdk.Completed(answer=heard)

    async def probe(self, agent, environment, checkpoint):
        server = agent.settings.get("server")
        return Path(server).read_text() if server else "dead"


class Borrower(Parrot):
    capabilities = sdk.Capabilities(takes_tools=True)


class Remote(Parrot):
    capabilities = sdk.Capabilities(workspace="served")
