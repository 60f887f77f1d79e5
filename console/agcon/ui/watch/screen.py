"""The watch view: every conversation on every host as a live row."""

from collections.abc import Awaitable, Callable, Iterable, Sequence

from textual.binding import Binding
from textual.containers import Vertical
from textual.widget import Widget

from agcon.model.summary import Summary
from agcon.model.text import counted
from agcon.ui import actions
from agcon.ui.actions.context import Situation
from agcon.ui.actions.performer import Performer
from agcon.ui.actions.repertoire import Act
from agcon.ui.framed import Framed
from agcon.ui.state.fleet import Fleet
from agcon.ui.watch.table import Table
from agcon.ui.watch.tiles import MOST_TILES, TileScreen
from agcon.ui.widgets.canvas import Label, caption
from agcon.ui.widgets.keys import bind


async def _rename(situation: Situation, roots: Sequence[Summary]) -> None:
    await actions.keeping.rename(situation.on(situation.fleet.desk_of(roots[0].host)), roots[0])


_ON_SEVERAL: dict[str, Callable[[Situation, Sequence[Summary]], Awaitable[None]]] = {
    "resume": lambda s, roots: actions.several.resume(s, roots),
    "stop": lambda s, roots: actions.several.stop(s, roots),
    "message": lambda s, roots: actions.several.message(s, roots),
    "archive": lambda s, roots: actions.several.archive(s, roots),
    "delete": lambda s, roots: actions.several.delete(s, roots),
    "rename": _rename,
}


class WatchScreen(Framed):
    BINDINGS = [
        bind("t", "tile", "tile", name="watching.tile", shown=True),
        bind("r", "several('resume')", "resume", name="watching.resume", shown=True),
        bind("x", "several('stop')", "stop", name="watching.stop", shown=True),
        bind("m", "several('message')", "message", name="watching.message", shown=True),
        bind("e", "several('archive')", "archive", name="watching.archive", shown=True),
        bind("D", "several('delete')", "delete", name="watching.delete", shown=True),
        bind("f2", "several('rename')", "rename", name="watching.rename"),
        bind("escape", "back", "back", shown=True),
    ]

    def __init__(self, fleet: Fleet, performer: Performer) -> None:
        super().__init__(fleet, performer)
        self.table, self._heading = Table(fleet, self._open), Label()
        self._frame = Vertical(self._heading, self.table, id="watching")

    def body(self) -> Iterable[Widget]:
        yield self._frame

    def draw_body(self) -> None:
        table = self.table
        table.show_roots()
        self._heading.show(table.columns.heading())
        facts = [counted(len(table.rows), "conversation"), f"by {table.sort}"]
        facts += ["with archived"] * table.with_archived
        facts += [f"{len(table.marked)} marked"] * bool(table.marked)
        caption(self._frame, title=" · ".join(["Watch", *facts]))

    def offers(self, binding: Binding) -> bool:
        is_barred = self.fleet.seat.read_only and binding.action.startswith("several")
        return not is_barred and super().offers(binding)

    def on_mount(self) -> None:
        self.set_focus(self.table)
        self.table.show_roots()

    def on_resize(self) -> None:
        self.fleet.seat.on_change()

    def action_back(self) -> None:
        """One step: out of a wait, the marks, the filter, or the view."""
        if self.performer.is_slow:
            self.performer.give_up()
        elif self.table.marked:
            self.table.unmark()
        elif self.table.needle:
            self.table.action_unfilter()
        else:
            self.app.pop_screen()
        self.fleet.seat.on_change()

    async def action_tile(self) -> None:
        """The marked ones, or else those from the cursor on."""
        table = self.table
        table.show_roots()
        if roots := (table.marked or table.rows[table.cursor or 0 :])[:MOST_TILES]:
            if len(table.marked) > MOST_TILES:
                self.notify(f"These are the first {MOST_TILES} of {len(table.marked)}.")
            await self.app.push_screen(TileScreen(self.fleet, self.performer, roots))

    def action_several(self, verb: str) -> None:
        """The rows are settled on now, as the key is read."""
        self.table.show_roots()
        current = [self.table.current] if self.table.current else []
        roots = current if verb == "rename" else self.table.marked or current
        if not roots:
            self.notify("Choose a row first, with j and k.")
            return
        act = _ON_SEVERAL[verb]
        self.start(Act(lambda situation: act(situation, roots), changes=True, needs_host=False))

    def _open(self, root: Summary) -> None:
        if desk := self.fleet.desks.get(root.host):
            desk.open(root.id)
            self.arrive()
