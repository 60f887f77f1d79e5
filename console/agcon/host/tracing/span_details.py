"""What lies behind one span, read from the log and cut to a size that a pane can take."""

import json
from collections.abc import Iterator
from sqlite3 import Connection

from agcon.host.work import repairs
from agcon.model import events as ev
from agcon.model.entries import (
    Entry,
    ItemEntry,
    MessageEntry,
    ModelCallEntry,
    RepairEntry,
    TextEntry,
    ToolEntry,
)
from agcon.model.history import reply_of
from agcon.model.spans import Span
from agcon.model.text import excerpt
from agcon.model.timeline import Timeline
from agcon.protocol.results import HistoryLine
from agcon.protocol.traces import Section, Sent, SpanDetail
from agcon.store import excerpts, log

SECTION_CHARACTERS = 20_000
LINE_CHARACTERS = 4_000
SENT_CHARACTERS = 60_000
SENT_ENTRIES = 200
_NEARBY_ENTRIES = 200


def read(db: Connection, span: Span, instructions: str | None) -> SpanDetail:
    """Without `instructions`, what the span's agent sends to a model is not known."""
    entry = log.entry(db, span.conversation, span.id)
    sections = tuple(
        Section(label=label, text=excerpt(text, SECTION_CHARACTERS))
        for label, text in _sections(db, span, entry)
        if text
    )
    more = isinstance(entry, ToolEntry) and (
        len(entry.result.output) > SECTION_CHARACTERS or entry.result.output_file is not None
        if entry.result
        else entry.output_file is not None
    )
    sent = None
    if instructions is not None and span.kind == "model_call" and not span.inferred:
        sent = _sent(db, span, instructions)
    return SpanDetail(span=span, sections=sections, sent=sent, more_output=more)


def _sections(db: Connection, span: Span, entry: Entry | None) -> Iterator[tuple[str, str | None]]:
    match entry:
        case ToolEntry():
            yield "Arguments", _json(entry.arguments)
            if entry.edited_arguments is not None:
                yield "Arguments as proposed", _json(entry.call.arguments)
            if entry.result:
                yield "Result", entry.result.output
                yield "Changes", "".join(diff.patch for diff in entry.result.diffs)
        case ModelCallEntry():
            yield from _reply(db, span, entry)
            yield "Error", entry.error
        case ItemEntry(item=item):
            yield "Asked", item.detail or item.title
            yield "Arguments", _json(item.arguments) if item.arguments else None
            if decision := entry.decision:
                who = f" (by {entry.decided_by})" if entry.decided_by else ""
                yield "Decision", f"{decision.action}{who}\n{decision.text or ''}".strip()
            yield "Expired", entry.expired
        case _ if span.kind in ("execution", "handoff"):
            yield from _ends(db, span)
        case _:
            yield "Reason", span.title


def _reply(db: Connection, span: Span, call: ModelCallEntry) -> Iterator[tuple[str, str]]:
    # Its calls are proposed along with its end, and so may lie just after it.
    after = excerpts.opened_between(db, span.conversation, span.position, log.END, _NEARBY_ENTRIES)
    parts = [entry for entry in after if reply_of(entry) == call.id]
    for channel, label in (("reasoning", "Reasoning"), ("text", "Reply")):
        texts = (e.text for e in parts if isinstance(e, TextEntry) and e.channel == channel)
        yield label, "\n\n".join(texts)
    calls = (e.call for e in parts if isinstance(e, ToolEntry))
    yield "Calls", "\n".join(f"{one.name} {_json(one.arguments, None)}" for one in calls)


def _ends(db: Connection, span: Span) -> Iterator[tuple[str, str | None]]:
    """What an execution, or the agent that was handed it, was told; and what came of it."""
    upto = log.END if span.end is None or span.kind == "handoff" else span.seq
    after = excerpts.opened_between(db, span.conversation, span.position, upto, 20)
    told = next((entry.text for entry in after if isinstance(entry, MessageEntry)), None)
    yield "Prompt" if span.kind == "execution" else "Note", told
    match excerpts.of_entry(db, span.conversation, span.id)[-1].event:
        case ev.ExecutionEnded(answer=answer, error=error):
            yield "Answer", answer
            yield "Error", error
        case ev.ExecutionLost(reason=reason):
            yield "Error", reason


def _sent(db: Connection, span: Span, instructions: str) -> Sent:
    entries = log.page(db, span.conversation, span.position, forward=False, limit=SENT_ENTRIES + 1)
    earlier = len(entries) > SENT_ENTRIES
    if any(isinstance(entry, RepairEntry) for entry in entries):
        # A repair can reach any distance back, and may have been undone since.
        records = log.records(db, span.conversation, upto=span.position - 1)
        entries, earlier = Timeline.replay(records).entries, False
    elif earlier:
        # Without its call, a reply that broke off would look as if it had been sent.
        calls = {entry.id for entry in entries}
        entries = [e for e in entries if not isinstance(e, TextEntry) or e.model_call in calls]
    lines = repairs.view(entries, None).lines
    kept: list[HistoryLine] = []
    room = SENT_CHARACTERS
    for line in reversed(lines[-SENT_ENTRIES:]):
        label, text = excerpt(line.label, LINE_CHARACTERS), excerpt(line.text, LINE_CHARACTERS)
        if (room := room - len(label) - len(text)) < 0:
            break
        kept.append(line.model_copy(update={"label": label, "text": text}))
    return Sent(
        lines=tuple(reversed(kept)),
        earlier=earlier or len(kept) < len(lines),
        instructions=excerpt(instructions, SECTION_CHARACTERS),
    )


def _json(value: object, indent: int | None = 2) -> str:
    return json.dumps(value, indent=indent, ensure_ascii=False)
