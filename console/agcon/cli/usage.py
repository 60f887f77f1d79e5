"""`usage`: what work has cost, as a table, JSON or CSV."""

import csv
import datetime as dt
import sys
from argparse import Namespace
from collections.abc import Sequence
from decimal import Decimal

from pydantic import ValidationError

from agcon.cli import fleet
from agcon.cli.connection import call
from agcon.cli.printing import print_json
from agcon.cli.progress import note
from agcon.cli.table import Column, print_table
from agcon.cli.target import host_cell, target
from agcon.model.base import ConversationId
from agcon.model.errors import UsageError
from agcon.model.hosts import EVERY_HOST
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
    if args.conversation is not None:
        fleet.require_one_host("A conversation belongs to one host.")
    answers = await fleet.ask(query := _query(args))
    reports = answers.by_host
    if args.format == "csv":
        _print_csv(query.by, reports)
    elif not (args.json or args.format == "json"):
        _print_table(query.by, reports)
    elif target.get().is_every_host:
        print_json([_as_json(report) | {"host": host} for host, report in reports.items()])
    else:
        print_json(*map(_as_json, reports.values()))
    return answers.status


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


def _as_json(report: UsageReport) -> dict[str, object]:
    rows = [row.model_dump(exclude={"usage"}) | _figures(row.usage) for row in report.rows]
    head = {"by": report.by, "time_zone": report.time_zone}
    return {**head, "rows": rows, "total": _figures(report.total)}


def _rows(reports: dict[str, UsageReport]) -> list[tuple[str, UsageRow]]:
    return [(host, row) for host, report in reports.items() for row in report.rows]


def total_of(usages: Sequence[Usage]) -> Usage:
    """Each figure is the sum of those that are known, and unknown if none is."""
    sums = {}
    for name in Usage.model_fields:
        known = [figure for one in usages if (figure := getattr(one, name)) is not None]
        sums[name] = sum(known) if known else None
    return Usage.model_validate(sums)


def _figures(usage: Usage) -> dict[str, object]:
    values = {name: getattr(usage, name) for name in FIGURES}
    return {name: float(one) if isinstance(one, Decimal) else one for name, one in values.items()}


def _print_csv(by: str, reports: dict[str, UsageReport]) -> None:
    """With no row of totals, so that a column can be summed. What is unknown is left empty."""
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow([*host_cell("host"), by, "label", *FIGURES])
    for host, row in _rows(reports):
        figures = (getattr(row.usage, name) for name in FIGURES)
        numbers = [f"{one:f}" if isinstance(one, Decimal) else one for one in figures]
        writer.writerow([*map(as_text, (*host_cell(host), row.key, row.label)), *numbers])


def as_text(cell: str) -> str:
    """A spreadsheet runs a cell that begins like a formula, unless an apostrophe comes first."""
    line = one_line(cell, 1_000)
    return f"'{line}" if line.startswith(("=", "+", "-", "@", "＝", "＋", "－", "＠")) else line


def _print_table(by: str, reports: dict[str, UsageReport]) -> None:
    rows, spent = _rows(reports), {host: one for host, one in reports.items() if one.rows}
    if len(rows) > 1 and sys.stdout.isatty():  # In a pipe it would be counted twice.
        total = total_of([report.total for report in spent.values()])
        rows.append((EVERY_HOST, UsageRow(key="total", usage=total)))
    cells = [(*host_cell(host), row.key, *_cells(row.usage), row.label) for host, row in rows]
    label = Column({"turn": "PROMPT", "conversation": "TITLE"}.get(by, ""), "prose")
    print_table((*host_cell("HOST"), by.upper(), *_HEADER, label), cells, "Nothing was spent.")
    for host, report in spent.items() if by == "day" else ():
        note(": ".join([*host_cell(host), f"Days are those of {report.time_zone}."]))


def _cells(usage: Usage) -> list[str]:
    names = ("model_calls", "fresh_tokens", "cached_tokens", "output_tokens", "reasoning_tokens")
    counts = ["?" if (count := getattr(usage, name)) is None else f"{count:,}" for name in names]
    gaps = {"unmetered": usage.unmetered_calls, "unpriced": usage.unpriced_calls}
    unknown = ", ".join(f"{count:,} {what}" for what, count in gaps.items() if count)
    return [*counts, dollars(usage.cost_usd), exact_time(round(usage.working_s or 0)), unknown]
