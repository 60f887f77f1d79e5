"""A tool call in the transcript: one row, and its arguments and output when it is unfolded."""

from agcon.model.entries import ToolEntry
from agcon.model.summary import Summary
from agcon.model.text import as_a_terminal_leaves_it, one_line
from agcon.model.values import ToolOutcome
from agcon.ui.paint import figures
from agcon.ui.paint.items import argument_pieces, as_text
from agcon.ui.paint.pieces import Piece, Span, line, patch, plain, words
from agcon.ui.transcript.attachments import saved_files

MARGIN = ("  │ ", "line")
TAIL_LINES = 3

_OUTCOMES: dict[ToolOutcome, tuple[Span, str]] = {
    "ok": (("✓", "ok"), ""),
    "error": (("✗", "error"), "failed"),
    "denied": (("⊘", "warning"), "denied"),
    "cancelled": (("■", "muted"), "cancelled"),
    "unknown": (("◌", "warning"), "outcome unknown"),
}
_WAITS = {"approval": "needs approval", "unknown_outcome": "outcome unknown", "stalled": "silent"}


def status(entry: ToolEntry, summary: Summary | None) -> tuple[Span, str]:
    """A mark and a few words. A call whose owner has died is never shown as running."""
    if result := entry.result:
        mark, outcome = _OUTCOMES[result.outcome]
        if result.by_operator or entry.started_at is None or entry.ended_at is None:
            return mark, outcome or "by the operator" * result.by_operator
        return mark, f"{outcome} {figures.took(entry.ended_at - entry.started_at)}".strip()
    for item in summary.inbox if summary else ():
        if item.call == entry.id:
            return ("?", "urgent"), _WAITS.get(item.kind, "needs you")
    if summary is None or summary.state not in ("running", "waiting"):
        return ("◌", "warning"), "interrupted" if entry.started_at else "not started"
    if entry.started_at is None and entry.call.owned:
        return ("·", "muted"), "not started"
    return ("●", "accent"), f"running {figures.age(entry.started_at or entry.at)}"


def tool_pieces(entry: ToolEntry, state: tuple[Span, str], *, unfolded: bool) -> list[Piece]:
    call, result, (mark, outcome) = entry.call, entry.result, state
    diffs = result.diffs if result else ()
    counts = figures.line_counts(sum(d.added for d in diffs), sum(d.removed for d in diffs))
    title = call.title
    if entry.edited_arguments is not None:
        title = f"(edited) {' '.join(map(as_text, entry.edited_arguments.values()))}"
    pieces: list[Piece] = [
        line(
            mark,
            (f" {call.name} ", "bold"),
            (one_line(title), "muted"),
            right=(*counts, (f" {outcome} {'▾' if unfolded else '▸'}", "muted")),
        )
    ]
    output = result.output if result else entry.tail
    if not unfolded:
        if output.strip() and (result is None or result.outcome == "error"):
            tail = as_a_terminal_leaves_it(output[-2_000:]).rstrip().split("\n")[-TAIL_LINES:]
            pieces += [line(MARGIN, (row, "muted")) for row in tail]
        return pieces + saved_files(output, MARGIN)
    pieces += argument_pieces(entry.arguments, MARGIN)
    for diff in diffs:
        pieces += patch(diff.patch, MARGIN, entry.arguments.get("path"))
    if output.strip():
        pieces += plain(as_a_terminal_leaves_it(output).rstrip(), margin=MARGIN)
    if result and result.output_file:
        pieces.append(words(("… open this call for all of its output", "muted"), margin=MARGIN))
    return pieces
