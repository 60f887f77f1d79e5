"""`elsewhere`, `follow` and `adopt`: conversations that started in another program."""

import uuid
from argparse import Namespace

from agcon.cli import fleet
from agcon.cli.connection import call
from agcon.cli.printing import age, print_summary
from agcon.cli.progress import note, warn
from agcon.cli.table import Column
from agcon.cli.target import host_cell, workspace_of
from agcon.cli.transcripts import tail
from agcon.model.errors import UsageError
from agcon.protocol.commands import Show
from agcon.protocol.elsewhere import Adopt, Findings, FollowElsewhere, Found, ListElsewhere

_HEADER = (
    "KEY",
    Column("STANDING", "state"),
    "AGENT",
    Column("AGE", "figure"),
    Column("DIRECTORY", "prose", spare=True),
    Column("TITLE", "prose"),
)


async def elsewhere(args: Namespace) -> int:
    if not 0 < args.limit < 2**31:
        raise UsageError("--limit takes a number above 0. --all lists every one.")
    query = ListElsewhere(agent=args.agent, limit=None if args.all else args.limit)
    answers = await fleet.ask(query, "Looking in other programs")
    everything = answers.by_host.values()
    if args.json:
        answers.print_array(lambda findings: findings.found)
    else:
        why_none = " ".join(dict.fromkeys(findings.why_none() for findings in everything))
        answers.print_table(_HEADER, lambda findings: map(_row, findings.found), why_none)
    for host, findings in answers.by_host.items():
        for problem in findings.problems:
            warn(": ".join([*host_cell(host), problem]))
        for remark in _remarks(findings):
            note(": ".join([*host_cell(host), remark]))
    # An agent that cannot list is only a failure if it is the one that was asked for.
    return answers.status or int(bool(args.agent) and any(one.problems for one in everything))


def _row(one: Found) -> tuple[str, ...]:
    return one.key, one.label, one.agent, age(one.updated_at), one.directory or "", one.title


def _remarks(findings: Findings) -> list[str]:
    remarks = [f"damaged: {damage}" for one in findings.found for damage in one.damage_in_words()]
    if findings.blind_spot:
        remarks.append(findings.blind_spot)
    if findings.more:
        remarks.append("There are older ones. Add --all, or a higher --limit.")
    return remarks


async def follow(args: Namespace) -> int:
    summary = await call(FollowElsewhere(key=args.key, agent=args.agent), uuid.uuid4().hex)
    if not args.detach:
        await tail(Namespace(**vars(args), conversation=summary.id, after=0))
        if args.json:
            return 0
        summary = await call(Show(conversation=summary.id))
    print_summary(summary, as_json=args.json)
    return 0


async def adopt(args: Namespace) -> int:
    workspace = workspace_of(args) if args.workspace else None
    command = Adopt(key=args.key, agent=args.agent, workspace=workspace, force=args.force)
    print_summary(await call(command, args.request_id or uuid.uuid4().hex), as_json=args.json)
    return 0
