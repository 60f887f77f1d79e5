"""The agents that a caller can use, each checked before any work is given to it."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from agcon.config.last_good import LastGood
from agcon.config.settings import Settings
from agcon.home import Home
from agcon.host.agents.prices import Prices
from agcon.host.recording.journal import Live
from agcon.model.agents import Agent, AgentInfo, Capabilities, Member, root_of
from agcon.model.base import AgentId, Environment
from agcon.model.errors import NotFoundError, SettingsError, suggest
from agcon.model.usage import Caps, Tokens
from agcon.runtimes.interface import Runtime, Target
from agcon.runtimes.registry import Registry
from agcon.runtimes.secrets import keyring
from agcon.runtimes.tools.resolver import Resolver


@dataclass(frozen=True)
class Binding:
    """An agent as it is defined at one moment. A run keeps its binding whatever is edited."""

    agent: Agent
    runtime: Runtime
    settings: Settings
    environment: Environment
    fingerprint: str
    """Of the definition in the settings, whichever model the operator has switched to."""

    @property
    def can(self) -> Capabilities:
        return self.runtime.capabilities_of(self.agent)

    @property
    def prices(self) -> Prices:
        return Prices(self.settings.prices)

    @property
    def targets(self) -> tuple[Target, ...]:
        agents = self.settings.agents
        return tuple(Target(id=target, name=agents[target].name) for target in self.agent.handoffs)

    @property
    def handoffs(self) -> tuple[AgentId, ...]:
        """Those within its own graph, and then those from the settings."""
        graph = self.runtime.members(self.agent) or ()
        within = next((one.handoffs for one in graph if one.id == self.agent.id), ())
        return (*within, *self.agent.handoffs)

    def as_member(self, member: Member) -> "Binding":
        """It keeps the settings and their fingerprint. Changes in code are the runtime's to see."""
        if member.id == self.agent.id:
            return self
        identity = {"id": member.id, "name": member.name}
        return replace(self, agent=self.agent.model_copy(update=identity))

    def with_members(self) -> list["Binding"]:
        return [self.as_member(one) for one in self.runtime.members(self.agent) or ()] or [self]

    def require_ready(self, caps: Caps) -> None:
        """Raise `SettingsError` unless it could take a conversation with these caps."""
        if self.can.only_tasks:
            name = self.agent.id
            raise SettingsError(f"Agent {name} only has tasks. See `agcon tasks --agent {name}`.")
        self.require_usable(caps)

    def require_usable(self, caps: Caps) -> None:
        """Raise `SettingsError` if the agent cannot run, or cannot be held to a money cap."""
        self.runtime.check(self.agent, self.environment)
        keyring.require(self.agent, self.settings.secrets, self.environment)
        model = self.runtime.model(self.agent)
        daily = self.settings.host.daily_budget.usd is not None and "usd" in self.can.caps
        capped = daily or caps.usd is not None
        if capped and model and self.prices.quote(model, Tokens()) is None:
            raise SettingsError(
                f"{'A' if caps.usd is not None else 'The daily'} money cap needs a price for "
                f"{model}. Add "
                f'[prices."{model.partition(":")[2] or model}"] with input and output, '
                f"in USD for a million tokens, to {self.settings.path}."
            )

    def info(self) -> AgentInfo:
        problem = None
        try:
            self.require_usable(self.agent.budget)
        except SettingsError as error:
            problem = str(error)
        return AgentInfo(
            id=self.agent.id,
            name=self.agent.name,
            runtime=self.agent.runtime,
            model=self.runtime.model(self.agent),
            source=self.settings.source(root_of(self.agent.id)),
            default=self.agent.id == self.settings.default_agent,
            handoffs=self.handoffs,
            ready=problem is None,
            problem=problem,
            confinement=self.runtime.confinement(self.agent),
            capabilities=self.can,
        )


class Roster:
    def __init__(self, home: Home) -> None:
        self.runtimes = Registry()
        self.keyring = keyring.Keyring()
        self.resolver = Resolver()
        self.file = LastGood(home.settings, self.runtimes)

    def bind(
        self, agent: AgentId | None, environment: Environment, model: str | None = None
    ) -> Binding:
        settings = self.file.read(environment)
        defined = settings.agent(agent and root_of(agent))
        in_use = self.file.with_model(defined, model) if model else defined
        runtime = self.runtimes.get(defined.runtime)
        binding = Binding(in_use, runtime, settings, environment, defined.fingerprint)
        return _member(binding, agent) if agent and agent != defined.id else binding

    def everyone(self, environment: Environment) -> list[Binding]:
        settings = self.file.read(environment)
        defined = (
            Binding(one, self.runtimes.get(one.runtime), settings, environment, one.fingerprint)
            for one in settings.agents.values()
        )
        return [member for one in defined for member in one.with_members()]

    def key_variables(self, environment: Environment) -> frozenset[str]:
        agents = self.everyone(environment)
        return frozenset(name for one in agents for name in one.runtime.key_variables(one.agent))

    async def access(self, binding: Binding) -> Environment:
        """The caller's environment, with the secrets by which the agent's server is reached."""
        own = {"secrets": tuple(binding.runtime.credentials(binding.agent))}
        agent, environment = binding.agent.model_copy(update=own), binding.environment
        return environment | await self.keyring.fetch(agent, binding.settings.secrets, environment)

    def of(self, live: Live, agent: AgentId | None = None, model: str | None = None) -> Binding:
        """The conversation's agent, or another one as it would be in this conversation."""
        agent = agent or live.state.agent
        return self.bind(agent, environment_of(live), model or live.state.models.get(agent))

    def ready(self, live: Live, agent: AgentId | None = None, model: str | None = None) -> Binding:
        """Like `of`, but raise `SettingsError` unless work could start on it here and now."""
        binding = self.of(live, agent, model)
        if root_of(binding.agent.id) != root_of(live.state.agent):
            binding.settings.require_as_written(binding.agent.id)
        caps = binding.agent.budget
        for member in live.lineage():
            caps = caps.tightened_by(member.state.caps)
        binding.require_ready(caps)
        if binding.can.private_workspace and live.state.workspace.kind != "private":
            raise SettingsError(
                f"Agent {binding.agent.id} works only in a private workspace, and this "
                "conversation has none. Start a new conversation with it."
            )
        if (path := live.state.workspace.path) and not Path(path).is_dir():
            raise SettingsError(f"The workspace {path} is gone. Create it again to go on.")
        return binding


def _member(root: Binding, agent: AgentId) -> Binding:
    graph = root.runtime.members(root.agent)
    if graph is None:  # The run loads the graph, and finds out.
        return root.as_member(Member(id=agent, name=agent.partition("/")[2]))
    if member := next((one for one in graph if one.id == agent), None):
        return root.as_member(member)
    known = [one.id for one in graph] or [root.agent.id]
    raise NotFoundError(f"There is no agent '{agent}'. {suggest(agent, known)}")


def environment_of(live: Live) -> Environment:
    """The caller's; else that of the last caller, if this host has met one; else the host's."""
    if live.caller:
        return live.caller.environment
    remembered = live.household.environment
    return dict(os.environ) if remembered is None else remembered
