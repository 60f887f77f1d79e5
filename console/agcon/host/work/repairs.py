"""Repairs to what a model is sent: checking them, filling them in, and previewing them."""

import json
from collections.abc import Sequence

from agcon.host.recording.journal import Live
from agcon.model.base import EntryId, new_entry_id
from agcon.model.brief import BRIEF_CHARACTERS, write_brief
from agcon.model.entries import (
    Entry,
    MarkEntry,
    MessageEntry,
    RepairEntry,
    TextEntry,
    ToolEntry,
)
from agcon.model.errors import ConflictError, NotFoundError, UsageError
from agcon.model.history import (
    COMPACTED,
    TRIM_CHARACTERS,
    recalled_history,
    text_of,
    visible_history,
)
from agcon.model.text import excerpt
from agcon.model.values import Repair
from agcon.protocol.commands import ShowHistory
from agcon.protocol.results import HistoryLine, HistoryView
from agcon.store import log

TAKES = {
    "drop": {"entry"},
    "edit": {"entry", "text"},
    "trim": {"limit"},
    "compact": {"text"},
    "rewind": {"entry"},
}
"""What each kind of repair reads."""
_SHORTEST_SUMMARY = 600


async def read_entries(live: Live) -> list[Entry]:
    await live.journal.flushed()
    return await live.journal.reader.run(log.entries, live.id)


def complete(repair: Repair, entries: Sequence[Entry]) -> Repair:
    """The repair as it is stored. Raises if it names nothing that it could act on."""
    _require_no_extras(repair)
    history = visible_history(entries)
    match repair.kind:
        case "compact":
            limit = min(max(_size(_lines(history)) // 3, _SHORTEST_SUMMARY), BRIEF_CHARACTERS)
            written = COMPACTED + write_brief(recalled_history(entries), limit=limit)
            return Repair(kind="compact", text=(repair.text or "").strip() or written)
        case "trim":
            limit = repair.limit or TRIM_CHARACTERS
            if not any(isinstance(e, ToolEntry) and len(text_of(e)) > limit for e in history):
                raise ConflictError(f"No tool result is longer than {limit:,} characters.")
            return Repair(kind="trim", limit=limit)
    if repair.entry is None:
        raise UsageError(f"Say which entry to {repair.kind} with --entry. See `agcon history`.")
    line = next((line for line in _lines(history) if line.entry == repair.entry), None)
    if line is None:
        raise NotFoundError(f"The model's history has no entry '{repair.entry}'.")
    if repair.kind == "edit" and line.role in ("world", "reasoning"):
        raise UsageError(f"A {line.role} entry can be dropped, but not edited.")
    if repair.kind == "edit" and not (repair.text or "").strip():
        raise UsageError("Give the entry's new text with --text.")
    return repair


def _require_no_extras(repair: Repair) -> None:
    given = repair.model_dump(exclude={"kind"}, exclude_none=True)
    if unused := given.keys() - TAKES[repair.kind]:
        raise UsageError(f"`{repair.kind}` takes no {' or '.join(sorted(unused))}.")


def latest_in_force(entries: Sequence[Entry]) -> EntryId | None:
    made = [entry.id for entry in entries if isinstance(entry, RepairEntry) and not entry.undone]
    return made[-1] if made else None


def view(entries: Sequence[Entry], repair: Repair | None) -> HistoryView:
    before = after = _lines(visible_history(entries))
    if repair and entries:
        place = entries[-1].model_dump(include={"position", "seq", "at", "agent"})
        trial = RepairEntry(id=new_entry_id(), repair=complete(repair, entries), **place)
        after = _lines(visible_history([*entries, trial]))
    return HistoryView(
        lines=tuple(after),
        characters=_size(after),
        characters_before=_size(before),
        undoable=latest_in_force(entries),
    )


def narrowed(whole: HistoryView, query: ShowHistory) -> HistoryView:
    lines = [line for line in whole.lines if query.entry in (None, line.entry)]
    earlier = 0 if query.newest is None else max(len(lines) - query.newest, 0)
    kept = (_cut(line, query.cut) if query.cut else line for line in lines[earlier:])
    return whole.model_copy(update={"lines": tuple(kept), "earlier": earlier})


def _cut(line: HistoryLine, limit: int) -> HistoryLine:
    label, text = excerpt(line.label, limit), excerpt(line.text, limit)
    left_out = len(line.text) - len(text)
    return line.model_copy(update={"label": label, "text": text, "left_out": left_out})


def _size(lines: Sequence[HistoryLine]) -> int:
    return sum(len(line.text) + len(line.label) for line in lines)


def _lines(history: Sequence[Entry]) -> list[HistoryLine]:
    return [line for entry in history if (line := _line(entry))]


def _line(entry: Entry) -> HistoryLine | None:
    text = text_of(entry)
    match entry:
        case MessageEntry():
            return HistoryLine(entry=entry.id, role=entry.origin, label="", text=text)
        case TextEntry(channel="reasoning"):
            return HistoryLine(entry=entry.id, role="reasoning", label=entry.agent, text=text)
        case TextEntry():
            return HistoryLine(entry=entry.id, role="agent", label=entry.agent, text=text)
        case ToolEntry():
            label = f"{entry.call.name} {json.dumps(entry.arguments, ensure_ascii=False)}"
            return HistoryLine(entry=entry.id, role="tool", label=label, text=text)
        case MarkEntry() if text:
            return HistoryLine(entry=entry.id, role="world", label="", text=text)
    return None
