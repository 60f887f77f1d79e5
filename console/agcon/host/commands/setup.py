"""Changing the agents in the settings for a client, and checking what the settings name."""

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from agcon.config.discovery import found_agents
from agcon.config.glossary import GLOSSARY, RUNTIMES
from agcon.config.schema import AgentKeys
from agcon.home import Home
from agcon.host.agents import checkups, secrecy
from agcon.host.agents.roster import Roster
from agcon.host.notifying.notifier import Notifier
from agcon.host.recording.feed import Feed
from agcon.model.base import AgentId, Environment, Frozen
from agcon.model.errors import ForbiddenError, SettingsError
from agcon.model.secrets import masked
from agcon.model.tables import problem
from agcon.protocol import setup as s
from agcon.protocol.editing import Draft, drafting
from agcon.protocol.forms import entries_of, filled, values_of
from agcon.runtimes.secrets import known

_USUAL_KEYS = ("model", "base_url", "api_key_env", "instructions", "name", "approval", "budget")


class Setup:
    def __init__(self, home: Home, roster: Roster, notifier: Notifier, feed: Feed) -> None:
        self._home, self._roster, self._notifier, self._feed = home, roster, notifier, feed
        self._editing = asyncio.Lock()

    async def answer(
        self, command: s.SetupCommand, environment: Environment, *, by_token: bool
    ) -> Frozen:
        secrecy.notice(self._roster, environment)
        if isinstance(command, s.Editing):
            if by_token and not self._roster.file.keys().host.tokens_edit_agents:
                raise ForbiddenError(
                    "This host lets no token see or change its agents' settings. Do it on that "
                    "machine or over ssh, or set tokens_edit_agents = true in its [host]."
                )
            return await self._edit(command, environment)
        match command:
            case s.CheckAgent(agent=agent):
                checks = await checkups.of_agent(self._home, self._roster, agent, environment)
            case s.CheckStore():
                checks = await checkups.of_store(self._home)
            case s.CheckHooks():
                checks = self._notifier.check(environment)
            case s.TryHooks():
                checks = await self._notifier.test(environment)
        return masked(s.Findings(checks=tuple(checks)), known.mask())

    async def _edit(self, command: s.Editing, environment: Environment) -> Frozen:
        if isinstance(command, s.ReadAgentForm):
            return s.AgentForm(entries=tuple(self._entries(command.runtime)))
        async with self._editing:
            with drafting(self._home.settings) as draft:
                match command:
                    case s.ReadSetup():
                        return self._setup(draft, environment)
                    case s.SaveAgent():
                        notes = await self._save(draft, command, environment)
                    case s.RemoveAgent():
                        notes = await asyncio.to_thread(_remove, draft, command)
                self._roster.file.check(draft.text, environment)
                await asyncio.to_thread(draft.write)
        self._feed.tick()
        return s.Saved(file=str(draft.path), notes=tuple(notes))

    def _setup(self, draft: Draft, environment: Environment) -> s.Setup:
        tables = draft.tables("agents")
        found = (
            filled(name, table).model_copy(update={"revision": None})
            for name, table in found_agents(environment).items()
            if name not in tables
        )
        agents = [*(filled(name, table) for name, table in tables.items()), *found]
        return s.Setup(
            file=str(draft.path),
            agents=tuple(masked(one, known.mask()) for one in agents),
            runtimes=tuple(_offers(self._roster.runtimes.names)),
        )

    def _entries(self, runtime: str) -> list[s.Entry]:
        """What is required, then what is usual, then the rest."""
        own = entries_of(self._roster.runtimes.get(runtime).settings, GLOSSARY)
        rank = {key: place for place, key in enumerate(_USUAL_KEYS)}
        return sorted(
            [*own, *entries_of(AgentKeys, GLOSSARY)],
            key=lambda one: (not one.required, rank.get(one.key, len(rank))),
        )

    async def _save(
        self, draft: Draft, command: s.SaveAgent, environment: Environment
    ) -> list[str]:
        agent, key = command.agent, ("agents", command.agent)
        draft.require("agents", agent, exists=not command.new, seen=command.revision)
        found = found_agents(environment)
        is_found = command.new and "runtime" not in command.values
        start: Mapping[str, Any] = found.get(agent, {}) if is_found else {}
        runtime = {**start, **draft.tables("agents").get(agent, {}), **command.values}.get(
            "runtime"
        )
        if not runtime:
            choices = ", ".join(self._roster.runtimes.names)
            raise problem([*key, "runtime"], f"this key is required. Choose from: {choices}.")
        try:
            entries = self._entries(str(runtime))
        except SettingsError as error:
            raise problem([*key, "runtime"], str(error)) from None
        values = {**start, **values_of(command.values, entries, key, environment, known.mask())}
        return await asyncio.to_thread(_put, draft, command, values, found.keys() - {agent})


def _offers(installed: Sequence[str]) -> Iterator[s.RuntimeOffer]:
    for name in dict.fromkeys([*RUNTIMES, *installed]):
        if name in installed:
            yield s.RuntimeOffer(name=name, about=RUNTIMES.get(name, "From a plug-in"))


def _put(
    draft: Draft, command: s.SaveAgent, values: Mapping[str, Any], found: set[AgentId]
) -> list[str]:
    others, notes = [name for name in draft.tables("agents") if name != command.agent], []
    draft.put(("agents", command.agent), values)
    default = draft.data.get("default_agent")
    if command.default or (command.new and not others and default in tuple(found)):
        draft.put((), {"default_agent": command.agent})
        notes.append(f"{command.agent} is now the default.")
    elif command.new and len(others) == 1 and default is None:
        draft.put((), {"default_agent": others[0]})
        notes.append(f"{others[0]} stays the default.")
    if command.new and not others and found:
        notes.append(f"To go on using {', '.join(sorted(found))}, which agcon found, add each too.")
    return notes


def _remove(draft: Draft, command: s.RemoveAgent) -> list[str]:
    draft.require("agents", command.agent, exists=True, seen=command.revision)
    draft.remove("agents", command.agent)
    if draft.data.get("default_agent") != command.agent:
        return []
    draft.put((), {"default_agent": None})
    left = list(draft.tables("agents"))
    return [f"{left[0]} is now the default." if len(left) == 1 else "There is no default now."]
