"""`elsewhere`, `follow` and `adopt`: conversations that started in another program."""

import sys
import uuid
from argparse import Namespace

from agcon.cli.changes import workspace_of
from agcon.cli.connection import call
from agcon.cli.printing import age, print_json, print_summary, print_table
from agcon.cli.transcripts import tail
from agcon.model.errors import UsageError
from agcon.model.text import one_line
from agcon.protocol.commands import Show
from agcon.protocol.elsewhere import Adopt, Findings, FollowElsewhere, ListElsewhere


async def elsewhere(args: Namespace) -> int:
    if not 0 < args.limit < 2**31:
        raise UsageError("--limit takes a number above 0. --all lists every one.")
    findings = await call(ListElsewhere(agent=args.agent, limit=None if args.all else args.limit))
    for problem in findings.problems:
        print(f"agcon: {one_line(problem, 2_000)}", file=sys.stderr)
    if args.json:
        print_json(findings.found)
    else:
        _print_findings(findings)
    if findings.blind_spot:
        print(findings.blind_spot, file=sys.stderr if args.json else sys.stdout)
    if findings.more:
        advice = "There are older ones. Add --all, or a higher --limit."
        print(advice, file=sys.stderr if args.json else sys.stdout)
    return 1 if findings.problems else 0


def _print_findings(findings: Findings) -> None:
    rows = (
        (one.key, one.label, one.agent, age(one.updated_at), one.directory or "", one.title)
        for one in findings.found
    )
    header = ("KEY", "STANDING", "AGENT", "AGE", "DIRECTORY", "TITLE")
    print_table(header, rows, one_line(findings.why_none(), 2_000))
    for one in findings.found:
        for damage in one.damage_in_words():
            print(f"damaged: {one_line(damage, 2_000)}")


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
