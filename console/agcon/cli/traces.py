"""`trace`, and `export --format otlp`."""

import sys
import time
from argparse import Namespace
from collections.abc import Sequence

from pydantic import JsonValue

from agcon.cli.connection import call, connect
from agcon.cli.printing import print_json
from agcon.cli.progress import progress
from agcon.cli.table import Column, print_table
from agcon.model.base import ConversationId, EntryId
from agcon.model.otlp import otlp_request
from agcon.model.spans import Span, waterfall
from agcon.model.text import as_a_terminal_leaves_it, counted, dollars, inert, one_line
from agcon.protocol.traces import ExportTrace, ReadSpan, ReadTrace, SpanDetail

_HEADER = (
    "SPAN",
    Column("STATUS", "state"),
    Column("START", "figure", spare=True),
    Column("TIME", "figure"),
    Column("FIRST", "figure", spare=True),
    Column("TOKENS", "figure"),
    Column("COST", "figure"),
    Column("WHAT", "prose"),
)


async def trace(args: Namespace) -> int:
    if args.span is not None:
        detail = await call(ReadSpan(conversation=args.conversation, span=args.span))
        if args.json:
            print_json(detail)
        else:
            _print_detail(detail)
        return 0
    rows = list(waterfall(await _all_spans(args.conversation)))
    if args.json:
        print_json([span for _, span in rows])
    else:
        _print_spans(rows)
    return 0


async def export_otlp(args: Namespace) -> int:
    """One request on one line, as the OpenTelemetry Collector's file receiver reads it."""
    spans: dict[str, JsonValue] = {}
    cursor, more = 0, True
    async with await connect() as client:
        with progress(lambda: f"Exporting: {counted(len(spans), 'span')}"):
            while more:
                query = ExportTrace(
                    conversation=args.conversation, after=cursor, content=args.content
                )
                page = await client.call(query)
                spans |= {str(span["spanId"]): span for span in page.spans}
                cursor, more = page.cursor, page.more
    print_json(otlp_request(list(spans.values())))
    return 0


async def _all_spans(conversation: ConversationId) -> list[Span]:
    spans: dict[EntryId, Span] = {}
    cursor, more = 0, True
    async with await connect() as client:
        while more:
            page = await client.call(ReadTrace(conversation=conversation, after=cursor))
            spans |= {span.id: span for span in page.spans}
            cursor, more = page.cursor, page.more
    return list(spans.values())


def _print_spans(rows: Sequence[tuple[int, Span]]) -> None:
    now, began = time.time(), 0.0
    cells = []
    for depth, span in rows:
        began = began if depth else span.start
        metered = span.tokens is not None or (span.kind == "model_call" and span.end is not None)
        cells.append(
            (
                span.id,
                span.status,
                f"+{_seconds(span.start - began)}" if depth else _clock(span.start),
                span.at_least + _seconds(span.seconds(now)),
                "" if span.first_token_after is None else _seconds(span.first_token_after),
                f"{span.tokens.input + span.tokens.output:,}" if span.tokens else "?" * metered,
                dollars(span.cost) if metered or span.cost is not None else "",
                "· " * depth + _what(span),
            )
        )
    print_table(_HEADER, cells, "Nothing has run yet.")


def _what(span: Span) -> str:
    marks = [f"({mark})" for mark in ("inferred", "inherited") if getattr(span, mark)]
    return " ".join([span.name, span.title, *marks, f"! {span.error}" if span.error else ""])


def _print_detail(detail: SpanDetail) -> None:
    span = detail.span
    _print_spans([(0, span)])
    for section in detail.sections:
        print(f"\n{section.label}:\n{as_a_terminal_leaves_it(section.text).rstrip()}")
    if detail.more_output:
        print("(This is only a part of the output.)")
    if detail.sent:
        if instructions := inert(detail.sent.instructions).rstrip():
            print(f"\nInstructions, as the settings have them now:\n{instructions}")
        print("\nSent to the model" + (" (the newest part):" if detail.sent.earlier else ":"))
        for line in detail.sent.lines:
            print(f"[{one_line(f'{line.role} {line.label}', 400)}]\n{inert(line.text).rstrip()}")


def _seconds(seconds: float) -> str:
    whole = int(seconds)
    if whole < 60:
        return f"{max(seconds, 0):.2f}s"
    return (
        f"{whole // 60}m{whole % 60:02}s"
        if whole < 3600
        else f"{whole // 3600}h{whole % 3600 // 60:02}m"
    )


def _clock(moment: float) -> str:
    return time.strftime(
        "%m-%d %H:%M:%S" if sys.stdout.isatty() else "%Y-%m-%dT%H:%M:%S", time.localtime(moment)
    )
