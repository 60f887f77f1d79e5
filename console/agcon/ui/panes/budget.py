"""The budget pane: spend against each cap, over time, and broken down."""

from collections.abc import Sequence
from typing import get_args

from agcon.model.spending import Gauge, Grouping, Point
from agcon.model.text import counted, dollars, duration
from agcon.model.usage import Usage
from agcon.protocol.spending import Spending, UsageReport
from agcon.ui.paint import figures
from agcon.ui.paint.pieces import BLANK, Piece, line, plain, words
from agcon.ui.state.opened import Opened
from agcon.ui.widgets.canvas import caption
from agcon.ui.widgets.keys import bind
from agcon.ui.widgets.scroller import Document

WIDE_CELLS = 76
TALL_ROWS = 18
_BLOCKS = " ▁▂▃▄▅▆▇█"
_GROUPINGS: tuple[Grouping, ...] = get_args(Grouping)


class BudgetPane(Document):
    BINDINGS = [
        bind("t", "group", "by turn, agent, model…", name="budget_pane.group", shown=True),
        bind("a", "scope", "all conversations", name="budget_pane.scope", shown=True),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._opened: Opened | None = None
        caption(self, title="4 Budget")

    def show_spend(self, opened: Opened | None) -> None:
        switched, self._opened = opened is not self._opened, opened
        pieces: list[Piece] = []
        if opened is None:
            pieces += plain("Spend and caps show here once a conversation has begun.", "muted")
        if opened and (problem := opened.spending.problem or opened.report.problem):
            pieces += plain(problem, "error")
        if opened and (spending := opened.spending.value):
            width, height = self.size
            pieces += _totals(spending)
            pieces += _plot(spending.series, width, 5 if height >= TALL_ROWS else 1)
            if report := opened.report.value:
                pieces += [BLANK, *_table(report, width, whole_host=opened.whole_host)]
        self.show(pieces, from_start=switched)

    def on_resize(self) -> None:
        self.show_spend(self._opened)

    def action_group(self) -> None:
        if opened := self._opened:
            opened.grouping = _GROUPINGS[(_GROUPINGS.index(opened.grouping) + 1) % len(_GROUPINGS)]
            opened.report.hurry()

    def action_scope(self) -> None:
        if opened := self._opened:
            opened.whole_host = not opened.whole_host
            opened.report.hurry()


def _totals(spending: Spending) -> list[Piece]:
    usage, burn = spending.usage, spending.burn
    cost = "cost unknown" if usage.cost_usd is None else dollars(usage.cost_usd)
    calls = "" if usage.model_calls is None else f"  {counted(usage.model_calls, 'model call')}"
    rate = f"{dollars(round(burn.usd, 2))}/h" if burn and burn.usd and spending.working else ""
    pieces: list[Piece] = [line((cost, "bold"), (calls, "muted"), right=((rate, "muted"),))]
    if gaps := _gaps(usage):
        pieces.append(words((gaps, "warning")))
    for gauge in (*spending.caps, *spending.today.caps):
        pieces += _gauge(gauge, working=bool(spending.working))
    if fill := spending.context:
        size = f" of {figures.short(fill.size)}" if fill.size else ""
        meter = figures.meter(fill.used, fill.size, 8) if fill.size else ()
        pieces.append(
            line(("context ", "muted"), (figures.short(fill.used) + size, ""), right=meter)
        )
    if usage.input_tokens is not None:
        counts = {
            "fresh": usage.fresh_tokens,
            "cached": usage.cached_tokens,
            "out": usage.output_tokens,
            "reasoning": usage.reasoning_tokens,
        }
        shown = (f"{figures.short(n)} {name}" for name, n in counts.items() if n)
        pieces.append(words(("tokens ", "muted"), (", ".join(shown) or "0", "")))
    times = f"{duration(usage.working_s or 0)} working, of {duration(spending.elapsed_s)}"
    return [*pieces, line(("time ", "muted"), (times, ""))]


def _gaps(usage: Usage) -> str:
    unpriced = usage.unpriced_calls - usage.unmetered_calls
    counts = ((usage.unmetered_calls, "unmetered call"), (unpriced, "unpriced call"))
    gaps = [counted(count, what) for count, what in counts if count > 0]
    return f"Not counted: {', '.join(gaps)}." if gaps else ""


def _gauge(gauge: Gauge, *, working: bool) -> list[Piece]:
    scope = ("today " if gauge.scope == "day" else "", "muted")
    pieces: list[Piece] = [
        line(scope, (gauge.in_words(), ""), right=figures.meter(gauge.spent, gauge.cap, 8))
    ]
    if working and gauge.seconds_left is not None and not gauge.reached:
        pieces.append(line((f"  about {duration(gauge.seconds_left)} left at this rate", "muted")))
    if gauge.soft:
        pieces += plain(f"Soft: {gauge.soft}", "warning", ("  ", ""))
    return pieces


def _plot(series: Sequence[Point], width: int, height: int) -> list[Piece]:
    """The running total from the first call to the last, in money where there is any."""
    if len(series) < 3 or width < 10 or not (series[-1].usd or series[-1].tokens):
        return []
    priced = bool(series[-1].usd)
    totals = [(point.at, float(point.usd) if priced else point.tokens) for point in series]
    start, span = totals[0][0], totals[-1][0] - totals[0][0]
    levels = []
    for column in range(1, width + 1):
        until = start + span * column / width + 1e-6
        total = max(value for at, value in totals if at <= until)
        levels.append(max(round(total / totals[-1][1] * height * 8), total > 0))
    rows: list[Piece] = [
        line(("".join(_BLOCKS[min(max(n - row * 8, 0), 8)] for n in levels), "accent"))
        for row in reversed(range(height))
    ]
    top = dollars(series[-1].usd) if priced else counted(series[-1].tokens, "token")
    end = (f"{top} by {figures.clock(start + span)}", "muted")
    return [*rows, line((figures.clock(start), "muted"), right=(end,))]


def _table(report: UsageReport, width: int, *, whole_host: bool) -> list[Piece]:
    wide = width >= WIDE_CELLS
    names = ("calls", "fresh", "cached", "out", "reason", "time") if wide else ("calls", "tokens")
    title = f"By {report.by}{', whole host' * whole_host}"
    pieces: list[Piece] = [line((title, "heading"), right=((_cells(names, "cost"), "muted"),))]
    for row in reversed(report.rows):
        use = row.usage
        parts = (use.fresh_tokens, use.cached_tokens, use.output_tokens, use.reasoning_tokens)
        cells = [figures.short(n) for n in (use.model_calls, *(parts if wide else [use.tokens]))]
        if wide:
            cells.append("?" if use.working_s is None else duration(use.working_s))
        figures_of_row = (_cells(cells, dollars(use.cost_usd)), "")
        pieces.append(line((row.label or row.key, ""), right=(figures_of_row,)))
    if report.left_out:
        pieces += plain(f"… and {report.left_out:,} older. `agcon usage` lists all.", "muted")
    return pieces


def _cells(cells: Sequence[str], cost: str) -> str:
    return "".join(f"{cell:>7}" for cell in cells) + f"{cost:>9}"
