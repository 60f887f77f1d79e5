"""`usage`: what work has cost, as a table, JSON or CSV."""

import csv
import datetime as dt
import sys
from argparse import Namespace
from decimal import Decimal

from pydantic import ValidationError

from agcon.cli.connection import call
from agcon.cli.printing import print_json
from agcon.cli.progress import note
from agcon.cli.table import Column, print_table
from agcon.model.base import ConversationId
from agcon.model.errors import UsageError
from agcon.model.spending import Gauge, UsageRow
from agcon.model.text import dollars, duration, one_line
from agcon.model.usage import Usage, exact_time
from agcon.protocol.spending import ReadSpending, ReportUsage, UsageReport

FIGURES = (
    "model_calls",
    "unmetered_calls",
    "unpriced_calls",
    "input_tokens",
    "fresh_tokens",
    "cached_tokens",
    "output_tokens",
    "reasoning_tokens",
    "cost_usd",
    "working_s",
)
_HEADER = (
    *(Column(title, "figure") for title in ("CALLS", "FRESH", "CACHED", "OUTPUT")),
    Column("REASONING", "figure", spare=True),
    Column("COST", "figure"),
    Column("WORKING", "figure", spare=True),
    Column("UNKNOWN", "advice"),
)


async def usage(args: Namespace) -> int:
    if args.json and args.format not in (None, "json"):
        raise UsageError(f"Choose either --json or --format {args.format}.")
    report = await call(_query(args))
    if args.json or args.format == "json":
        rows = [row.model_dump(exclude={"usage"}) | _figures(row.usage) for row in report.rows]
        head = {"by": report.by, "time_zone": report.time_zone}
        print_json(head | {"rows": rows, "total": _figures(report.total)})
    elif args.format == "csv":
        _print_csv(report)
    else:
        _print_table(report)
    return 0


async def print_outlook(conversation: ConversationId) -> None:
    """What a summary does not say about a conversation's budget."""
    spending = await call(ReadSpending(conversation=conversation, points=2))
    worked, elapsed = int(spending.usage.working_s or 0), int(spending.elapsed_s)
    print(f"time: {exact_time(worked)} working, {exact_time(elapsed)} elapsed")
    if (burn := spending.burn) and burn.usd is not None:
        print(f"burn: {dollars(burn.usd)} an hour")
    for gauge in (*spending.caps, *spending.today.caps):
        print(one_line(_gauge(gauge, conversation), 1_000))


def _gauge(gauge: Gauge, conversation: ConversationId) -> str:
    whose = "today's cap" if gauge.day else "cap"
    if gauge.conversation not in (None, conversation):
        whose = f"cap of {gauge.conversation}"
    left = f", about {duration(gauge.seconds_left)} of work left" if gauge.seconds_left else ""
    return f"{whose}: {gauge.in_words()}{left}" + (f". Soft: {gauge.soft}" if gauge.soft else "")


def _query(args: Namespace) -> ReportUsage:
    by = args.by or ("day" if args.conversation is None else "turn")
    days = {flag: getattr(args, flag) for flag in ("since", "until")}
    for flag, text in days.items():
        try:
            days[flag] = None if text is None else dt.date.fromisoformat(text)
            ReportUsage(since=days[flag])
        except (ValueError, ValidationError):
            raise UsageError(f"--{flag} takes a date such as 2026-01-31, not {text!r}.") from None
    return ReportUsage(conversation=args.conversation, by=by, **days)


def _figures(usage: Usage) -> dict[str, object]:
    values = {name: getattr(usage, name) for name in FIGURES}
    return {name: float(one) if isinstance(one, Decimal) else one for name, one in values.items()}


def _print_csv(report: UsageReport) -> None:
    """With no row of totals, so that a column can be summed. What is unknown is left empty."""
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow([report.by, "label", *FIGURES])
    for row in report.rows:
        figures = (getattr(row.usage, name) for name in FIGURES)
        numbers = [f"{one:f}" if isinstance(one, Decimal) else one for one in figures]
        writer.writerow([as_text(row.key), as_text(row.label), *numbers])


def as_text(cell: str) -> str:
    """A spreadsheet runs a cell that begins like a formula, unless an apostrophe comes first."""
    line = one_line(cell, 1_000)
    return f"'{line}" if line.startswith(("=", "+", "-", "@", "＝", "＋", "－", "＠")) else line


def _print_table(report: UsageReport) -> None:
    summed = len(report.rows) > 1 and sys.stdout.isatty()  # In a pipe it would be counted twice.
    total = [UsageRow(key="total", usage=report.total)] if summed else []
    cells = [(row.key, *_cells(row.usage), row.label) for row in [*report.rows, *total]]
    label = {"turn": "PROMPT", "conversation": "TITLE"}.get(report.by, "")
    print_table((report.by.upper(), *_HEADER, Column(label, "prose")), cells, "Nothing was spent.")
    if report.rows and report.by == "day":
        note(f"Days are those of {report.time_zone}.")


def _cells(usage: Usage) -> list[str]:
    names = ("model_calls", "fresh_tokens", "cached_tokens", "output_tokens", "reasoning_tokens")
    counts = ["?" if (count := getattr(usage, name)) is None else f"{count:,}" for name in names]
    gaps = {"unmetered": usage.unmetered_calls, "unpriced": usage.unpriced_calls}
    unknown = ", ".join(f"{count:,} {what}" for what, count in gaps.items() if count)
    return [*counts, dollars(usage.cost_usd), exact_time(round(usage.working_s or 0)), unknown]
