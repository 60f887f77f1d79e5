"""The commands that only look."""

from argparse import Namespace

from agcon.cli import fleet
from agcon.cli.connection import call
from agcon.cli.printing import item_in_words, print_history, print_json, print_summary
from agcon.cli.table import Column, print_table
from agcon.cli.target import workspace_of
from agcon.cli.terminal import paint
from agcon.model.agents import AgentInfo
from agcon.model.text import inert, one_line
from agcon.protocol import commands as c


async def show(args: Namespace) -> int:
    print_summary(await call(c.Show(conversation=args.conversation)), as_json=args.json)
    return 0


async def agents(args: Namespace) -> int:
    if args.id is not None:
        return await _abilities(args)
    answers = await fleet.ask(c.ListAgents(), "Checking the agents")
    if args.json:
        answers.print_array(lambda found: found.agents)
        return answers.status
    header = (
        "ID",
        "RUNTIME",
        Column("MODEL", "prose"),
        "DEFAULT",
        Column("HANDOFFS", "advice", spare=True),
        Column("STATUS", "advice"),
    )
    answers.print_table(header, lambda found: map(_agent_row, found.agents), "No agents.")
    return answers.status


def _agent_row(one: AgentInfo) -> tuple[str, ...]:
    default, handoffs = "yes" * one.default, ",".join(one.handoffs)
    return one.id, one.runtime, one.model or "", default, handoffs, one.problem or "ready"


async def _abilities(args: Namespace) -> int:
    found = await call(c.DescribeAgent(agent=args.id, workspace=workspace_of(args)))
    if args.json:
        print_json(found)
        return 0
    print(one_line(f"{found.agent} ({found.name}): {found.runtime} {found.model or ''}"))
    print(one_line(found.problem or "ready", 2_000))
    for section in found.sections:
        print(f"\n{paint(one_line(section.title), 'cyan')}")
        if section.rows:
            print_table(
                [Column(one.upper(), "advice") for one in section.columns], section.rows, ""
            )
        if section.note:
            print(one_line(section.note, 2_000))
    return 0


async def history(args: Namespace) -> int:
    print_history(await call(c.ShowHistory(conversation=args.conversation)), as_json=args.json)
    return 0


async def world(args: Namespace) -> int:
    report = await call(c.ShowWorld(conversation=args.conversation))
    if args.json:
        print_json(report)
    else:
        print(inert(report.in_words()))
    return 0


async def inspect(args: Namespace) -> int:
    evidence = await call(c.Inspect(item=args.item))
    if args.json:
        print_json(evidence)
        return 0
    print(item_in_words(evidence.item), end="\n\n")
    for label, text in evidence.findings():
        print(f"{label}:\n{inert(text)}" if "\n" in text else f"{label}: {one_line(text, 2_000)}")
    return 0
