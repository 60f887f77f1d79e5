"""The settings in force: the file, checked against each runtime, and the agents on offer."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from agcon.config import tools
from agcon.config.discovery import DEMO_PRICES, demo_agents, found_agents
from agcon.config.schema import AgentKeys, FileKeys, HostKeys, Price
from agcon.home import read_settings
from agcon.model.agents import Agent, Capabilities, root_of
from agcon.model.base import AgentId, Environment, JsonObject
from agcon.model.errors import NotFoundError, SettingsError, nearest, suggest
from agcon.model.hosts import RemoteKeys
from agcon.model.secrets import SecretSource
from agcon.model.tables import Key, checked, parse_toml, problem
from agcon.runtimes.registry import Registry
from agcon.runtimes.tools.declared import Declarations

_AGENT_ID = re.compile(r"\w[\w.-]*")


@dataclass(frozen=True)
class Settings:
    path: Path
    agents: Mapping[AgentId, Agent]
    default_agent: AgentId | None
    """None when the operator has to choose."""
    prices: Mapping[str, Price]
    host: HostKeys
    from_file: frozenset[AgentId]
    of_demo: frozenset[AgentId]
    secrets: Mapping[str, SecretSource]
    declared: Declarations
    token_files: tuple[str, ...] = ()
    """Those that let their reader operate this host or another."""
    fault: str | None = None
    """What is wrong with the file, if these are the last good settings."""
    unedited: frozenset[AgentId] = frozenset()
    """The agents that the broken edit cannot have been meant for."""

    def agent(self, wanted: AgentId | None) -> Agent:
        chosen = wanted or self.default_agent
        if self.fault and chosen not in self.agents:
            raise SettingsError(self.fault)
        if chosen is None:
            raise SettingsError(
                f"Choose an agent with --agent ({', '.join(self.agents)}), "
                f"or set default_agent in {self.path}."
            )
        if chosen not in self.agents:
            raise NotFoundError(
                f"There is no agent '{chosen}' in {self.path}. {suggest(chosen, self.agents)}"
            )
        return self.agents[chosen]

    def require_as_written(self, agent: AgentId) -> None:
        """The edit may have tightened its rules, so no new conversation gets the old ones."""
        if self.fault and root_of(agent) not in self.unedited:
            raise SettingsError(
                f"{self.fault} That edit may concern the agent {agent}, so it takes on no "
                "conversation. Those that it has go on with the last good settings."
            )

    def source(self, agent: AgentId) -> Literal["settings", "found", "demo"]:
        if agent in self.from_file:
            return "settings"
        return "demo" if agent in self.of_demo else "found"


class Parsed(NamedTuple):
    text: str
    keys: FileKeys
    agents: dict[AgentId, Agent]


class SettingsFile:
    """Reads the file afresh for each use, so an edit applies to the next run."""

    def __init__(self, path: Path, runtimes: Registry) -> None:
        self.path, self._runtimes = path, runtimes
        self._parsed: Parsed | None = None

    def read(self, environment: Environment) -> Settings:
        try:
            _, keys, defined = parsed = self._current()
            own, demo = self._on_offer(parsed, environment)
        except SettingsError as error:
            raise SettingsError(f"{self.path}: {error}") from None
        default = keys.default_agent or (next(iter(own)) if len(own) == 1 else None)
        prices = DEMO_PRICES | keys.prices
        tables: list[HostKeys | RemoteKeys] = [keys.host, *keys.hosts.values()]
        return Settings(
            self.path,
            own | demo,
            default,
            prices,
            keys.host,
            frozenset(defined),
            frozenset(demo),
            keys.secrets,
            keys,
            tuple(one.token_file for one in tables if one.token_file),
        )

    def keys(self) -> FileKeys:
        """The file's own tables, for what depends on no caller."""
        try:
            return self._current().keys
        except SettingsError as error:
            raise SettingsError(f"{self.path}: {error}") from None

    def check(self, text: str, environment: Environment) -> None:
        """Raise `SettingsError` unless the file could hold this text."""
        self._on_offer(self._parse(text), environment)

    def with_model(self, agent: Agent, model: str) -> Agent:
        """The agent with another model, checked as if the file had named it."""
        settings = agent.settings | {"model": model}
        checked(self._runtimes.get(agent.runtime).settings, settings)
        return agent.model_copy(update={"settings": settings})

    def _current(self) -> Parsed:
        return self._parse(read_settings(self.path))

    def _on_offer(
        self, parsed: Parsed, environment: Environment
    ) -> tuple[dict[AgentId, Agent], dict[AgentId, Agent]]:
        """The operator's agents, and the demo's."""
        own = parsed.agents or self._agents(found_agents(environment))
        demo = self._agents(demo_agents(taken=own))
        _require_known_ids(parsed.keys, own | demo)
        return own, demo

    def _parse(self, text: str) -> Parsed:
        if self._parsed is None or self._parsed.text != text:
            keys = checked(FileKeys, parse_toml(text))
            tools.require_valid_names(keys)
            agents = {
                agent.id: tools.equipped(agent, self._runtimes.get(agent.runtime), keys)
                for agent in self._agents(keys.agents).values()
            }
            _require_known_secret(["notify", "webhook_secret"], keys.notify.webhook_secret, keys)
            parsed = Parsed(text, keys, agents)
            if agents:  # Otherwise the ids depend on what is found for each caller.
                self._on_offer(parsed, {})
            self._parsed = parsed
        return self._parsed

    def _agents(self, tables: Mapping[AgentId, JsonObject]) -> dict[AgentId, Agent]:
        return {agent: self._agent(agent, table) for agent, table in tables.items()}

    def _agent(self, agent: AgentId, table: JsonObject) -> Agent:
        key = ("agents", agent)
        if not _AGENT_ID.fullmatch(agent):
            raise problem(key, "an id holds letters, digits, '_', '-' and '.'. Use `name` too.")
        shared = {name: table[name] for name in AgentKeys.model_fields if name in table}
        if "runtime" not in table:  # Then what stands in its place is the news.
            shared |= {name: table[name] for name in table if _hides_runtime(name, table[name])}
        keys = checked(AgentKeys, shared, key)
        try:
            runtime = self._runtimes.get(keys.runtime)
        except SettingsError as error:
            raise problem((*key, "runtime"), str(error)) from None
        rest = {name: value for name, value in table.items() if name not in shared}
        settings = checked(runtime.settings, rest, key, also=AgentKeys.model_fields)
        defined = Agent(
            **keys.model_dump(exclude={"name", "handoff_approval", "tools"}),
            tools=tools.references(key, keys.tools),
            id=agent,
            name=keys.name or agent,
            handoff_approval=keys.handoff_approval or keys.approval,
            settings=settings.model_dump(mode="json", exclude_defaults=True),
        )
        _require_support(key, keys, runtime.capabilities_of(defined), runtime.capabilities)
        if named := set(runtime.secrets(defined)):
            defined = defined.model_copy(
                update={"secrets": tuple(sorted({*defined.secrets, *named}))}
            )
        return defined


def _hides_runtime(name: str, value: object) -> bool:
    """A misspelling of the key, or the rest of an id whose dot has no quotes around it."""
    return bool(nearest(name, ["runtime"])) or (isinstance(value, dict) and "runtime" in value)


def _require_known_ids(keys: FileKeys, agents: Mapping[AgentId, Agent]) -> None:
    if (default := keys.default_agent) and default not in agents:
        raise problem(
            ["default_agent"], f"there is no agent '{default}'. {suggest(default, agents)}"
        )
    for agent in agents.values():
        for name in agent.secrets:
            _require_known_secret(["agents", agent.id], name, keys)
        others = agents.keys() - {agent.id}
        for target in set(agent.handoffs) - others:
            message = f"there is no other agent '{target}'. {suggest(target, others)}"
            raise problem(["agents", agent.id, "handoffs"], message)


def _require_known_secret(key: Key, name: str | None, keys: FileKeys) -> None:
    if name and name not in keys.secrets:
        raise problem(key, f"there is no [secrets.{name}]. {suggest(name, keys.secrets)}")


def _require_support(
    key: tuple[str, ...], keys: AgentKeys, can: Capabilities, at_best: Capabilities
) -> None:
    """A setting that the runtime cannot honour is an error, never ignored."""
    runtime = f"the {keys.runtime} runtime{'' if can == at_best else ', with these settings,'}"
    for cap in keys.budget.limits().keys() - can.caps:
        usable = f"It can take: {', '.join(sorted(can.caps))}."
        raise problem((*key, "budget", cap), f"{runtime} does not report this. {usable}")
    if keys.rules.all and can.asks == "never":
        raise problem((*key, "rules"), f"{runtime} never asks about a call, so none would apply.")
    for rule in keys.rules.restricting:
        for tool in filter(rule.is_about, sorted(can.never_asks_for)):
            unasked = f"{runtime} runs {tool} without asking"
            raise problem((*key, "rules"), f"{unasked}, so the rule for {rule} could not hold.")
    if keys.max_tool_rounds and not can.gates_model_calls:
        raise problem((*key, "max_tool_rounds"), f"{runtime} cannot pause between tool rounds.")
    if keys.handoff_approval and not can.proposes_handoffs:
        raise problem((*key, "handoff_approval"), f"agents on {runtime} never propose a handoff.")
    if can.hides_calls and keys.approval == "ask" and "approval" in keys.model_fields_set:
        raise problem((*key, "approval"), f"{runtime} runs its tools unseen, so nothing would ask.")
