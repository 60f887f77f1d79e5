"""What a model is shown of a timeline, once the operator's repairs are applied."""

from collections.abc import Iterable, Sequence

from agcon.model import events as ev
from agcon.model.base import EntryId
from agcon.model.entries import (
    Entry,
    MarkEntry,
    MessageEntry,
    ModelCallEntry,
    RepairEntry,
    TextEntry,
    ToolEntry,
)
from agcon.model.text import excerpt
from agcon.model.values import Repair, ToolResult
from agcon.model.world import World, describe_world

TRIM_CHARACTERS = 1_000
COMPACTED = "The earlier history was replaced by this summary. Carry on from it.\n\n"
"""Opens a summary that agcon wrote, as opposed to the operator's own."""


def visible_history(entries: Iterable[Entry]) -> list[Entry]:
    """Messages, replies, calls and world state, in order, without replies that broke off.

    A repair acts on what stands before it. Undoing one replays the history without it.
    """
    return _with_world_retold(_history(entries, recall=False))


def recalled_history(entries: Iterable[Entry]) -> list[Entry]:
    """With what agcon's own summaries stand for in their place, to write the next one from.

    A summary of a summary would lose the goal and the effects that must not be repeated.
    """
    return [entry for entry in _history(entries, recall=True) if not _is_own_summary(entry)]


def _history(entries: Iterable[Entry], *, recall: bool) -> list[Entry]:
    history: list[Entry] = []
    broken_off: set[EntryId] = set()
    for entry in entries:
        match entry:
            case ModelCallEntry(inferred=False) if entry.error or entry.ended_at is None:
                broken_off.add(entry.id)
            case TextEntry() if entry.model_call in broken_off:
                pass
            case RepairEntry(undone=False):
                before, history = history, _repaired(history, entry)
                if recall and entry.repair.kind == "compact" and _is_own_summary(history[0]):
                    history = [*before, *history]
            case MessageEntry() | TextEntry() | ModelCallEntry() | ToolEntry():
                history.append(entry)
            case MarkEntry(event=ev.WorldShown()):
                history.append(entry)
    return history


def _is_own_summary(entry: Entry) -> bool:
    return isinstance(entry, MessageEntry) and entry.text.startswith(COMPACTED)


def world_baseline(history: Sequence[Entry]) -> World | None:
    """The state that the model was last told of, in the history that it will be sent."""
    for entry in reversed(history):
        if isinstance(entry, MarkEntry) and isinstance(entry.event, ev.WorldShown):
            return entry.event.world
    return None


def reply_of(entry: Entry) -> EntryId | None:
    """The model call that produced an entry."""
    match entry:
        case TextEntry():
            return entry.model_call
        case ToolEntry():
            return entry.call.model_call
    return None


def text_of(entry: Entry) -> str:
    """The part of an entry that an edit replaces."""
    match entry:
        case MessageEntry() | TextEntry():
            return entry.text
        case ToolEntry(result=ToolResult(output=output)):
            return output
        case MarkEntry(event=ev.WorldShown(text=text)):
            return text
    return ""


def _with_world_retold(history: list[Entry]) -> list[Entry]:
    """Tell each world state against the one before it, whichever the repairs have left."""
    baseline = None
    for index, entry in enumerate(history):
        if isinstance(entry, MarkEntry) and isinstance(shown := entry.event, ev.WorldShown):
            retold = shown.model_copy(update={"text": describe_world(shown.world, baseline)})
            history[index], baseline = entry.model_copy(update={"event": retold}), shown.world
    return history


def _repaired(history: list[Entry], made: RepairEntry) -> list[Entry]:
    repair = made.repair
    if repair.kind == "compact":
        place = made.model_dump(include={"id", "position", "seq", "at", "agent", "execution"})
        return [MessageEntry(**place, text=repair.text or "", origin="note")]
    if repair.kind == "trim":
        return [_trimmed(entry, repair.limit or TRIM_CHARACTERS) for entry in history]
    index = next((n for n, entry in enumerate(history) if entry.id == repair.entry), None)
    if index is None:  # Its subject was the work of a repair that has been undone.
        return history
    return _repaired_at(history, index, repair)


def _repaired_at(history: list[Entry], index: int, repair: Repair) -> list[Entry]:
    before, subject, after = history[:index], history[index], history[index + 1 :]
    if repair.kind == "rewind":
        return _without_native([*before, subject], after)
    if repair.kind == "drop":
        return _without_native([*before, *after], [subject])
    edited = [*before, _with_text(subject, repair.text or ""), *after]
    return _without_native(edited, [subject] if isinstance(subject, TextEntry) else [])


def _without_native(history: list[Entry], altered: list[Entry]) -> list[Entry]:
    """A reply's exact form still holds its altered parts, so it can no longer be replayed."""
    replies = {reply_of(entry) for entry in altered}
    return [e.model_copy(update={"native": None}) if e.id in replies else e for e in history]


def _trimmed(entry: Entry, limit: int) -> Entry:
    if isinstance(entry, ToolEntry) and len(text_of(entry)) > limit:
        return _with_text(entry, excerpt(text_of(entry), limit))
    return entry


def _with_text(entry: Entry, text: str) -> Entry:
    if isinstance(entry, ToolEntry):
        result = entry.result or ToolResult(outcome="ok")
        return entry.model_copy(update={"result": result.model_copy(update={"output": text})})
    return entry.model_copy(update={"text": text})
