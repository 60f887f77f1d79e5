"""`tasks`: work that a server runs outside any conversation."""

import sys
from argparse import Namespace

from agcon.cli.connection import call
from agcon.cli.printing import age, print_json, print_table
from agcon.model.errors import UsageError
from agcon.model.tasks import AgentTask
from agcon.model.text import one_line
from agcon.protocol.tasks import ListTasks, ShowTask, SteerTask


async def tasks(args: Namespace) -> int:
    if not (name := args.path):
        if args.action or name is not None:
            raise UsageError("Name a task. `agcon tasks` lists them.")
        return await _list(args)
    if args.action:
        task = await call(SteerTask(name=name, agent=args.agent, action=args.action))
    else:
        task = await call(ShowTask(name=name, agent=args.agent))
    if args.json:
        print_json(task)
    else:
        _print_task(task)
        if args.action:
            print(f"The server has taken the request to {args.action} it.")
    return 0


async def _list(args: Namespace) -> int:
    found = await call(ListTasks(agent=args.agent))
    for agent, problem in found.problems.items():
        print(f"agcon: {agent}: {one_line(problem, 2_000)}", file=sys.stderr)
    if args.json:
        print_json(found.tasks)
    else:
        rows = ((one.name, one.standing, one.agent, _age(one)) for one in found.tasks)
        print_table(("NAME", "PHASE", "AGENT", "AGE"), rows, found.why_none())
    return 1 if found.problems else 0


def _print_task(task: AgentTask) -> None:
    print("  ".join(map(one_line, (task.name, task.standing, task.agent, _age(task)))).rstrip())
    for label, value in task.details():
        print(f"  {one_line(label)}: {one_line(value, 2_000)}")


def _age(task: AgentTask) -> str:
    return "" if task.created_at is None else age(task.created_at)
