"""Agents on Agenta's agent service. Its platform API, if there is one, keeps their sessions."""

from collections.abc import Sequence

from agcon.model.agents import Agent, Capabilities
from agcon.model.base import Environment, JsonObject
from agcon.runtimes.agenta import stopping
from agcon.runtimes.agenta.archive import Sessions
from agcon.runtimes.agenta.checkpoint import Checkpoint
from agcon.runtimes.agenta.files import Mounts
from agcon.runtimes.agenta.inspection import inspect
from agcon.runtimes.agenta.platform import Platform
from agcon.runtimes.agenta.request import permissions_of
from agcon.runtimes.agenta.run import Run
from agcon.runtimes.agenta.settings import AgentaSettings
from agcon.runtimes.elsewhere import Archive
from agcon.runtimes.interface import Liveness, Outcome, Turn
from agcon.runtimes.shelf import Shelf
from agcon.runtimes.transport.http import Server, ServerRuntime


class AgentaRuntime(ServerRuntime):
    settings = AgentaSettings
    scheme = "ApiKey"
    capabilities = Capabilities(
        asks="some",
        proposes_handoffs=True,
        switches_model=True,
        caps=frozenset({"usd", "tokens"}),
        workspace="served",
        lists_elsewhere=True,
        resume_warning="The model is asked to go on. It decides whether to repeat a call.",
    )

    def capabilities_of(self, agent: Agent) -> Capabilities:
        inline = AgentaSettings.of(agent).revision is None
        return self.capabilities.model_copy(
            update={"proposes_handoffs": inline, "switches_model": inline}
        )

    def cautions(self, agent: Agent) -> Sequence[str]:
        settings, cautions = AgentaSettings.of(agent), []
        if settings.platform_url is None:
            cautions.append(
                f"{agent.id} has no platform_url. Its turns end if the host does, and its files "
                "cannot be shown."
            )
        asks = agent.approval == "ask" or agent.rules.restricting
        if asks and settings.revision:
            cautions.append(
                f"The stored agent decides which of {agent.id}'s calls are asked about."
            )
        elif asks and permissions_of(settings, agent) == "allow":
            cautions.append(f'With permissions = "allow", {agent.id} runs its tools unasked.')
        return cautions

    async def survey(self, agent: Agent, environment: Environment) -> None:
        service, platform = self.server(agent, environment), self._platform(agent, environment)
        await inspect(agent.id, AgentaSettings.of(agent), service, platform)

    def model(self, agent: Agent) -> str | None:
        return AgentaSettings.of(agent).model

    def confinement(self, agent: Agent) -> str:
        sandbox = AgentaSettings.of(agent).sandbox
        if sandbox == "local":
            return "on Agenta's runner, no sandbox"
        return f"Agenta's {sandbox} sandbox" if sandbox else "as Agenta is set up"

    async def run(self, turn: Turn) -> Outcome:
        job = turn.assignment
        platform = self._platform(job.agent, job.environment | job.secrets)
        return await Run(turn, AgentaSettings.of(job.agent), self.server_of(turn), platform).go()

    def fork(self, checkpoint: JsonObject) -> JsonObject:
        """A new session, which its first request tells the history."""
        return {"session": None, "broken": Checkpoint.model_validate(checkpoint).unheard}

    async def probe(
        self, agent: Agent, environment: Environment, checkpoint: JsonObject | None
    ) -> Liveness:
        """A turn that has ended since is caught up with like one that still runs."""
        if Checkpoint.model_validate(checkpoint or {}).flight is None:
            return "dead"
        return "alive" if self._platform(agent, environment) else "unknown"

    async def stop(self, agent: Agent, environment: Environment, checkpoint: JsonObject) -> None:
        """With no platform the turn was not detached, and has ended with its connection."""
        if platform := self._platform(agent, environment):
            await stopping.stop(platform, Checkpoint.model_validate(checkpoint))

    def elsewhere(self, agent: Agent, environment: Environment) -> Archive:
        settings = AgentaSettings.of(agent)
        place = settings.platform_url or settings.url
        place += f" (project {settings.project})" if settings.project else ""
        return Sessions(agent.id, self._platform(agent, environment), place)

    def shelf(self, agent: Agent, environment: Environment, checkpoint: JsonObject) -> Shelf:
        session = Checkpoint.model_validate(checkpoint).session
        return Mounts(agent.id, self._platform(agent, environment), session)

    def _platform(self, agent: Agent, environment: Environment) -> Platform | None:
        settings = AgentaSettings.of(agent)
        if (keys := settings.platform) is None:
            return None
        return Platform(Server(agent.id, keys, environment, scheme=self.scheme), settings.query)
