"""Looking at agents whose graph, or whose readiness, only their own code can tell."""

import asyncio
import contextlib

from agcon.host.agents.roster import Binding, Roster, environment_of
from agcon.host.recording.journal import Live
from agcon.model.agents import AgentInfo, root_of
from agcon.model.base import AgentId, Environment
from agcon.model.errors import AgconError, SettingsError
from agcon.model.inbox import Decision
from agcon.protocol import commands as c

PATIENCE_SECONDS = 20
"""After this a command goes ahead, and its run finds out what is wrong."""


async def before(command: c.Change, roster: Roster, live: Live) -> None:
    """Raise `SettingsError` if the agent that a command names cannot be loaded."""
    match command:
        case c.Start(agent=named) | c.Handoff(agent=named):
            await require(roster, named, environment_of(live))
        case c.Answer(decision=Decision(agent=str(named))):
            await require(roster, named, environment_of(live))
        case c.Send() | c.Resume() if live.state.agent != root_of(live.state.agent):
            await refresh(roster, live)


async def require(roster: Roster, agent: AgentId | None, environment: Environment) -> None:
    binding = roster.bind(agent and root_of(agent), environment)
    if problem := await _problem(roster, binding, PATIENCE_SECONDS):
        binding.settings.require_as_written(binding.agent.id)  # The edit may have been its cure.
        raise SettingsError(problem)


async def refresh(roster: Roster, live: Live) -> None:
    with contextlib.suppress(AgconError):
        await require(roster, live.state.agent, environment_of(live))


async def listing(roster: Roster, environment: Environment, patience: float) -> list[AgentInfo]:
    roots = [one for one in roster.everyone(environment) if one.agent.id in one.settings.agents]
    problems = await asyncio.gather(*(_problem(roster, root, patience) for root in roots))
    return [
        one.info().model_copy(update={"ready": False, "problem": problem} if problem else {})
        for root, problem in zip(roots, problems, strict=True)
        for one in root.with_members()
    ]


async def _problem(roster: Roster, binding: Binding, patience: float) -> str | None:
    try:
        async with asyncio.timeout(patience):
            await binding.runtime.survey(binding.agent, await roster.access(binding))
    except TimeoutError:
        return None
    except SettingsError as error:
        return str(error)
    return None
