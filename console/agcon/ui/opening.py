"""What the console opens on."""

import asyncio
import contextlib
from dataclasses import dataclass

from agcon.model.agents import root_of
from agcon.model.base import AgentId
from agcon.model.errors import NotFoundError, suggest
from agcon.model.hosts import Remote
from agcon.protocol import commands as c
from agcon.ui import actions
from agcon.ui.screen import MainScreen
from agcon.ui.state.desk import Desk

OTHER_HOSTS_SECONDS = 2


@dataclass(frozen=True)
class Opening:
    agent: AgentId | None = None
    workspace: str | None = None
    demo: bool = False
    host: Remote | str | None = None
    """The only one to show, or `LOCAL`."""
    read_only: bool = False


async def open_on(opening: Opening, main: MainScreen) -> None:
    """What was asked for, or else what has waited longest, or else the latest."""
    fleet, desk, wanted = main.fleet, main.desk, opening.agent
    await desk.ready.wait()
    if not (opening.demo or wanted or desk.board.roots):
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(OTHER_HOSTS_SECONDS):
                for other in list(fleet.desks.values()):
                    await other.ready.wait()
    if fleet.desk.target is not None or main.app.screen is not main:
        return  # The operator was quicker.
    if opening.demo:
        await actions.beginning.start_demo(main.context)
    elif wanted is None and fleet.inbox:
        host, item = fleet.inbox[0]
        fleet.desks[host].open(item.conversation, item)
    elif wanted is None and fleet.roots:
        latest = max(fleet.roots, key=lambda root: root.updated_at)
        fleet.desks[latest.host].open(latest.id)
    elif agent := await _first_agent(desk, wanted):
        desk.begin(agent)
    elif not desk.read_only:
        await main.action_act("new")
    if main.app.screen is main and fleet.desk.target is not None:
        main.arrive()


async def _first_agent(desk: Desk, wanted: AgentId | None) -> AgentId | None:
    """An agent that was merely found is offered, and never chosen for the operator."""
    is_member = wanted is not None and root_of(wanted) != wanted
    query = c.ListAgents() if is_member else c.ListAgents(patience_s=0)
    agents = (await desk.link.call(query)).agents
    if wanted is None:
        return next((a.id for a in agents if a.default and a.source == "settings"), None)
    if wanted not in (known := [agent.id for agent in agents]):
        raise NotFoundError(f"There is no agent '{wanted}'. {suggest(wanted, known)}")
    return wanted
