"""The trace pane: a waterfall in which each turn has its own scale."""

from collections.abc import Hashable
from dataclasses import dataclass

from rich.cells import cell_len, set_cell_size
from textual.message import Message

from agcon.model.base import EntryId
from agcon.model.spans import Span, SpanKind, SpanStatus
from agcon.model.text import dollars
from agcon.ui.paint import figures, pieces
from agcon.ui.paint.pieces import Line, line
from agcon.ui.state.outline import Outline, SpanRow
from agcon.ui.widgets.canvas import caption
from agcon.ui.widgets.keys import bind
from agcon.ui.widgets.rows import RowList

WIDE_CELLS = 90
"""From this width on there is room for tokens and cost."""

_KINDS: dict[SpanKind, tuple[str, str]] = {
    "execution": ("━", "muted"),
    "agent": ("━", "agent"),
    "model_call": ("■", "accent"),
    "tool": ("■", "ok"),
    "handoff": ("◆", "agent"),
    "wait": ("╌", "warning"),
    "gap": ("·", "error"),
}
_MARKS: dict[SpanStatus, pieces.Span] = {
    "running": ("●", "accent"),
    "waiting": ("?", "warning"),
    "ok": (" ", ""),
    "error": ("✗", "error"),
    "denied": ("⊘", "warning"),
    "cancelled": ("■", "muted"),
    "lost": ("◌", "error"),
    "unknown": ("◌", "warning"),
}
_WORK: tuple[SpanKind, ...] = ("model_call", "tool")


class TracePane(RowList[SpanRow]):
    BINDINGS = [
        bind("enter", "choose", "details", name="trace.details", shown=True),
        bind("space", "fold", "fold", name="trace.fold", shown=True),
        bind("e", "next_error", "next error", name="trace.next_error", shown=True),
        bind("s", "slowest", "slowest", name="trace.slowest", shown=True),
        bind("plus,equals_sign", "zoom(True)", "scale to this span", name="trace.scale_in"),
        bind("minus", "zoom(False)", "scale to the turn", name="trace.scale_out"),
        bind("O", "screen.open_output", "a tool's whole output", name="trace.output"),
    ]

    @dataclass
    class Pointed(Message):
        span: Span

    @dataclass
    class Opened(Message):
        span: Span

    def __init__(self) -> None:
        super().__init__()
        self._outline = Outline()
        self._layouts = -1
        self._folded: set[EntryId] = set()
        self._zoomed: Span | None = None
        self._slowest: Span | None = None
        self._frozen_at: float | None = None
        caption(self, title="3 Trace")

    @property
    def span(self) -> Span | None:
        return self._outline.spans.get(self.current.id) if self.current else None

    def show_trace(self, outline: Outline | None, problem: str, frozen_at: float | None) -> None:
        """`frozen_at` is when the host was last heard, if it is gone: open spans stop there."""
        self._frozen_at, self.empty = frozen_at, problem
        if outline and outline is not self._outline and self._is_part_of(outline):
            self._outline, self._layouts = outline, -1
        elif outline is not self._outline and (outline or self._outline.spans):
            self.show(())
            self._outline, self._layouts = outline or Outline(), -1
            self._folded, self._zoomed, self.needle = set(), None, ""
            self.footnote = ""
        if self._layouts != self._outline.layouts:
            at_end = self.cursor is None or self.cursor == len(self.rows) - 1
            self._lay_out()
            if at_end and self.rows:
                self.point_at(self.rows[-1].id)
        is_partial = self.has_focus and not self._outline.is_whole
        caption(self, title="3 Trace" + " · reading the earlier part…" * is_partial)
        self.redraw()

    def link(self, entry: EntryId) -> None:
        if span := self._outline.spans.get(entry):
            self._reveal(span)

    def key_of(self, row: SpanRow) -> Hashable:
        return row.id

    def matches(self, row: SpanRow, needle: str) -> bool:
        span = self._outline.spans[row.id]
        return needle in f"{span.kind} {span.name} {span.title} {span.status}".casefold()

    def line_of(self, row: SpanRow, width: int) -> Line:
        span, now = self._outline.spans[row.id], self._frozen_at or figures.now()
        wide = width >= WIDE_CELLS
        took = span.at_least + figures.took(span.seconds(now))
        right = f"{took:>7}" + (_figures(span) if wide else "")
        cells = max((width - len(right)) * (4 if wide else 6) // 10, 6)
        fold = "+" if span.id in self._folded else ""
        lead = f" {' ' * row.depth}{fold}{'~' * span.inferred}"
        name = _fitted(lead + _name(span, cells - 2 - len(lead)), cells - 2)
        title = _fitted(f" {span.title}".rstrip(), cells - 2 - cell_len(name))
        padding = " " * (cells - cell_len(name + title) - 1)
        style = "muted" if span.inherited else "bold" if span.kind == "execution" else ""
        bar = self._bar(span, now, width - len(right) - cells - 1)
        left = _MARKS[span.status], (name, style), (title + padding, "muted"), bar
        return line(*left, right=((right, "muted"),))

    def moved(self) -> None:
        if span := self.span:
            self.post_message(self.Pointed(span))

    def chosen(self, row: SpanRow) -> None:
        self.post_message(self.Opened(self._outline.spans[row.id]))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action in ("next_error", "slowest") and not self._outline.is_whole:
            return False
        return super().check_action(action, parameters)

    def action_fold(self) -> None:
        """On a span with nothing beneath it, fold its parent."""
        if span := self.span:
            subject = span.id if span.id in self._outline.parents else span.parent
            if subject:
                self._folded ^= {subject}
                self._lay_out()
                self.point_at(subject)

    def action_zoom(self, closer: bool) -> None:
        self._zoomed = self.span if closer else None
        self.footnote = f"scale: {self._zoomed.name}" if self._zoomed else ""
        self.redraw()

    def action_next_error(self) -> None:
        order = [self._outline.spans[row.id] for row in self._outline.rows]
        here = next((n for n, span in enumerate(order) if span is self.span), -1)
        onward = order[here + 1 :] + order[: here + 1]
        failed = (span for span in onward if span.status in ("error", "lost", "unknown"))
        self._go_to(next(failed, None), "No span has failed.")

    def action_slowest(self) -> None:
        """From the slowest call to the next slowest, and so on."""
        now = figures.now()

        def seconds(span: Span) -> tuple[float, int]:
            return span.seconds(now), -span.position

        calls = [span for span in self._outline.spans.values() if span.kind in _WORK]
        if (here := self.span) and here is self._slowest:
            calls = [span for span in calls if seconds(span) < seconds(here)] or calls
        self._slowest = max(calls, key=seconds, default=None)
        self._go_to(self._slowest, "There are no calls yet.")

    def _is_part_of(self, whole: Outline) -> bool:
        return not self._outline.is_whole and next(iter(self._outline.spans), None) in whole.spans

    def _go_to(self, span: Span | None, otherwise: str) -> None:
        if span is None:
            self.notify(otherwise)
            return
        self.action_unfilter()
        self._reveal(span)
        self.moved()

    def _reveal(self, span: Span) -> None:
        if hiding := self._folded & {one.parent for one in self._outline.lineage(span)}:
            self._folded -= hiding
            self._lay_out()
        self.point_at(span.id)

    def _lay_out(self) -> None:
        self._layouts = self._outline.layouts
        self.show(self._outline.unfolded_rows(self._folded))

    def _bar(self, span: Span, now: float, cells: int) -> pieces.Span:
        *_, turn = self._outline.lineage(span)
        scale = self._outline.spans.get(self._zoomed.id, turn) if self._zoomed else turn
        per_second = cells / max(scale.seconds(now), 0.001)
        start = (span.start - scale.start) * per_second
        end = start + span.seconds(now) * per_second
        if cells < 1 or end < 0 or start > cells:
            return "", ""
        first = min(max(int(start), 0), cells - 1)
        held_up = span.status == "waiting" and span.kind in _WORK
        glyph, style = _KINDS["wait" if held_up else span.kind]
        length = max(min(round(end), cells) - first, 1)
        return " " * first + glyph * length, "error" if span.status == "error" else style


def _name(span: Span, cells: int) -> str:
    """A model goes without its provider where both do not fit."""
    if span.kind == "model_call" and cell_len(span.name) > cells:
        return span.name.partition(":")[2] or span.name
    return span.name


def _fitted(text: str, cells: int) -> str:
    if cell_len(text) <= cells:
        return text
    return set_cell_size(text, cells - 1) + "…" if cells > 2 else ""


def _figures(span: Span) -> str:
    """Time to first token, tokens in and out, and cost."""
    first = "" if span.first_token_after is None else f"↦{figures.took(span.first_token_after)}"
    ended_call = span.kind == "model_call" and span.end is not None
    tokens = "unmetered" * ended_call
    if span.tokens:
        tokens = f"{figures.short(span.tokens.input)}→{figures.short(span.tokens.output)}"
    cost = dollars(span.cost) if ended_call or span.cost is not None else ""
    return f"{first:>8}{tokens:>13}{cost:>10}"
