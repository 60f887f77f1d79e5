"""All that the operator needs to read before settling an inbox item."""

import json

from agcon.model.base import JsonObject
from agcon.model.inbox import Item
from agcon.model.text import duration, in_full, one_line
from agcon.protocol.results import Evidence
from agcon.ui.paint import figures
from agcon.ui.paint.pieces import NO_MARGIN, Piece, Span, line, patch, plain, portions, words

_QUOTED = ("│ ", "line")
_WITH_FINDINGS = ("unknown_outcome", "stalled", "interrupted")


def essentials(item: Item) -> list[Piece]:
    """What it is about. For an approval, all that will run."""
    pieces: list[Piece] = []
    if item.tool and item.kind != "stalled":
        pieces.append(words((in_full(item.tool), "bold")))
    elif not (item.detail and one_line(item.detail).startswith(item.title[:-1])):
        pieces += plain(item.title, "bold")
    pieces += argument_pieces(dict(item.shown_arguments()))
    if item.detail:
        pieces += plain(item.detail)
    if item.retry_at:
        left = item.retry_at - figures.now()
        reset = f"resets in {duration(left)}" if left > 0 else "has reset"
        pieces.append(words((f"The limit {reset}.", "warning")))
    return pieces


def background(item: Item, evidence: Evidence | None, *, brief: bool) -> list[Piece]:
    """The diff, and what is known of the time since.

    If `brief`, only the lines that change, and the last line of any output.
    """
    path = (item.arguments or {}).get("path")
    diff = in_full(item.diff or "")
    if brief:
        diff = "\n".join(row for row in diff.split("\n") if row.startswith(("+", "-", "‹", "[")))
    pieces = patch(diff, named=path) if diff else []
    if evidence is None or evidence.item.id != item.id:
        return pieces
    findings = evidence.findings()
    if item.kind not in _WITH_FINDINGS:
        findings = findings[-1:] if evidence.world_changes else []
    for label, text in findings:
        if brief and label == "Output so far":
            text = text.rpartition("\n")[2]
        if "\n" not in text:
            pieces.append(words((f"{label}: ", "muted"), (text, "")))
            continue
        pieces += [line((f"{label}:", "muted")), *plain(text, margin=_QUOTED)]
    return pieces


def argument_pieces(arguments: JsonObject, margin: Span = NO_MARGIN) -> list[Piece]:
    """Every argument, with nothing in it able to hide."""
    pieces: list[Piece] = []
    for name, value in arguments.items():
        first, *rest = portions(in_full(as_text(value)))
        pieces.append(words((f"{in_full(name)}: ", "muted"), (first, ""), margin=margin))
        pieces += [words((part, ""), margin=margin) for part in rest]
    return pieces


def as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
