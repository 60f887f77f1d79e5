"""Beginning a conversation, on any host."""

from agcon.model.agents import AgentInfo
from agcon.model.demo import DEMO_PROMPT, demo_agent
from agcon.model.errors import ForbiddenError
from agcon.protocol import commands as c
from agcon.protocol.results import Agents
from agcon.ui.actions import settings
from agcon.ui.actions.context import Context, Situation
from agcon.ui.dialogs.picker import Choice, Picker
from agcon.ui.paint.agents import agent_facts, agent_line
from agcon.ui.paint.pieces import BLANK, Piece, line, plain
from agcon.ui.state.desk import Desk


async def pick_agent(situation: Situation, host: Desk | None = None) -> bool:
    """Begin with an agent of the operator's choice. False if they make none."""
    first, fleet = host or situation.desk, situation.fleet
    others = [] if host else [one for one in fleet.desks.values() if one is not first]
    rosters = {d: d.agents.value for d in others if d.agents.value and _takes_work(d)}
    if _takes_work(first) or not rosters:
        first.require_operating()
        await first.link.wake()
        rosters = {first: await first.link.call(c.ListAgents())} | rosters
    choices: list[Choice[tuple[Desk, AgentInfo | None]]] = [
        Choice(
            (desk, one),
            agent_line(one, desk.host * (len(fleet.desks) > 1)),
            _about(one, found, desk),
        )
        for desk, found in rosters.items()
        for one in found.agents
        if not one.capabilities.only_tasks
        and (one.source != "demo" or (desk is first and one.id == demo_agent(found.agents)))
    ]
    if not choices:
        raise ForbiddenError("No host that you may operate has an agent.")
    if first in rosters and all(one.source != "settings" for one in rosters[first].agents):
        about = plain("Fill in a form for an agent of your own, and test it.")
        choices.append(Choice((first, None), line(("+ Add an agent…", "accent")), about))
    offered = (one.value[1] for one in choices)
    start = next((number for number, one in enumerate(offered) if one and one.default), 0)
    picked = await situation.ask(Picker("New conversation", choices, [("enter", "begin")], start))
    if picked is None:
        return False
    desk, agent = picked[1]
    if agent is None:
        if added := await settings.add_agent(situation.on(desk)):
            desk.begin(added)
            return True
        return await pick_agent(situation, host)
    if agent.source == "demo":
        await start_demo(situation.on(desk))
    else:
        desk.begin(agent.id)
    return True


async def start_demo(context: Context) -> bool:
    await context.desk.link.wake()
    agent = demo_agent((await context.desk.link.call(c.ListAgents(patience_s=0))).agents)
    context.desk.open((await context.desk.change(c.Start(text=DEMO_PROMPT, agent=agent))).id)
    return True


def _takes_work(desk: Desk) -> bool:
    return desk.link.is_live and not desk.read_only


def _about(agent: AgentInfo, roster: Agents, desk: Desk) -> list[Piece]:
    settings_file, machine = roster.settings_file, desk.host if desk.link.remote else "this machine"
    key = desk.keymap.shown("settings")
    origin = {
        "settings": f"Defined in {settings_file}.",
        "found": f"Found on {machine}. {key} saves it in {settings_file}, or adds others.",
        "demo": "A guided incident that needs no key and no network. To work with a real model, "
        f"set a provider's key in the environment, or add an agent to {settings_file}.",
    }
    return [*agent_facts(agent), BLANK, *plain(origin[agent.source], "muted")]
