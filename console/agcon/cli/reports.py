"""The commands that only look."""

from argparse import Namespace
from collections.abc import Sequence

from agcon.cli.changes import workspace_of
from agcon.cli.connection import call
from agcon.cli.fleet import list_over_hosts
from agcon.cli.printing import (
    age,
    item_in_words,
    print_history,
    print_json,
    print_summary,
    print_table,
)
from agcon.model.summary import Summary
from agcon.model.text import dollars, inert, one_line
from agcon.protocol import commands as c


async def show(args: Namespace) -> int:
    print_summary(await call(c.Show(conversation=args.conversation)), as_json=args.json)
    return 0


async def ls(args: Namespace) -> int:
    show = print_json if args.json else _print_conversations
    return await list_over_hosts(args, c.ListConversations(archived=args.archived), show)


def _print_conversations(conversations: Sequence[Summary]) -> None:
    rows = (
        (
            one.id,
            "archived" if one.archived else one.state,
            "└ " * depth + one.agent,
            dollars(one.usage.cost_usd),
            age(one.updated_at),
            one.title,
        )
        for root in conversations
        for depth, one in root.tree()
    )
    header = ("ID", "STATE", "AGENT", "COST", "AGE", "TITLE")
    print_table(header, rows, "No conversations yet. Start one with `agcon run PROMPT`.")


async def inbox(args: Namespace) -> int:
    def show(conversations: Sequence[Summary]) -> None:
        items = [(item, one.host) for one in conversations for item in one.inbox]
        items.sort(key=lambda pair: pair[0].opened_at)
        if args.json:
            print_json([item.model_dump(mode="json") | {"host": host} for item, host in items])
            return
        blocks = [
            f"{i.conversation}  {i.agent}  {age(i.opened_at)} ago\n{item_in_words(i)}"
            for i, _ in items
        ]
        print("\n\n".join(blocks) or "Nothing needs you.")

    return await list_over_hosts(args, c.ListConversations(recent=0), show)


async def agents(args: Namespace) -> int:
    if args.id is not None:
        return await _abilities(args)
    found = (await call(c.ListAgents())).agents
    if args.json:
        print_json(found)
        return 0
    rows = (
        (
            one.id + (" (default)" if one.default else ""),
            one.runtime,
            one.model or "",
            ", ".join(one.handoffs),
            one.problem or "ready",
        )
        for one in found
    )
    print_table(("ID", "RUNTIME", "MODEL", "HANDOFFS", "STATUS"), rows, "No agents.")
    return 0


async def _abilities(args: Namespace) -> int:
    found = await call(c.DescribeAgent(agent=args.id, workspace=workspace_of(args)))
    if args.json:
        print_json(found)
        return 0
    print(one_line(f"{found.agent} ({found.name}): {found.runtime} {found.model or ''}"))
    print(one_line(found.problem or "ready", 2_000))
    for section in found.sections:
        print(f"\n{section.title}")
        if section.rows:
            print_table([column.upper() for column in section.columns], section.rows, "")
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
