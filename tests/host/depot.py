"""A third party's runtime on a "server" that is a JSON file, which the test rewrites."""

import asyncio
import json
from pathlib import Path

from agcon import sdk
from agcon.runtimes.shelf import ServedFile, Shelf
from agcon.sdk import events


class DepotSettings(sdk.RuntimeSettings):
    server: str
    declares: dict = {}


def state_of(agent):
    try:
        return json.loads(Path(agent.settings["server"]).read_text())
    except FileNotFoundError:
        raise sdk.AgconError("The depot is closed.") from None


def proposal(name):
    return events.ToolProposed(id=name, call=sdk.ToolCall(name=name, arguments={}))


class Depot(sdk.Runtime):
    """The first word of a message says what it does."""

    settings = DepotSettings
    capabilities = sdk.Capabilities(workspace="served", lists_elsewhere=True)

    def capabilities_of(self, agent):
        return self.capabilities.model_copy(update=agent.settings.get("declares", {}))

    async def run(self, turn):
        await turn.record(events.Checkpointed(data={}))
        for left in turn.assignment.open_calls:
            if "refuses" in state_of(turn.assignment.agent):
                return sdk.Failed(message="Refused.", offers_handoff=True)
            await turn.record(events.ToolEnded(id=left.id, result=sdk.ToolResult(outcome="ok")))
            return sdk.Completed(answer=f"{left.call.name} cleared={left.cleared}")
        heard = " ".join(message.text for message in await turn.take_messages())
        if (word := heard.partition(" ")[0]) in ("ask", "lose", "fail", "hang", "drop"):
            done = events.ToolEnded(id="drain", result=sdk.ToolResult(outcome="ok"))
            await turn.record(proposal("drain"), done, *[proposal("deploy")] * (word != "drop"))
        match word:
            case "ask":
                await turn.post(sdk.Approval(call="deploy"))
                return sdk.Paused()
            case "lose" | "drop":
                return sdk.Lost(reason="It broke.")
            case "fail":
                return sdk.Failed(message="It broke.")
            case "hang":
                await asyncio.Event().wait()
        return sdk.Completed(answer=heard or "Went on.")

    def shelf(self, agent, environment, checkpoint):
        return Files(agent)

    def elsewhere(self, agent, environment):
        return Waiting(agent)


class Files(Shelf):
    def __init__(self, agent):
        self.agent = agent

    async def listing(self):
        return [ServedFile(*pair) for pair in state_of(self.agent).get("files", {}).items()]

    async def read(self, file):
        yield file.version.encode()


class Waiting(sdk.Archive, sdk.Trail):
    def __init__(self, agent):
        self.place = agent.settings["server"]
        self.sighting = sdk.Sighting(
            key="job",
            title="Ship it",
            source=self.place,
            directory=None,
            updated_at=1,
            standing="waiting",
            reason="It waits.",
        )

    async def recent(self, limit):
        return [self.sighting]

    async def matching(self, start):
        return ["job"]

    def trail(self, key):
        return self

    async def read(self):
        call = proposal("deploy")
        turn = events.LastTurn(id="turn", calls=(call,))
        asks = [sdk.Approval(call=call.id)]
        return sdk.News(self.sighting, [sdk.Happening(1, turn.id, call)], turn, asks)

    async def checkpoint(self, output_dir):
        return {"key": "job"}
