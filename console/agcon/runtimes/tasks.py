"""The optional part of a runtime whose server runs tasks outside conversations."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from agcon.model.agents import Agent
from agcon.model.base import Environment
from agcon.model.tasks import Task, TaskAction


class TaskServer(ABC):
    """A runtime with `has_tasks` inherits it. Any method may raise an `AgconError` to be shown."""

    @abstractmethod
    async def tasks(self, agent: Agent, environment: Environment, most: int) -> Sequence[Task]:
        """Called every few seconds while the operator watches."""

    @abstractmethod
    async def task(self, agent: Agent, environment: Environment, name: str) -> Task:
        """Raises `NotFoundError` if there is none of that name."""

    @abstractmethod
    async def steer(
        self, agent: Agent, environment: Environment, name: str, action: TaskAction
    ) -> Task:
        """Ask once, and return the task as it stands then. The action is among its `actions`."""
