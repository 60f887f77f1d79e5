"""Listing, suspending and resuming the tasks of an agent's server."""

from typing import Literal

from agcon.model.base import AgentId, Frozen
from agcon.model.tasks import Task
from agcon.protocol.base import Returns


class Tasks(Frozen):
    tasks: tuple[Task, ...]


class ListTasks(Frozen, Returns[Tasks]):
    type: Literal["list_tasks"] = "list_tasks"
    agent: AgentId | None = None
    name: str | None = None


class SteerTask(Frozen, Returns[Task]):
    type: Literal["steer_task"] = "steer_task"
    agent: AgentId | None = None
    name: str
    action: Literal["suspend", "resume"]


TaskCommand = ListTasks | SteerTask
