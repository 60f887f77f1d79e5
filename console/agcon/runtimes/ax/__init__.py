"""Google's Agent Executor (AX), over gRPC: conversations on AX 0.2, and tasks on AX 0.3."""

from collections.abc import Sequence

from agcon.model.agents import Agent, Capabilities
from agcon.model.base import Environment
from agcon.model.tasks import Task, TaskAction
from agcon.runtimes.ax.dialler import Dialler
from agcon.runtimes.ax.settings import AxSettings
from agcon.runtimes.elsewhere import Archive
from agcon.runtimes.interface import Outcome, Turn
from agcon.runtimes.tasks import TaskServer
from agcon.runtimes.transport.http import ServerRuntime

_OF_TASKS = Capabilities(workspace="unavailable", has_tasks=True, only_tasks=True)


class AxRuntime(ServerRuntime, TaskServer):
    settings = AxSettings
    capabilities = Capabilities(
        asks="some",
        workspace="unavailable",
        lists_elsewhere=True,
        has_tasks=True,
        reruns=True,
        resume_warning="AX runs the unfinished turn again, and its harness may repeat tool calls.",
    )

    def __init__(self) -> None:
        self._dialler = Dialler()

    async def run(self, turn: Turn) -> Outcome:
        from agcon.runtimes.ax.run import Run

        return await Run(turn, self._dialler).to_its_end()

    def capabilities_of(self, agent: Agent) -> Capabilities:
        if (settings := AxSettings.of(agent)).generation == "tasks":
            return _OF_TASKS
        own = {"has_tasks": False, "lists_elsewhere": settings.event_log is not None}
        return self.capabilities.model_copy(update=own)

    def check(self, agent: Agent, environment: Environment) -> None:
        self._dialler.require_libraries(agent)
        super().check(agent, environment)

    def confinement(self, agent: Agent) -> str:
        return "sandbox: as AX is set"

    def elsewhere(self, agent: Agent, environment: Environment) -> Archive:
        from agcon.runtimes.ax.archive import AxArchive
        from agcon.runtimes.ax.log import EventLog

        settings = AxSettings.of(agent)
        path = settings.log_path(environment)
        assert path
        return AxArchive(settings.url, EventLog(path))

    async def warm(self, agent: Agent, environment: Environment) -> None:
        await self._dialler.load()

    async def tasks(self, agent: Agent, environment: Environment, most: int) -> Sequence[Task]:
        from agcon.runtimes.ax.tasks import Atespace

        async with self._dialler.connect(agent, environment) as connection:
            return await Atespace(connection).tasks(most)

    async def task(self, agent: Agent, environment: Environment, name: str) -> Task:
        from agcon.runtimes.ax.tasks import Atespace

        async with self._dialler.connect(agent, environment) as connection:
            return await Atespace(connection).task(name)

    async def steer(
        self, agent: Agent, environment: Environment, name: str, action: TaskAction
    ) -> Task:
        from agcon.runtimes.ax.tasks import Atespace

        async with self._dialler.connect(agent, environment) as connection:
            return await Atespace(connection).steer(name, action)
