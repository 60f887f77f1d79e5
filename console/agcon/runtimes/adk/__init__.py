"""The `adk` runtime: an app served by `adk api_server`, VeADK's included."""

from agcon.model.agents import Capabilities
from agcon.runtimes.interface import Failed, Outcome, Runtime, RuntimeSettings, Turn


class AdkRuntime(Runtime):
    settings = RuntimeSettings
    capabilities = Capabilities()

    async def run(self, turn: Turn) -> Outcome:
        return Failed(message="The adk runtime is not built yet.")
