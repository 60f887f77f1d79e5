"""What every screen has: the two bars, and the keys that lead elsewhere."""

from collections.abc import Iterable
from functools import cached_property
from typing import ClassVar, cast

from textual.app import ComposeResult
from textual.binding import Binding
from textual.screen import Screen
from textual.timer import Timer
from textual.widget import Widget

from agcon.model.errors import AgconError
from agcon.protocol.keeping import Hit
from agcon.ui.actions.context import Situation
from agcon.ui.actions.performer import Performer
from agcon.ui.actions.repertoire import ACTS, Act
from agcon.ui.paint.pieces import Hint
from agcon.ui.panes.bars import KeyBar, TopBar
from agcon.ui.state.fleet import Fleet
from agcon.ui.state.keymap import in_words
from agcon.ui.widgets.keys import bind, unbound

ECHO_SECONDS = 1 / 500


class Framed(Screen[None]):
    AUTO_FOCUS = ""
    BINDINGS = [
        bind("ctrl+t", "app.watch", "watch all conversations", name="watch"),
        bind("ctrl+f", "app.search", "search all conversations", name="search"),
        bind("ctrl+g", "next_item", "next inbox item", name="next_item"),
        bind("ctrl+n", "act('new')", "new conversation", name="new"),
        bind("R", "act('resume_all')", "resume all that are pending", name="resume_all"),
        bind("L", "act('away')", "what happened while you were away", name="away"),
        bind("H", "act('hosts')", "hosts", name="hosts"),
        bind("S", "act('settings')", "settings: add and test agents and hosts", name="settings"),
        bind("A", "act('elsewhere')", "conversations that started elsewhere", name="elsewhere"),
        bind("T", "act('tasks')", "tasks on a server", name="tasks"),
        unbound("act('prune')", "delete old conversations", name="prune"),
        unbound("act('demo')", "run the demo", name="demo"),
        bind("ctrl+p", "app.palette", "palette: every action, and the themes", name="palette"),
        bind("question_mark,f1", "app.help", "help", name="help"),
        bind("escape", "give_up"),
    ]
    SHOWS_ONE: ClassVar[bool] = False
    """Whether it is about the open conversation."""

    def __init__(self, fleet: Fleet, performer: Performer) -> None:
        super().__init__()
        self.fleet, self.performer = fleet, performer
        self._top, self._keys = TopBar(), KeyBar()

    def body(self) -> Iterable[Widget]:
        raise NotImplementedError

    def draw_body(self) -> None:
        raise NotImplementedError

    def reveal(self, widget: Widget) -> None:
        """So that one of its actions can run."""
        self.set_focus(widget)

    def arrive(self, hit: Hit | None = None) -> None:
        """Show the open conversation, before the next key is read."""
        while len(self.app.screen_stack) > 1:
            self.app.pop_screen()
        cast("Framed", self.app.screen).arrive(hit)

    @cached_property
    def _update_timer(self) -> Timer:
        """Textual's own makes a key wait up to 17 ms for its echo. We pace the rest ourselves."""
        return self.set_interval(ECHO_SECONDS, self._on_timer_update, pause=True)

    @property
    def context(self) -> Situation:
        return Situation(self.fleet.desk, self.app, self.fleet)

    def compose(self) -> ComposeResult:
        yield from (self._top, *self.body(), self._keys)

    def draw(self) -> None:
        if not (self.app.is_running and self._keys.is_mounted):
            return
        self._top.show_fleet(self.fleet, about_one=self.SHOWS_ONE)
        self.draw_body()
        if self.app.screen is self:  # A dialog shows its own keys.
            waiting = [("esc", "gives up waiting for the host…")]
            self._keys.show(waiting if self.performer.is_slow else self.hints(), self._ways_out())

    def hints(self) -> list[Hint]:
        """For the key bar: those that were rebound first, then those of the widget in focus."""
        keymap, active = self.fleet.seat.keymap, self.active_bindings.values()
        bindings = [one.binding for one in active if one.binding.show and one.binding.priority]
        # Textual puts a rebound key last, where a narrow bar has no room for it.
        bindings.sort(key=lambda one: one.id not in keymap.chosen)
        shown = {one.action: one for one in bindings}
        keys = ((keymap.shown(one.id or one), one) for one in shown.values())
        return [(key, one.description) for key, one in keys if key and self.offers(one)]

    def offers(self, binding: Binding) -> bool:
        """In the key bar and the palette. What a watcher would be refused is left out."""
        act = ACTS.get(binding.id or "")
        return act is None or not act.is_barred(self.fleet)

    def on_descendant_focus(self) -> None:
        self.draw()

    def on_screen_resume(self) -> None:
        self.fleet.seat.on_change()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        return action != "give_up" or self.performer.is_slow

    def action_give_up(self) -> None:
        self.performer.give_up()

    def action_next_item(self) -> None:
        """The first press goes to the item that is on show, unless letters answer it already."""
        needs, desk = self.fleet.inbox, self.fleet.desk
        if not needs:
            self.notify("Nothing needs you.")
            return
        keys = [(need.host, need.item.id) for need in needs]
        aimed = (desk.host, desk.aim.item.id) if desk.aim.item and self.SHOWS_ONE else None
        index = keys.index(aimed) + self.answers_items() if aimed and aimed in keys else 0
        host, item = needs[index % len(needs)]
        self.fleet.desks[host].open(item.conversation, item)
        self.arrive()

    def answers_items(self) -> bool:
        return False

    async def action_act(self, name: str) -> None:
        if name in ACTS:
            self.start(ACTS[name])
        else:
            await self.app.run_action(name)

    def start(self, act: Act) -> None:
        situation = self.context

        async def run() -> None:
            if await act.run(situation) and act.opens:
                self.arrive()

        try:
            act.check(situation)
        except AgconError as error:
            self.notify(str(error), severity="warning")
        else:
            self.performer.start(run, situation.desk if act.needs_host else None)

    def _ways_out(self) -> list[Hint]:
        keymap = self.fleet.seat.keymap
        keys = (one for one in self.active_bindings.items() if one[1].binding.id == "help")
        help_key = next((in_words(key) for key, _ in keys), "")
        return [one for one in ((help_key, "help"), (keymap.shown("detach"), "detach")) if one[0]]
