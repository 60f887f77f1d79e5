"""An app's tree of agents, as members of the agent in the settings."""

from agcon.model.agents import Member
from agcon.model.base import AgentId
from agcon.model.errors import SettingsError, suggest
from agcon.model.text import one_line
from agcon.runtimes.adk import wire
from agcon.runtimes.adk.api import Api
from agcon.runtimes.transport.http import RefusalError


async def fetch(api: Api, agent: AgentId) -> wire.Tree | None:
    """None if the server has the app and does not describe it, as an older one may not."""
    try:
        return await api.tree()
    except RefusalError as error:
        if error.status not in (400, 404, 500):
            raise
    if api.app not in (apps := await api.apps()):
        choices = suggest(api.app, map(one_line, apps))
        raise SettingsError(
            f"Agent {agent}: {api.server.address} has no app '{api.app}'. {choices}"
        )
    return None


def member_id(tree: wire.Tree, root: AgentId, name: str) -> AgentId | None:
    """None for an author that cannot be handed to, such as a loop or an agent used as a tool."""
    if name == tree.root_agent_name:
        return root
    return AgentId(f"{root}/{name}") if name in tree.agents and name.isidentifier() else None


def members(tree: wire.Tree, root: AgentId) -> list[Member]:
    """Each one's targets are its sub-agents, and then its parent."""
    top = tree.root_agent_name
    below = {name: agent.sub_agents for name, agent in tree.agents.items()}
    parents = {child: name for name, children in below.items() for child in children}
    below.setdefault(top, tuple(name for name in tree.agents if name not in parents))
    found = []
    for name in sorted(below, key=lambda name: name != top):
        near = [*below[name], *([] if name == top else [parents.get(name, top)])]
        targets = tuple(filter(None, (member_id(tree, root, one) for one in near)))
        if own := member_id(tree, root, name):
            found.append(Member(id=own, name=one_line(name), handoffs=targets))
    return found
