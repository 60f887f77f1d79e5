"""`ls` and `inbox`. They work on plain JSON, so that with a running local host they start fast."""

import json
import sys
import time
from argparse import Namespace
from collections.abc import Iterable, Iterator
from decimal import Decimal

from agcon.cli.items import item_as_block, item_as_line
from agcon.cli.progress import note, progress
from agcon.cli.table import Column, Header, print_table
from agcon.cli.target import host_cell, host_flag, target
from agcon.cli.terminal import paint
from agcon.home import Home
from agcon.model.text import dollars, duration, one_line
from agcon.protocol import plain
from agcon.protocol.plain import Json

PATIENCE_SECONDS = 10


def ls(args: Namespace) -> int:
    conversations, status = _conversations(archived=args.archived)
    if args.json:
        print(json.dumps(conversations))
        return status
    branch = "└ " if sys.stdout.isatty() else ""
    rows = (
        (
            *host_cell(one["host"]),
            one["id"],
            "archived" if one["archived"] else one["state"],
            branch * depth + one["agent"],
            dollars(None if (cost := one["usage"]["cost_usd"]) is None else Decimal(str(cost))),
            age(one["updated_at"]),
            one["title"],
            _now(one),
        )
        for depth, one in tree(conversations)
    )
    header: Header = (
        *host_cell("HOST"),
        "ID",
        Column("STATE", "state"),
        "AGENT",
        Column("COST", "figure"),
        Column("AGE", "figure"),
        Column("TITLE", "prose"),
        Column("NOW", "prose", spare=True),
    )
    print_table(header, rows, "No conversations yet. Start one with `agcon run PROMPT`.")
    return status


def inbox(args: Namespace) -> int:
    conversations, status = _conversations(recent=0)
    items = [item | {"host": one["host"]} for one in conversations for item in one["inbox"]]
    items.sort(key=lambda item: item["opened_at"])
    if args.json:
        print(json.dumps(items))
    elif not items:
        note("Nothing needs you.")
    elif sys.stdout.isatty():  # No table: what is to be approved has to be seen whole.
        print("\n\n".join(map(_block, items)))
    else:
        header = (*host_cell("HOST"), "ID", "KIND", "CONV", "AGENT", "AGE", "ACTIONS", "WHAT")
        print_table(header, map(_record, items), "")
    return status


def age(moment: float) -> str:
    return duration(time.time() - moment)


def tree(conversations: Iterable[Json], depth: int = 0) -> Iterator[tuple[int, Json]]:
    for one in conversations:
        yield depth, one
        yield from tree(one["children"], depth + 1)


def _conversations(**fields: object) -> tuple[list[Json], int]:
    query = {"type": "list_conversations", **fields}
    if not host_flag():
        with progress("Waiting for the host"):
            answer = plain.ask(Home.locate(), query, PATIENCE_SECONDS)
        if answer:
            target.get().warn_once(answer.settings_problem)
            return answer.result["conversations"], 0
    from agcon.cli import fleet

    return fleet.conversations_as_json(query)


def _now(one: Json) -> str:
    if one["inbox"]:
        return f"{one['inbox'][0]['kind']}: {one['inbox'][0]['title']}"
    if one["resume_at"]:
        return f"resumes in {duration(one['resume_at'] - time.time())}"
    return one["activity"] or one["error"] or ""


def _block(item: Json) -> str:
    facts = (
        *host_cell(item["host"]),
        item["conversation"],
        item["agent"],
        f"{age(item['opened_at'])} ago",
    )
    return f"{paint('  '.join(map(one_line, facts)), 'dim')}\n{item_as_block(item, item['host'])}"


def _record(item: Json) -> list[str]:
    names = [item[key] for key in ("id", "kind", "conversation", "agent")]
    actions = ",".join(item["actions"])
    return [*host_cell(item["host"]), *names, age(item["opened_at"]), actions, item_as_line(item)]
