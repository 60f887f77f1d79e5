"""One conversation as a row of a table that fits any width."""

import re

from agcon.model.summary import Summary
from agcon.model.text import dollars, duration, one_line
from agcon.ui.actions.choices import KIND_NAMES
from agcon.ui.paint import figures
from agcon.ui.paint.pieces import Line, Span, line

STATE_CELLS = 13
AGENT_CELLS = 12
MOST_HOST_CELLS = 12
ROOMY_CELLS = 100
LONG_SILENCE_SECONDS = 60

_MARKDOWN = re.compile(r"(?<!\S)#{1,6} |\*\*|`|\|(?: ?:?-{3,}:? ?\|)+ ?")
_FIGURES = "{:>6}{:>7}{:>9}"


class Columns:
    def __init__(self, width: int, hosts: list[str]) -> None:
        self._host = min(max(map(len, hosts)) + 2, MOST_HOST_CELLS) if len(hosts) > 1 else 0
        self._agent = AGENT_CELLS if width >= ROOMY_CELLS else 0
        self._state = STATE_CELLS if width >= ROOMY_CELLS else 2
        free = width - 2 - self._state - self._host - self._agent - len(_FIGURES.format("", "", ""))
        self._title = max(min(free * 2 // 5, 48), min(free // 2, 26), 8)

    def heading(self) -> Line:
        names = ("State" * bool(self._agent), "Host", "Conversation", "Agent", "Now")
        cells = self._fitted(*((name, "muted") for name in names))
        return line(
            ("   ", ""), *cells, right=((_FIGURES.format("Plan", "Quiet", "Spend") + " ", "muted"),)
        )

    def row(self, root: Summary, *, marked: bool, unread: bool, stale_since: float | None) -> Line:
        mark, style = figures.STATE_MARKS[root.state]
        state, now = "archived" if root.archived else str(root.state), doing(root)
        if stale_since is not None:
            mark, style, state = "○", "warning", "stale"
            now = (f"was {root.state} {figures.age(stale_since)} ago", "warning")
        cells = self._fitted(
            (f"{mark} {state}" if self._agent else mark, style),
            (root.host, "accent"),
            (root.title, "bold" if unread else ""),
            (root.agent, "agent"),
            now,
        )
        done = sum(step.status == "completed" for step in root.plan)
        is_silent = (
            root.state == "running" and figures.now() - root.progress_at > LONG_SILENCE_SECONDS
        )
        right = (
            (f"{f'{done}/{len(root.plan)}' * bool(root.plan):>6}", ""),
            (f"{figures.age(root.progress_at):>7}", "urgent" if is_silent else "muted"),
            (f"{dollars(root.usage.cost_usd):>9}", ""),
        )
        return line(("* " if marked else "  ", "key"), *cells, right=right)

    def _fitted(self, state: Span, host: Span, title: Span, agent: Span, now: Span) -> list[Span]:
        sized = zip(
            (state, host, title, agent),
            (self._state, self._host, self._title, self._agent),
            strict=True,
        )
        return [
            *((figures.column(text, cells), style) for (text, style), cells in sized if cells),
            now,
        ]


def doing(root: Summary) -> Span:
    """What it is busy with, or why it is not."""
    if root.inbox:
        item, more = root.inbox[0], len(root.inbox) - 1
        count = f" (+{more})" * bool(more)
        return f"{KIND_NAMES[item.kind]}{count}: {one_line(item.title)}", "urgent"
    if root.resume_at:
        return f"resumes by itself in {duration(root.resume_at - figures.now())}", "warning"
    if root.followed:
        return f"followed: {root.followed.reason}", "muted"
    if root.state == "running":
        *_, deepest = (one for one in root.family() if one.state == "running")
        whose = "" if deepest is root else f"{deepest.agent}: "
        return whose + (deepest.activity or "running"), ""
    if root.error:
        return one_line(root.error), "error"
    return _MARKDOWN.sub("", one_line(root.answer or root.state)), "muted"
