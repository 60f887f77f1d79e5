"""`agcon host salvage`: run it in a process of its own, and say what it kept and lost."""

import asyncio
import sys
import time
from argparse import Namespace

from agcon.cli.connection import require_local
from agcon.cli.printing import print_json
from agcon.cli.progress import progress
from agcon.cli.table import Column, print_table
from agcon.home import Home
from agcon.model.errors import StoreError, error_from_code
from agcon.model.salvage import Harm, Loss, Report
from agcon.model.text import counted, one_line
from agcon.protocol.frames import Reply

_LOSSES: dict[Loss, str] = {
    "request_ids": "Request ids may be lost, so a retry of an earlier command may run it again.",
    "deleted_spend": "What deleted conversations spent may be missing from the totals.",
    "workspace_copies": "The copies of workspace files are lost: earlier turns have no diffs.",
}


async def salvage(args: Namespace) -> int:
    require_local(args, "host salvage")
    with progress("Salvaging"):
        report = await _run(Home.locate(), dry_run=args.dry_run)
    if args.json:
        print_json(report)
    elif report.damaged:
        _print(report)
    else:
        print(f"The log is sound, with {counted(report.kept_events, 'event')}. Nothing changed.")
    return 0


async def _run(home: Home, *, dry_run: bool) -> Report:
    module = [sys.executable, "-P", "-m", "agcon.host.salvaging"]
    words = [str(home.config_dir), str(home.data_dir), *["--dry-run"] * dry_run]
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(*module, *words, stdout=pipe, stderr=pipe)
    out, err = await process.communicate()
    if process.returncode:
        last = one_line(err.decode(errors="replace").strip().rpartition("\n")[2])
        raise StoreError(f"The salvage broke off, and the original is kept. {last}".strip())
    reply = Reply.model_validate_json(out)
    if reply.error:
        raise error_from_code(reply.error.code, reply.error.message)
    return Report.model_validate(reply.result)


def _print(report: Report) -> None:
    lost = "lost" if report.exact else "known to be lost. More may be gone without a trace"
    print(f"{counted(report.kept_events, 'event')} kept, {report.lost_events:,} {lost}.")
    if not report.exact and report.last_event_at:
        last = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(report.last_event_at))
        print(f"The last one kept is from {last}.")
    if report.conversations:
        columns = ("ID", Column("LOST", "figure"), "NOW", "TITLE")
        print_table(columns, map(_row, report.conversations), "")
    for loss in report.also_lost:
        print(_LOSSES[loss])
    if any(harm.halted for harm in report.conversations):
        print("Look at what the halted ones had done before you resume them. See `agcon inbox`.")
    kept = f"The damaged files are in {report.original}."
    print("This was a dry run, and nothing changed." if report.dry_run else one_line(kept, 2_000))


def _row(harm: Harm) -> tuple[str, ...]:
    now = "gone" if harm.title is None else "halted" if harm.halted else "kept"
    return harm.id, str(harm.lost_events), now, harm.title or ""
