"""Up to four live transcripts side by side. Nothing here changes anything."""

from collections.abc import Iterable, Sequence

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Grid, Vertical
from textual.widget import Widget

from agcon.model.summary import Summary
from agcon.model.text import dollars
from agcon.ui.actions.performer import Performer
from agcon.ui.framed import Framed
from agcon.ui.paint import figures
from agcon.ui.paint.hosts import host_mark
from agcon.ui.paint.pieces import Hint, Line, line
from agcon.ui.state.desk import Desk
from agcon.ui.state.fleet import Fleet
from agcon.ui.state.reading import Reading
from agcon.ui.transcript.view import Transcript
from agcon.ui.watch.columns import doing
from agcon.ui.widgets.canvas import Label, caption
from agcon.ui.widgets.keys import bind

MOST_TILES = 4


class Tile(Vertical):
    def __init__(self, desk: Desk, root: Summary, label: str) -> None:
        super().__init__()
        self.desk, self.conversation, self.transcript = desk, root.id, Transcript()
        self._label, self._status = label, Label()
        self._reading: Reading | None = None

    def compose(self) -> ComposeResult:
        yield from (self.transcript, self._status)

    def on_mount(self) -> None:
        self.run_worker(self._follow())

    def show(self) -> None:
        summary = self.desk.board.get(self.conversation)
        caption(self, title=f"{self._label}{summary.title if summary else 'deleted'}")
        if self._reading:
            self.transcript.show(self._reading, summary)
        self._status.show(self._standing(summary) if summary else line(("deleted", "warning")))

    def _standing(self, summary: Summary) -> Line:
        if not self.desk.link.is_live:
            return line(host_mark(self.desk.link))
        facts = f"{figures.age(summary.progress_at)}  {dollars(summary.usage.cost_usd)}"
        mark = figures.STATE_MARKS[summary.state]
        return line(mark, (" ", ""), doing(summary), right=((facts, "muted"),))

    async def _follow(self) -> None:
        async with self.desk.tile(self.conversation) as reading:
            self._reading = reading
            await reading.pages.keep()


class TileScreen(Framed):
    BINDINGS = [
        bind("enter", "open", "open", name="tiles.open", shown=True),
        bind("tab", "app.focus_next", "next tile", name="tiles.next", shown=True),
        bind("shift+tab", "app.focus_previous"),
        *(bind(str(number + 1), f"choose({number})") for number in range(MOST_TILES)),
        bind("escape", "back", "back", shown=True),
    ]

    def __init__(self, fleet: Fleet, performer: Performer, roots: Sequence[Summary]) -> None:
        super().__init__(fleet, performer)
        many = len(fleet.desks) > 1
        self.tiles = [
            Tile(fleet.desks[root.host], root, f"{number} " + f"{root.host} · " * many)
            for number, root in enumerate(roots, 1)
        ]

    def body(self) -> Iterable[Widget]:
        yield Grid(*self.tiles, classes=f"-of-{len(self.tiles)}")

    def draw_body(self) -> None:
        for tile in self.tiles:
            tile.show()

    def hints(self) -> list[Hint]:
        """Not those of the transcript, whose keys these take over."""
        own = (one for one in self.BINDINGS if isinstance(one, Binding) and one.show)
        return [(self.fleet.seat.keymap.shown(one), one.description) for one in own]

    def on_mount(self) -> None:
        self.action_choose(0)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        """A transcript offers these, but they belong to the main screen."""
        return action not in ("open_entry", "repair") and super().check_action(action, parameters)

    def action_choose(self, number: int) -> None:
        if number < len(self.tiles):
            self.set_focus(self.tiles[number].transcript)

    def action_open(self) -> None:
        tile = next((one for one in self.tiles if one.transcript is self.focused), None)
        if (
            tile
            and tile.desk in self.fleet.desks.values()
            and tile.desk.board.get(tile.conversation)
        ):
            tile.desk.open(tile.conversation)
            self.arrive()
        else:
            self.notify("That conversation is gone.")

    def action_back(self) -> None:
        if self.performer.is_slow:
            self.performer.give_up()
        else:
            self.app.pop_screen()
