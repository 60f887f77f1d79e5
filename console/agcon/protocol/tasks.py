"""Listing, showing, suspending and resuming the tasks of an agent's server."""

from typing import Literal

from pydantic import Field

from agcon.model.base import AgentId, Frozen
from agcon.model.tasks import AgentTask, TaskAction
from agcon.protocol.base import Returns


class Tasks(Frozen):
    tasks: tuple[AgentTask, ...]
    """By agent, and then in the server's order."""
    agents: tuple[AgentId, ...]
    """Those that were asked."""
    problems: dict[AgentId, str]
    """Why an agent's tasks are missing, in whole or in part."""

    def why_none(self) -> str:
        answered = [agent for agent in self.agents if agent not in self.problems]
        return (
            f"There are no tasks on {', '.join(answered)}." if answered else "No server answered."
        )


class ListTasks(Frozen, Returns[Tasks]):
    type: Literal["list_tasks"] = "list_tasks"
    agent: AgentId | None = None
    """By default, every one whose server has tasks."""


class AboutTask(Frozen):
    name: str = Field(min_length=1)
    agent: AgentId | None = None
    """Needed if several servers have a task of this name."""


class ShowTask(AboutTask, Returns[AgentTask]):
    type: Literal["show_task"] = "show_task"


class SteerTask(AboutTask, Returns[AgentTask]):
    """The host keeps no record of it, so a client never sends it twice."""

    type: Literal["steer_task"] = "steer_task"
    action: TaskAction


TaskCommand = ListTasks | ShowTask | SteerTask
