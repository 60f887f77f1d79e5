"""The sandbox that a `builtin` agent's settings ask for."""

from pathlib import Path

from agcon.model.agents import Agent
from agcon.model.base import Environment
from agcon.model.errors import SettingsError
from agcon.model.world import World
from agcon.runtimes.builtin.settings import WORKSPACE
from agcon.runtimes.builtin.surroundings import expand_home
from agcon.runtimes.interface import Assignment
from agcon.runtimes.sandbox import bubblewrap
from agcon.runtimes.sandbox.bubblewrap import Sandbox
from agcon.runtimes.sandbox.layout import SYSTEM, Layout
from agcon.runtimes.sandbox.settings import SandboxSettings


def sandbox_of(task: Assignment, world: World) -> Sandbox | None:
    """As the disk is now. Raises `SettingsError` if it cannot be had."""
    settings = SandboxSettings.of(task.agent)
    if not settings.sandbox:
        return None
    output = Path(task.output_dir)
    output.mkdir(mode=0o700, parents=True, exist_ok=True)
    places = [Path(place.directory) for place in world.environments.values()]
    readable = [output, *(expand_home(path, task.environment) for path in settings.readable_roots)]
    writable = [expand_home(path, task.environment) for path in settings.writable_roots]
    if settings.network:  # It is often a link out of /etc.
        readable.append(Path("/etc/resolv.conf"))
    (writable if settings.sandbox == "workspace" else readable).extend(places)
    layout = Layout(readable, writable, map(Path, task.private_paths))
    return Sandbox(task.agent.id, settings, layout, task.environment)


def shell_secrets(task: Assignment) -> Environment:
    names = task.agent.settings.get("shell_secrets")
    return task.granted(map(str, names)) if isinstance(names, list) else {}


async def require(task: Assignment, world: World) -> None:
    """Raise `SettingsError` unless a command would run in the sandbox, if one is asked for."""
    if sandbox := sandbox_of(task, world):
        place = world.environments[WORKSPACE]
        await sandbox.try_out(place.shell, place.directory)


def check(agent: Agent, environment: Environment) -> None:
    settings = SandboxSettings.of(agent)
    if settings.sandbox:
        bubblewrap.find(agent.id, environment)
    for root in (*settings.readable_roots, *settings.writable_roots):
        if not expand_home(root, environment).exists():
            raise SettingsError(f"The sandbox of agent {agent.id} needs {root}, which is missing.")


async def survey(agent: Agent, environment: Environment) -> None:
    """With no workspace at hand, only the system's bubblewrap is known not to be the agent's."""
    settings = SandboxSettings.of(agent)
    if settings.sandbox:
        program = Path(bubblewrap.find(agent.id, environment))
        if any(map(program.is_relative_to, SYSTEM)):
            await Sandbox(agent.id, settings, Layout((), (), ()), environment).try_out()
