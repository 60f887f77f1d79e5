"""Results as text for people and as JSON for scripts. Outside text is made inert for both."""

import json
import time
from collections.abc import Sequence

from pydantic_core import to_jsonable_python

from agcon.cli.items import item_as_block
from agcon.cli.listing import age as age
from agcon.cli.progress import note
from agcon.cli.table import Column, print_table
from agcon.cli.terminal import paint, style_of
from agcon.model.inbox import Item
from agcon.model.summary import Summary
from agcon.model.text import duration, inert, one_line
from agcon.model.usage import spent_of_cap, usage_in_words
from agcon.protocol.results import HandoffOption, HistoryView


def print_json(value: object) -> None:
    print(json.dumps(to_jsonable_python(value)), flush=True)


def print_summary(summary: Summary, *, as_json: bool, with_answer: bool = True) -> None:
    if as_json:
        print_json(summary)
        return
    if summary.answer and with_answer:
        print(inert(summary.answer).strip(), end="\n\n")
    state = paint(one_line(state_in_words(summary)), style_of(summary.state))
    print(f"{summary.id}  {state}  {one_line(summary.agent)}  {usage_in_words(summary.usage)}")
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
    return item_as_block(item.model_dump(mode="json"))


def print_history(view: HistoryView, *, as_json: bool) -> None:
    if as_json:
        print_json(view)
        return
    rows = (
        (line.entry, line.role, f"{len(line.text):,}", f"{line.label} {line.text}")
        for line in view.lines
    )
    header = ("ENTRY", "ROLE", Column("SIZE", "figure"), Column("TEXT", "prose"))
    print_table(header, rows, "The history is empty.")
    was = f" (now {view.characters_before:,})" if view.characters != view.characters_before else ""
    note(f"{view.characters:,} characters{was}")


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
    header = (
        "AGENT",
        Column("RUNTIME", spare=True),
        Column("MODEL", spare=True),
        Column("STATUS", "advice"),
        Column("DOES NOT CARRY OVER", "advice"),
    )
    print_table(header, rows, "There is no other agent.")
