"""`tasks`: work that a server runs outside any conversation."""

from argparse import Namespace

from agcon.cli import fleet
from agcon.cli.connection import call
from agcon.cli.printing import age, print_json
from agcon.cli.progress import warn
from agcon.cli.table import Column
from agcon.cli.target import host_cell
from agcon.model.errors import UsageError
from agcon.model.tasks import AgentTask
from agcon.model.text import one_line
from agcon.protocol.tasks import ListTasks, ShowTask, SteerTask


async def tasks(args: Namespace) -> int:
    if not (name := args.name):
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
    answers = await fleet.ask(ListTasks(agent=args.agent), "Asking the agents' servers")
    everything = answers.by_host.values()
    for host, found in answers.by_host.items():
        for agent, problem in found.problems.items():
            warn(": ".join([*host_cell(host), agent, problem]))
    if args.json:
        answers.print_array(lambda found: found.tasks)
    else:
        answers.print_table(
            ("NAME", Column("PHASE", "state"), "AGENT", Column("AGE", "figure")),
            lambda found: ((one.name, one.standing, one.agent, _age(one)) for one in found.tasks),
            " ".join(dict.fromkeys(found.why_none() for found in everything)),
        )
    return answers.status or int(any(found.problems for found in everything))


def _print_task(task: AgentTask) -> None:
    print("  ".join(map(one_line, (task.name, task.standing, task.agent, _age(task)))).rstrip())
    for label, value in task.details():
        print(f"  {one_line(label)}: {one_line(value, 2_000)}")


def _age(task: AgentTask) -> str:
    return "" if task.created_at is None else age(task.created_at)
