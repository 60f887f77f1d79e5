"""The rows at the top and the foot of the screen."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

from rich.cells import cell_len
from textual import events
from textual.message import Message
from textual.strip import Strip

from agcon.model.text import dollars
from agcon.protocol.greeting import version_skew
from agcon.ui.paint import figures
from agcon.ui.paint.hosts import host_mark, missed_in_words
from agcon.ui.paint.pieces import Hint, Line, Piece, Span, hint_rows, hints, line, words
from agcon.ui.state.desk import Desk
from agcon.ui.state.fleet import Fleet
from agcon.ui.widgets.canvas import Canvas, Label

MOST_PROBLEMS = 2
NEWS_SECONDS = 120

_INDENT = (" ", "")
_NAME = " agcon  "


class TopBar(Label):
    """The hosts at a glance. Below them, whatever makes the rest of the screen doubtful."""

    def show_fleet(self, fleet: Fleet, *, about_one: bool) -> None:
        """`about_one` says that the screen shows the open conversation."""
        desk, link = fleet.desk, fleet.desk.link
        pieces: list[Piece] = [_glance(fleet, self.app.size.width, about_one=about_one)]
        if link.problem and about_one:
            then = "It starts again when you act." if link.stopped else "Still trying…"
            stale = (f"Stale for {figures.age(link.stale_since)}. ", "urgent")
            pieces.append(words(stale, (f"{link.problem} {then}", ""), margin=_INDENT))
        of_host = desk.settings_problem or ""
        own = (one for one in fleet.preferences.problems if not of_host.startswith(one))
        skew = version_skew(link.welcome) if link.welcome and not link.remote else None
        problems = filter(None, [of_host, skew, *own])
        pieces += (words((text, "error"), margin=_INDENT) for text in [*problems][:MOST_PROBLEMS])
        self.show(*pieces, *_news(fleet))

    async def on_click(self, event: events.Click) -> None:
        if event.y == 0:
            await self.screen.run_action("app.palette" if event.x < len(_NAME) else "act('hosts')")
        else:
            self.press_hint(event)


def _glance(fleet: Fleet, width: int, *, about_one: bool) -> Line:
    desk, running, needs = fleet.desk, fleet.running, len(fleet.inbox)
    counts: list[Span] = [
        (f"  {running} running", "" if running else "muted"),
        (f"  {needs} need{'s' * (needs == 1)} you", "urgent" if needs else "muted"),
        ("   read-only" * (desk.read_only if about_one else fleet.seat.read_only), "bold"),
    ]
    today = _today(fleet)
    room = width - sum(len(text) for text, _ in counts) - len(today) - 10
    agent = desk.roster.get(desk.agent_id) if desk.agent_id and about_one else None
    return line(
        (_NAME, "heading"),
        *_hosts(fleet, room, desk if about_one else None),
        *counts,
        (f"   {agent.confinement}" if agent else "", "muted"),
        right=((f"{today} ", "muted"),),
    )


def _hosts(fleet: Fleet, room: int, front: Desk | None) -> list[Span]:
    """Where they do not all fit, the one in front stays, and the others are counted."""
    marks = {desk: host_mark(desk.link) for desk in fleet.desks.values()}
    if front and len(marks) > 1:
        marks[front] = (f"[{marks[front][0]}]", marks[front][1])
    spans = list(marks.values())
    if len(spans) > 1 and sum(cell_len(text) + 1 for text, _ in spans) > room:
        lives = [desk.link.is_live for desk in marks if desk is not front]
        counted = ((sum(lives), "●", "ok"), (lives.count(False), "○", "warning"))
        spans = [marks[front]] if front else []
        spans += (
            (f"{'+' * bool(front)}{count} {mark}", style) for count, mark, style in counted if count
        )
    return [(f"{text} ", style) for text, style in spans]


def _today(fleet: Fleet) -> str:
    """A cap belongs to one host, so it is shown only if every host has one."""
    boards = [desk.board for desk in fleet.desks.values() if desk.link.welcome]
    spent = f"today {dollars(sum((board.today_usd for board in boards), Decimal(0)))}"
    caps = [board.today_cap_usd for board in boards if board.today_cap_usd is not None]
    return f"{spent} of {dollars(sum(caps, Decimal(0)))}" if 0 < len(caps) == len(boards) else spent


def _news(fleet: Fleet) -> list[Piece]:
    absences = (desk.absence for desk in fleet.desks.values())
    recent = (one for one in absences if figures.now() - one.told_at < NEWS_SECONDS)
    if not (digests := [one.digest.value for one in recent if one.digest.value]):
        return []
    more = hints([(fleet.seat.keymap.shown("away"), "details")])
    return [line((" While you were away: ", "bold"), (missed_in_words(digests), ""), right=more)]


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

    def on_click(self, event: events.Click) -> None:
        self.press_hint(event)

    def strips(self, width: int, height: int) -> list[Strip]:
        right = hints(self._always)
        rows = hint_rows(self._keys, width - sum(len(text) for text, _ in right) - 3)
        return self.painter.paint(
            line((" ", ""), *(rows[0].left if rows else ()), right=right), width
        )
