"""The rows at the top and the foot of the screen."""

from collections.abc import Sequence
from dataclasses import dataclass

from textual import events
from textual.message import Message
from textual.strip import Strip

from agcon.model.text import dollars
from agcon.ui.paint import figures
from agcon.ui.paint.pieces import Hint, Piece, Span, hint_rows, hints, line, words
from agcon.ui.state.desk import Desk
from agcon.ui.widgets.canvas import Canvas


def top_bar(desk: Desk) -> list[Piece]:
    """The host at a glance. Below it, whatever makes the rest of the screen doubtful."""
    board, link = desk.board, desk.link
    running = sum(root.state == "running" for root in board.roots)
    today = f"today {dollars(board.today_usd)}"
    if board.today_cap_usd is not None:
        today += f" of {dollars(board.today_cap_usd)}"
    host: Span = ("local ●", "ok") if link.is_live else ("local ○", "warning")
    agent = desk.roster.get(desk.agent_id) if desk.agent_id else None
    needs = f"{len(board.inbox)} need{'s' * (len(board.inbox) == 1)} you"
    pieces: list[Piece] = [
        line(
            (" agcon  ", "heading"),
            host,
            (f"   {running} running", "" if running else "muted"),
            (f"  {needs}", "urgent" if board.inbox else "muted"),
            (f"   {agent.confinement}" if agent else "", "muted"),
            right=((f"{today} ", "muted"),),
        )
    ]
    if link.problem:
        then = "It starts again when you act." if link.stopped else "Still trying…"
        stale = f"Stale for {figures.age(link.stale_since)}. "
        pieces.append(words((stale, "urgent"), (f"{link.problem} {then}", ""), margin=(" ", "")))
    if desk.agents.problem:
        pieces.append(words((desk.agents.problem, "error"), margin=(" ", "")))
    return pieces


class Tabs(Canvas):
    """Stands in for the panes that a narrow screen has no room for."""

    @dataclass
    class Clicked(Message):
        pane: str

    def __init__(self, labels: dict[str, str]) -> None:
        super().__init__()
        self._labels, self._active = labels, ""

    def show(self, active: str) -> None:
        self._active = active
        self.redraw()

    def strips(self, width: int, height: int) -> list[Strip]:
        tabs = (
            (f"[{label}]", "chosen") if pane == self._active else (f" {label} ", "muted")
            for pane, label in self._labels.items()
        )
        return self.painter.paint(line(*tabs), width)

    def on_click(self, event: events.Click) -> None:
        edge = 0
        for pane, label in self._labels.items():
            if event.x < (edge := edge + len(label) + 2):
                self.post_message(self.Clicked(pane))
                return


class KeyBar(Canvas):
    """As many of the keys in force as fit, and always the way to the rest and the way out."""

    def __init__(self) -> None:
        super().__init__()
        self._keys: Sequence[Hint] = ()
        self._always: Sequence[Hint] = ()

    def show(self, keys: Sequence[Hint], always: Sequence[Hint]) -> None:
        self._keys, self._always = keys, always
        self.redraw()

    def strips(self, width: int, height: int) -> list[Strip]:
        right = hints(self._always)
        rows = hint_rows(self._keys, width - sum(len(text) for text, _ in right) - 3)
        return self.painter.paint(
            line((" ", ""), *(rows[0].left if rows else ()), right=right), width
        )
