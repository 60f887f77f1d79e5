"""Resolving the tools of an agent as it is bound, for a run or for a look at them."""

from contextlib import AbstractAsyncContextManager
from pathlib import Path

from agcon.home import Home
from agcon.host.agents import secrecy
from agcon.host.agents.roster import Binding, Roster
from agcon.model.base import ConversationId
from agcon.model.errors import SettingsError
from agcon.runtimes.endpoints import PROVIDERS
from agcon.runtimes.tools.reach import Reach
from agcon.runtimes.tools.scope import Scope
from agcon.runtimes.tools.toolbox import Toolbox


async def secrets_of(roster: Roster, binding: Binding, workspace: str | None) -> dict[str, str]:
    defined, reach = binding.settings.secrets, _reach(binding, workspace)
    return await roster.keyring.fetch(binding.agent, defined, binding.environment, reach)


def toolbox(
    home: Home,
    roster: Roster,
    binding: Binding,
    conversation: ConversationId,
    workspace: str | None,
    secrets: dict[str, str],
    *,
    keep: bool = True,
) -> AbstractAsyncContextManager[Toolbox]:
    agent, runtime = binding.agent, binding.runtime
    if workspace is None and (agent.tools or agent.skills):
        raise SettingsError(f"The tools of agent {agent.id} need a workspace on the host.")
    withheld = {name for provider in PROVIDERS.values() for name in provider.key_variables}
    withheld |= roster.key_variables(binding.environment)
    withheld |= {source.env for source in binding.settings.secrets.values() if source.env}
    caller = secrecy.environment_for(roster, binding)
    scope = Scope(
        conversation=conversation,
        agent=agent.id,
        workspace=Path(workspace or "/dev/null"),  # With no tools, there is nothing to find in it.
        settings_dir=binding.settings.path.resolve().parent,
        caller={name: value for name, value in caller.items() if name not in withheld},
        secrets=secrets,
        private=tuple(map(Path, secrecy.private_paths(home, binding))),
        reach=_reach(binding, workspace),
    )
    return roster.resolver.resolved(agent, runtime, binding.settings.declared, scope, keep=keep)


def _reach(binding: Binding, workspace: str | None) -> Reach:
    agent, runtime = binding.agent, binding.runtime
    if workspace is None or runtime.confinement(agent) == "no sandbox":
        return Reach()
    further = runtime.writable(agent, binding.environment)
    return Reach((Path(workspace), *(Path(workspace, path) for path in further)))
