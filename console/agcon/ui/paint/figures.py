"""Times, counts and states in the few cells that a pane has for them."""

import time
from collections import defaultdict
from decimal import Decimal

from rich.cells import cell_len, set_cell_size

from agcon.model.summary import State
from agcon.model.text import duration, one_line
from agcon.model.usage import WARNING_SHARE
from agcon.ui.paint.pieces import Span

_STATE_MARKS: dict[State, Span] = {
    "running": ("●", "accent"),
    "waiting": ("?", "urgent"),
    "pending": ("◌", "urgent"),
    "unknown": ("◌", "alarm"),
    "completed": ("✓", "ok"),
    "failed": ("✗", "error"),
    "cancelled": ("■", "muted"),
}
STATE_MARKS = defaultdict(lambda: _STATE_MARKS["unknown"], _STATE_MARKS)
"""A later host may have more states."""


def column(text: str, cells: int) -> str:
    """On one line, cut or padded to fill so many cells, of which the last is a gap."""
    words = one_line(text, cells * 2)
    if cell_len(words) >= cells:
        words = set_cell_size(words, max(cells - 2, 0)).rstrip() + "…"
    return set_cell_size(words, cells)


def now() -> float:
    return time.time()


def age(moment: float) -> str:
    return duration(now() - moment)


def took(seconds: float) -> str:
    if seconds < 0.9995:
        return f"{max(seconds, 0) * 1000:.0f}ms"
    if seconds < 59.95:
        return f"{seconds:.1f}s"
    whole = round(seconds)
    return f"{whole // 60}m{whole % 60:02}s" if whole < 3600 else duration(whole)


def clock(moment: float) -> str:
    """The time of day, with the date if it is not today's."""
    then = time.localtime(moment)
    return time.strftime("%H:%M" if then[:3] == time.localtime(now())[:3] else "%b %d %H:%M", then)


def short(count: int | None) -> str:
    if count is None:
        return "?"
    for size, suffix in ((10**9, "G"), (10**6, "M"), (10**3, "k")):
        if count >= size * 0.9995 and count >= 1000:
            return f"{count / size:.3g}{suffix}"
    return str(count)


def size(count: int) -> str:
    text = short(count)
    return f"{text} B" if text.isdigit() else f"{text[:-1]} {text[-1]}B"


def line_counts(added: int | None, removed: int | None) -> tuple[Span, ...]:
    counts = ((f" +{added}", "ok"), added), ((f" -{removed}", "error"), removed)
    return tuple(span for span, count in counts if count)


def meter(used: Decimal | float, cap: Decimal | float, cells: int = 10) -> tuple[Span, ...]:
    share = float(used) / float(cap) if cap else 1.0
    full = min(max(int(share * cells), share > 0), cells)
    style = "error" if share >= 1 else "warning" if share >= float(WARNING_SHARE) else "ok"
    return ("█" * full, style), ("░" * (cells - full), "line"), (f"{share:5.0%}", "muted")
