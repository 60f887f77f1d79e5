"""Results as text for people and as JSON for scripts. Outside text is made inert for both."""

import json
import textwrap
import time
from collections.abc import Iterable, Sequence

from pydantic_core import to_jsonable_python

from agcon.cli.target import host_flag
from agcon.model.inbox import Item
from agcon.model.summary import Summary
from agcon.model.text import duration, in_full, inert, one_line
from agcon.model.usage import spent_of_cap, usage_in_words
from agcon.protocol.results import HandoffOption, HistoryView


def print_json(value: object) -> None:
    print(json.dumps(to_jsonable_python(value)), flush=True)


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]], empty: str) -> None:
    lines = [header, *([one_line(cell, 2_000) for cell in row] for row in rows)]
    if len(lines) == 1:
        print(empty)
        return
    widths = [max(len(line[column]) for line in lines) for column in range(len(header))]
    for line in lines:
        print("  ".join(cell.ljust(w) for cell, w in zip(line, widths, strict=True)).rstrip())


def print_summary(summary: Summary, *, as_json: bool) -> None:
    if as_json:
        print_json(summary)
        return
    if summary.answer:
        print(inert(summary.answer).strip(), end="\n\n")
    print(
        f"{summary.id}  {state_in_words(summary)}  {summary.agent}  {usage_in_words(summary.usage)}"
    )
    if summary.followed:
        print(f"Followed read-only. {one_line(summary.followed.reason, 2_000)}")
    if caps := summary.budget.limits():
        print("budget:", ", ".join(spent_of_cap(summary.usage, *cap) for cap in caps.items()))
    if summary.error and not summary.inbox:
        print(inert(summary.error))
    for message in summary.queued:
        if message.origin == "operator" and summary.state != "running":
            print(f"queued: {one_line(message.text, 80)}")
    for item in summary.inbox:
        print(f"\n{item_in_words(item)}")


def state_in_words(summary: Summary) -> str:
    if summary.resume_at:
        return f"waiting (resumes in {duration(summary.resume_at - time.time())})"
    if summary.state == "running" and summary.activity:
        return f"running ({summary.activity}, last heard {age(summary.progress_at)} ago)"
    return summary.state


def item_in_words(item: Item) -> str:
    said_twice = item.detail is not None and one_line(item.detail).startswith(item.title[:-1])
    lines = [f"{item.kind}: {inert(item.detail or '') if said_twice else item.title}"]
    if item.detail and not said_twice:
        lines.append(inert(item.detail))
    lines += [f"{name}: {in_full(value)}" for name, value in item.shown_arguments()]
    if item.diff:
        lines.append(in_full(item.diff.rstrip("\n")))
    if item.retry_at:
        lines.append(f"The limit resets in {duration(item.retry_at - time.time())}.")
    lines.append(f"agcon answer {item.id} {'|'.join(item.actions)}{host_flag()}")
    return textwrap.indent("\n".join(lines), "  ").lstrip()


def print_history(view: HistoryView, *, as_json: bool) -> None:
    if as_json:
        print_json(view)
        return
    rows = (
        (line.entry, line.role, f"{len(line.text):,}", one_line(f"{line.label} {line.text}", 100))
        for line in view.lines
    )
    print_table(("ENTRY", "ROLE", "SIZE", "TEXT"), rows, "The history is empty.")
    was = f" (now {view.characters_before:,})" if view.characters != view.characters_before else ""
    print(f"{view.characters:,} characters{was}")


def print_handoff_options(options: Sequence[HandoffOption]) -> None:
    rows = (
        (
            one.agent.id,
            one.agent.runtime,
            one.agent.model or "",
            one.agent.problem or "ready",
            "; ".join(one.left_behind) or "nothing",
        )
        for one in options
    )
    header = ("AGENT", "RUNTIME", "MODEL", "STATUS", "DOES NOT CARRY OVER")
    print_table(header, rows, "There is no other agent.")


def age(moment: float) -> str:
    return duration(time.time() - moment)
