"""Passing commands about tasks to the runtime that has them."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from functools import partial
from typing import NamedTuple, TypeVar

from agcon.host.agents import secrecy
from agcon.host.agents.roster import Binding, Roster
from agcon.host.recording.journal import Caller
from agcon.model.agents import Agent
from agcon.model.base import AgentId, Environment, Frozen, storable
from agcon.model.deadlines import within
from agcon.model.errors import AgconError, ConflictError, NotFoundError, UsageError
from agcon.model.secrets import masked
from agcon.model.tasks import AgentTask, Task
from agcon.protocol.tasks import ListTasks, ShowTask, SteerTask, TaskCommand, Tasks
from agcon.runtimes.secrets import known
from agcon.runtimes.tasks import TaskServer

T = TypeVar("T")

MOST_TASKS = 2_000
ANSWER_SECONDS = 45

log = logging.getLogger(__name__)


class _Server(NamedTuple):
    runtime: TaskServer
    binding: Binding
    roster: Roster

    @property
    def agent(self) -> Agent:
        return self.binding.agent

    async def answer(self, ask: Callable[[Agent, Environment], Awaitable[T]]) -> T | AgconError:
        """An error is returned, so that one server's trouble hides no other's tasks."""
        try:
            environment = await self.roster.access(self.binding)
            return await within(ask(self.agent, environment), ANSWER_SECONDS)
        except TimeoutError:
            return AgconError(f"The server of {self.agent.id} gave no answer in time.")
        except AgconError as error:
            return error

    def own(self, task: Task) -> AgentTask:
        return AgentTask(**dict(task), agent=self.agent.id)


async def answer(roster: Roster, command: TaskCommand, caller: Caller) -> Frozen:
    secrecy.notice(roster, caller.environment)
    servers = _servers(roster, command.agent, caller.environment)
    result: Frozen
    match command:
        case ListTasks():
            result = await _listing(servers)
        case ShowTask():
            _, result = await _find(servers, command.name)
        case SteerTask():
            result = await _steer(*await _find(servers, command.name), command, caller)
    return masked(storable(result), known.mask())


def _servers(roster: Roster, agent: AgentId | None, environment: Environment) -> list[_Server]:
    bindings = [roster.bind(agent, environment)] if agent else roster.everyone(environment)
    servers = [
        _Server(one.runtime, one, roster)
        for one in bindings
        if one.can.has_tasks and isinstance(one.runtime, TaskServer)
    ]
    if not servers:
        whose = f"Agent {agent} has no" if agent else "No agent in the settings has a"
        raise UsageError(f"{whose} server that runs tasks.")
    return servers


async def _listing(servers: list[_Server]) -> Tasks:
    asked = (one.answer(partial(one.runtime.tasks, most=MOST_TASKS + 1)) for one in servers)
    tasks: list[AgentTask] = []
    problems: dict[AgentId, str] = {}
    for server, its in zip(servers, await asyncio.gather(*asked), strict=True):
        if isinstance(its, AgconError):
            problems[server.agent.id] = str(its)
            continue
        tasks += map(server.own, its[:MOST_TASKS])
        if len(its) > MOST_TASKS:
            problems[server.agent.id] = f"Only its first {MOST_TASKS:,} tasks are listed."
    agents = tuple(server.agent.id for server in servers)
    return Tasks(tasks=tuple(tasks), agents=agents, problems=problems)


async def _find(servers: list[_Server], name: str) -> tuple[_Server, AgentTask]:
    """A server that does not answer may have the task that is meant, so none is guessed."""
    asked = (one.answer(partial(one.runtime.task, name=name)) for one in servers)
    found, absences = [], []
    for server, task in zip(servers, await asyncio.gather(*asked), strict=True):
        if isinstance(task, NotFoundError):
            absences.append(str(task))
        elif isinstance(task, AgconError):
            raise task if len(servers) == 1 else AgconError(f"{task} Name an agent with --agent.")
        else:
            found.append((server, server.own(task)))
    if not found:
        raise NotFoundError(" ".join([*absences, "See `agcon tasks`."]))
    if len(found) > 1:
        agents = " and ".join(task.agent for _, task in found)
        raise UsageError(f"{agents} each have a task '{name}'. Name one with --agent.")
    return found[0]


async def _steer(server: _Server, task: Task, command: SteerTask, caller: Caller) -> AgentTask:
    name, action = command.name, command.action
    if action not in task.actions:
        raise ConflictError(task.why_not(action))
    log.info("%r asks to %s task %r of %s", caller.operator, action, name, server.agent.id)
    after = await server.answer(partial(server.runtime.steer, name=name, action=action))
    if isinstance(after, AgconError):
        raise after
    return server.own(after)
