"""The pi coding agent in its RPC mode, with an extension of ours that asks before it acts."""

from agcon.model.agents import Agent, Capabilities
from agcon.model.base import Environment
from agcon.model.usage import CAP_NAMES
from agcon.runtimes.elsewhere import Archive
from agcon.runtimes.interface import Outcome, Runtime, Turn
from agcon.runtimes.pi.connection import Connection
from agcon.runtimes.pi.run import Run
from agcon.runtimes.pi.settings import PiSettings
from agcon.runtimes.relay import Relay
from agcon.runtimes.transport.pool import Pool

_SOFT_CAPS = "Caps are soft: pi uses its own login, so they go by the figures that it reports."


class PiRuntime(Runtime):
    settings = PiSettings
    capabilities = Capabilities(
        steers=True,
        asks="all",
        edits_arguments=True,
        proposes_handoffs=True,
        lists_elsewhere=True,
        switches_model=True,
        gates_model_calls=True,
        caps=frozenset(CAP_NAMES),
    )

    def __init__(self) -> None:
        self._pool = Pool[Connection]()
        self._relay = Relay()

    def capabilities_of(self, agent: Agent) -> Capabilities:
        if PiSettings.of(agent).relayed_model:
            return self.capabilities
        return self.capabilities.model_copy(
            update={"gates_model_calls": False, "notice": _SOFT_CAPS}
        )

    def cautions(self, agent: Agent) -> list[str]:
        capped = agent.budget.limits().keys() - {"working_time"}
        return [_SOFT_CAPS] if capped and not self.model(agent) else []

    async def run(self, turn: Turn) -> Outcome:
        return await Run(turn, self._pool, self._relay).to_its_end()

    def check(self, agent: Agent, environment: Environment) -> None:
        settings = PiSettings.of(agent)
        settings.recent_program(agent.id, environment)
        settings.upstream(agent.id, environment)

    def elsewhere(self, agent: Agent, environment: Environment) -> Archive:
        from agcon.runtimes.pi.archive import PiArchive

        settings = PiSettings.of(agent)
        return PiArchive(settings.command, environment | settings.env)

    def key_variables(self, agent: Agent) -> set[str]:
        variable = PiSettings.of(agent).api_key_env
        return {variable} if variable else set()

    def model(self, agent: Agent) -> str | None:
        return PiSettings.of(agent).relayed_model

    async def close(self) -> None:
        await self._pool.close()
        await self._relay.close()
