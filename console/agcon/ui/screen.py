"""The main screen: one conversation in its panes, and the keys that act on it."""

from collections.abc import Iterable

from textual.binding import Binding
from textual.widget import Widget

from agcon.model.errors import AgconError, UsageError
from agcon.model.inbox import Item
from agcon.protocol.keeping import Hit
from agcon.ui import actions
from agcon.ui.actions.choices import ANSWER_NAMES, SHARED_NAMES, Offer, offers
from agcon.ui.actions.context import Situation
from agcon.ui.actions.performer import Action, Performer
from agcon.ui.actions.repertoire import ACTS
from agcon.ui.curtain import Curtained
from agcon.ui.framed import Framed
from agcon.ui.paint.pieces import Hint
from agcon.ui.panes.composer import Composer
from agcon.ui.panes.deck import Deck, Pane
from agcon.ui.panes.trace import TracePane
from agcon.ui.state.desk import Desk
from agcon.ui.state.fleet import Fleet
from agcon.ui.widgets.keys import bind, unbound

_WRITING = ("write", "screen.file('restore')", "screen.file('mention')", "screen.repair(")


class MainScreen(Framed, Curtained):
    BINDINGS = [
        bind("i", "write", "write", name="write", shown=True),
        bind("r", "act('resume')", "resume", name="resume", shown=True),
        bind("h", "act('handoff')", "hand off", name="handoff", shown=True),
        bind("b", "act('budget')", "budget", name="budget", shown=True),
        bind("x", "act('stop')", "stop", name="stop", shown=True),
        bind("f", "act('fork')", "fork", name="fork", shown=True),
        bind("z", "zoom", "zoom", name="zoom", shown=True),
        bind("v", "act('history')", "what the model sees, to repair it", name="history"),
        bind("u", "act('undo')", "undo the latest repair", name="undo"),
        bind("V", "act('world')", "what the agent is told of its surroundings", name="world"),
        bind("I", "act('abilities')", "what the agent can do", name="abilities"),
        bind("P", "act('grants')", "what is always allowed, to revoke it", name="grants"),
        bind("f2", "act('rename')", "rename", name="rename"),
        unbound("act('archive')", "archive, or bring back", name="archive"),
        unbound("act('delete')", "delete", name="delete"),
        unbound("act('export')", "export to a file", name="export"),
        bind("o", "read_item", "read all of the item", name="read_item"),
        bind("tab", "app.focus_next", "next pane", name="next_pane"),
        bind("shift+tab", "app.focus_previous", "previous pane", name="previous_pane"),
        bind("0", "pane('lists')", "list of conversations", name="pane.lists"),
        bind("1", "pane('conversation')", "conversation pane", name="pane.conversation"),
        bind("2", "pane('workspace')", "workspace pane", name="pane.workspace"),
        bind("3", "pane('trace')", "trace pane", name="pane.trace"),
        bind("4", "pane('budget')", "budget pane", name="pane.budget"),
        *(bind(key, f"answer('{name}')", name=name) for key, name in ANSWER_NAMES.items()),
    ]
    SHOWS_ONE = True

    def __init__(self, fleet: Fleet, performer: Performer) -> None:
        super().__init__(fleet, performer)
        self.deck = Deck(fleet)

    @property
    def desk(self) -> Desk:
        return self.fleet.desk

    @property
    def context(self) -> Situation:
        return Situation(self.desk, self.app, self.fleet, self.deck.talk.transcript.current)

    def body(self) -> Iterable[Widget]:
        yield self.deck

    def draw_body(self) -> None:
        self.deck.show()

    def reveal(self, widget: Widget) -> None:
        self.deck.go_to(self.deck.pane_of(widget), widget)

    def arrive(self, hit: Hit | None = None) -> None:
        if self.app.screen is not self:
            super().arrive(hit)
            return
        talk = self.deck.talk
        self.deck.go_to("conversation", talk.composer if self.desk.blank else None)
        self.draw()
        if hit and hit.role != "title":
            talk.transcript.land_on(hit.entry, hit.position, hit.match)

    def hints(self) -> list[Hint]:
        talk, shown = self.deck.talk, self.desk.keymap.shown
        general = [(shown("watch"), "watch"), (shown("search"), "search all")]
        general += [] if self.fleet.seat.read_only else [(shown("new"), "new")]
        own = (
            talk.composer.hints if self.focused is talk.composer else self._as_now(super().hints())
        )
        if self.focused is talk.transcript and talk.transcript.current is None:
            general.append(("j k", "choose an entry"))
        return [hint for hint in dict([*own, *general]).items() if hint[0]]

    def _as_now(self, hints: list[Hint]) -> list[Hint]:
        """A key that the item takes has the item's word, and one with nothing to do is left out."""
        keymap, summary = self.desk.keymap, self.desk.summary
        now: dict[Hint, str] = {}
        for name in SHARED_NAMES.values():
            usual = (keymap.shown(name), keymap.usual[name].description)
            if offer := self._offer(name):
                now[usual] = offer.label
            elif summary is None or ACTS[name].is_moot(summary):
                now[usual] = ""
        said = ((key, now.get((key, label), label)) for key, label in hints)
        return [(key, label) for key, label in said if label]

    def offers(self, binding: Binding) -> bool:
        writes = binding.action.startswith(_WRITING) or binding in Composer.BINDINGS
        return not (self.desk.read_only and writes) and super().offers(binding)

    def answers_items(self) -> bool:
        return self.deck.item_keys_act

    def perform(self, action: Action, subject: Item | None = None) -> None:
        self.performer.start(action, self.desk, subject)

    def on_mount(self) -> None:
        self.draw()

    def on_screen_resume(self) -> None:
        self.desk.aim.uncovered()

    def on_conversation_pane_keys_changed(self) -> None:
        self.fleet.seat.on_change()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        match action:
            case "answer":
                return self._offer(str(parameters[0])) is not None
            case "open_entry":
                return self.deck.talk.transcript.current is not None
            case "read_item":
                return self.desk.aim.item is not None
        return super().check_action(action, parameters)

    def action_pane(self, pane: Pane) -> None:
        self.deck.go_to(pane)

    def action_write(self) -> None:
        self.deck.go_to("conversation", self.deck.talk.composer)

    def action_zoom(self) -> None:
        self.deck.zoomed = not self.deck.zoomed
        self.deck.lay_out()

    def action_read_item(self) -> None:
        context = self.context
        if item := self.desk.aim.item:
            self.perform(lambda: actions.answers.read_item(context, item))

    def action_answer(self, name: str) -> None:
        if offer := self._offer(name):
            self._answer(offer)

    async def action_act(self, name: str) -> None:
        if name in SHARED_NAMES.values() and (offer := self._offer(name)):
            self._answer(offer)
        else:
            await super().action_act(name)

    def action_repair(self, kind: "actions.repairs.Kind") -> None:
        context = self.context

        async def repair() -> None:
            context.desk.require_operating()
            if context.entry is None:
                raise UsageError("Choose an entry first, with j and k.")
            await actions.repairs.repair(context, context.summary.id, kind, context.entry.id)

        self.perform(repair)

    def action_open_entry(self) -> None:
        context = self.context
        if entry := context.entry:
            self.perform(lambda: actions.details.open_entry(context, entry))

    def action_open_output(self) -> None:
        context = self.context
        if (span := self.deck.trace.span) and span.kind == "tool":
            title = f"{span.name} {span.title}"
            self.perform(
                lambda: actions.details.open_output(context, span.conversation, span.id, title)
            )

    def action_file(self, verb: str) -> None:
        context, pane = self.context, self.deck.workspace
        browsing, row = pane.browsing, pane.file
        if browsing and verb == "turn":
            self.perform(lambda: actions.files.pick_turn(context, browsing))
        elif browsing and verb == "diff_all":
            self.perform(lambda: actions.files.show_diff(context, browsing, ""))
        elif row and verb == "mention":
            self.action_write()
            self.deck.talk.composer.mention(row.path)
        elif browsing and row:
            self.perform(lambda: actions.files.VERBS[verb](context, browsing, row.path))

    def on_workspace_pane_opened(self) -> None:
        row = self.deck.workspace.file
        self.action_file("diff" if row and row.entry.change == "deleted" else "preview")

    def on_trace_pane_opened(self, message: TracePane.Opened) -> None:
        context = self.context
        self.perform(lambda: actions.details.open_span(context, message.span))

    def _offer(self, name: str) -> Offer | None:
        if (item := self.desk.aim.item) is None or not self.deck.item_keys_act:
            return None
        known = offers(item, self.desk)
        return next((offer for offer in known if offer.name == name), None)

    def _answer(self, offer: Offer) -> None:
        """The item is settled on now, as the key is read, and not when the action gets its turn."""
        try:
            item = self.desk.aim.take()
        except AgconError as error:
            self.notify(str(error), severity="warning")
            return
        if item:
            context, whole = self.context, self.deck.talk.card.shows_all_of(item)
            self.perform(
                lambda: actions.answers.answer(context, item, offer, seen_whole=whole), item
            )
