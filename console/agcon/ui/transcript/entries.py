"""How each kind of timeline entry reads, other than streamed text and tool calls."""

from collections.abc import Sequence

from agcon.model import events as ev
from agcon.model.entries import (
    Entry,
    ItemEntry,
    MarkEntry,
    MessageEntry,
    RepairEntry,
    TextEntry,
    ToolEntry,
)
from agcon.model.text import counted, one_line
from agcon.model.values import PlanStep
from agcon.ui.paint import figures
from agcon.ui.paint.pieces import Piece, line, plain, words
from agcon.ui.transcript.attachments import saved_files

INDENT = ("  ", "")

_STEPS = {"completed": ("✓ ", "ok"), "in_progress": ("● ", "accent"), "pending": ("· ", "muted")}
_REPAIRS = {
    "drop": "Dropped an entry from what the model sees.",
    "edit": "Edited an entry of what the model sees.",
    "trim": "Trimmed the large results that the model sees.",
    "compact": "Replaced what the model sees of all above with a summary.",
    "rewind": "Rewound what the model sees. Effects outside are not undone.",
}


def entry_pieces(entry: Entry, *, unfolded: bool) -> list[Piece]:
    match entry:
        case MessageEntry(origin="operator"):
            heading = line(("you", "heading"), right=((figures.clock(entry.at), "muted"),))
            return [heading, *plain(entry.text)]
        case MessageEntry():
            return folded("note to the agent", entry.text, unfolded=unfolded)
        case ItemEntry():
            return _item(entry)
        case RepairEntry(repair=repair):
            undone = (" Undone.", "bold") if entry.undone else ("", "")
            pieces: list[Piece] = [words(("✎ ", "warning"), (_REPAIRS[repair.kind], ""), undone)]
            return pieces + (
                plain(repair.text, "muted", INDENT) if repair.text and unfolded else []
            )
        case MarkEntry(event=ev.HandedOff(source=source, target=target)):
            return [words((f"⇢ {source} handed off to ", "muted"), (target, "speaker"))]
        case MarkEntry(event=ev.Noted(text=text, level=level)):
            if "\n" not in text and (files := saved_files(text)):
                return files
            return plain(text, "warning" if level == "warning" else "", ("┃ ", "accent"))
        case MarkEntry(event=ev.PlanUpdated(steps=steps)):
            return _plan(steps, unfolded=unfolded)
    return []


def is_plan(entry: Entry) -> bool:
    return isinstance(entry, MarkEntry) and isinstance(entry.event, ev.PlanUpdated)


def folds(entry: Entry) -> bool:
    match entry:
        case TextEntry(channel="reasoning") | MessageEntry(origin="note") | ToolEntry():
            return True
        case RepairEntry(repair=repair):
            return bool(repair.text)
    return is_plan(entry)


def folded(label: str, text: str, *, unfolded: bool, latest: bool = False) -> list[Piece]:
    """A text that shows as one row, of its start or its latest words, until it is unfolded."""
    sample = text[-400:].rstrip().rpartition("\n")[2] if latest else text
    heading = line(
        (f"∴ {label} ", "muted"),
        ("" if unfolded else one_line(sample), "thought"),
        right=(("▾" if unfolded else "▸", "muted"),),
    )
    return [heading, *plain(text.strip(), "thought", INDENT)] if unfolded else [heading]


def _item(entry: ItemEntry) -> list[Piece]:
    """The card shows an open item. The transcript keeps what went wrong and what was decided."""
    item, pieces = entry.item, []
    if item.kind == "stalled" and entry.decision is None:
        return []
    if item.kind not in ("approval", "unknown_outcome", "handoff") and entry.ended_at:
        pieces = plain(
            item.title, "error" if item.kind == "failed" else "warning", ("! ", "urgent")
        )
    if decision := entry.decision:
        who = f"{entry.decided_by} chose " if entry.decided_by else ""
        said = f": {one_line(decision.text)}" if decision.text else ""
        verdict = f"↳ {who}{decision.action}{said}"
        about = f" · {item.title}" if item.call else ""
        pieces.append(line(INDENT, (verdict + about, "muted")))
    elif entry.expired:
        pieces += plain(f"↳ expired: {item.title.rstrip('.')}. {entry.expired}", "warning", INDENT)
    return pieces


def _plan(steps: Sequence[PlanStep], *, unfolded: bool) -> list[Piece]:
    """Unlike the rest, a plan shows in full until it is folded."""
    done = sum(step.status == "completed" for step in steps)
    title = f"{done} of {counted(len(steps), 'step')} done"
    mark = ("▸" if unfolded else "▾", "muted")
    pieces: list[Piece] = [line(("≡ plan ", "bold"), (title, "muted"), right=(mark,))]
    if not unfolded:
        pieces += [words(_STEPS[step.status], (step.text, ""), margin=INDENT) for step in steps]
    return pieces
