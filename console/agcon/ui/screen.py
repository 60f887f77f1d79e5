"""The main screen: its keys, and the action that each one starts."""

from typing import Any

from textual.app import App, ComposeResult
from textual.screen import Screen
from textual.timer import Timer

from agcon.home import Home
from agcon.model.errors import AgconError, UsageError
from agcon.ui import help as keys_help
from agcon.ui.actions import (
    answers,
    caps,
    details,
    elsewhere,
    files,
    handoffs,
    reach,
    repairs,
    turns,
)
from agcon.ui.actions.choices import OFFERS, Offer, offers
from agcon.ui.actions.context import Context
from agcon.ui.actions.performer import Action, Performer
from agcon.ui.dialogs.reader import Reader
from agcon.ui.panes.bars import KeyBar, top_bar
from agcon.ui.panes.deck import Deck, Pane
from agcon.ui.panes.trace import TracePane
from agcon.ui.state.desk import Desk
from agcon.ui.widgets.canvas import Label
from agcon.ui.widgets.keys import bind

FRAME_SECONDS = 1 / 20

_SHARED_KEYS = {"resume": "r", "hand_off": "h", "budget": "b", "stop": "x"}
"""These answer the item on the card if it has the same key, and else act on the conversation."""


class MainScreen(Screen[None]):
    AUTO_FOCUS = ""
    BINDINGS = [
        bind("i", "write", "write", shown=True),
        bind("r", "act('resume')", "resume", shown=True),
        bind("h", "act('hand_off')", "hand off", shown=True),
        bind("b", "act('budget')", "budget", shown=True),
        bind("x", "act('stop')", "stop", shown=True),
        bind("f", "act('fork')", "fork", shown=True),
        bind("z", "zoom", "zoom", shown=True),
        bind("ctrl+n", "act('new')", "new conversation", shown=True),
        bind("ctrl+g", "next_item", "next inbox item"),
        bind("R", "act('resume_all')", "resume all that are pending"),
        bind("v", "act('history')", "what the model sees, to repair it"),
        bind("u", "act('undo')", "undo the latest repair"),
        bind("V", "act('world')", "what the agent is told of its surroundings"),
        bind("I", "act('abilities')", "what the agent can do"),
        bind("P", "act('grants')", "what is always allowed, to revoke it"),
        bind("A", "act('elsewhere')", "conversations that started elsewhere, to follow or adopt"),
        bind("o", "read_item"),
        bind("escape", "give_up"),
        bind("tab", "app.focus_next"),
        bind("shift+tab", "app.focus_previous"),
        bind("0", "pane('lists')", "conversations"),
        bind("1", "pane('conversation')", "conversation pane"),
        bind("2", "pane('workspace')", "workspace pane"),
        bind("3", "pane('trace')", "trace pane"),
        bind("4", "pane('budget')", "budget pane"),
        bind("question_mark,f1", "help", "help"),
        *(
            bind(key, f"answer('{key}')")
            for key in sorted({offer.key for offer in OFFERS} - set(_SHARED_KEYS.values()))
        ),
    ]

    def __init__(self, app: App[Any], home: Home, workspace: str | None) -> None:
        super().__init__()
        self.desk = Desk(home, workspace, self._changed)
        self.deck = Deck(self.desk, home)
        self._top, self._keys = Label(), KeyBar()
        self._frame: Timer | None = None
        self.context = Context(self.desk, app)
        self.performer = Performer(self.context)
        self.perform = self.performer.start

    def compose(self) -> ComposeResult:
        yield from (self._top, self.deck, self._keys)

    def on_mount(self) -> None:
        self.set_interval(1, self.desk.tick)
        self._draw()

    def on_descendant_focus(self) -> None:
        self._draw()

    def on_screen_resume(self) -> None:
        self.desk.aim.uncovered()
        self._changed()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action == "answer":
            return self._offer(str(parameters[0])) is not None
        if action == "give_up":
            return self.performer.is_slow
        if action == "open_entry":
            return self.deck.talk.transcript.current is not None
        return action != "read_item" or self.desk.aim.item is not None

    def action_pane(self, pane: Pane) -> None:
        self.deck.go_to(pane)

    def action_write(self) -> None:
        self.deck.go_to("conversation", self.deck.talk.composer)

    def action_zoom(self) -> None:
        self.deck.zoomed = not self.deck.zoomed
        self.deck.lay_out()

    def action_help(self) -> None:
        if not self.performer.is_busy or self.performer.is_slow:
            self.app.push_screen(Reader("Keys", keys_help.pieces(type(self))))

    def action_give_up(self) -> None:
        self.performer.give_up()

    def action_next_item(self) -> None:
        """From the composer or another pane, the first press goes to the item that is on show."""
        items, aimed = self.desk.board.inbox, self.desk.aim.item
        if not items:
            self.notify("Nothing needs you.")
            return
        here = next((n for n, item in enumerate(items) if aimed and item.id == aimed.id), None)
        item = items[0 if here is None else (here + self.deck.item_keys_act) % len(items)]
        self.desk.open(item.conversation, item)
        self.deck.go_to("conversation")
        self._draw()

    def action_read_item(self) -> None:
        if item := self.desk.aim.item:
            self.perform(lambda: answers.read_item(self.context, item))

    def action_answer(self, key: str) -> None:
        if offer := self._offer(key):
            self._answer(offer)

    def action_act(self, name: str) -> None:
        if offer := self._offer(_SHARED_KEYS.get(name, "")):
            self._answer(offer)
            return
        context, entry = self.context, self.deck.talk.transcript.current
        item = self.desk.aim.item
        actions: dict[str, Action] = {
            "resume": lambda: turns.resume(context),
            "resume_all": lambda: turns.resume_all(context),
            "stop": lambda: turns.stop(context),
            "fork": lambda: turns.fork(context, entry.id if entry else None),
            "hand_off": lambda: handoffs.hand_off(context),
            "budget": lambda: caps.set_caps(context, item if item and item.caps else None),
            "history": lambda: repairs.browse_history(context),
            "undo": lambda: repairs.undo(context),
            "world": lambda: repairs.show_world(context),
            "abilities": lambda: reach.describe_agent(context),
            "grants": lambda: reach.revoke_grant(context),
            "elsewhere": self.look_elsewhere,
            "new": self.begin,
            "demo": self.demo,
        }
        self.perform(elsewhere.guarded(context, name, actions[name]))

    def action_repair(self, kind: repairs.Kind) -> None:
        context, entry = self.context, self.deck.talk.transcript.current

        async def repair() -> None:
            if entry is None:
                raise UsageError("Choose an entry first, with j and k.")
            await repairs.repair(context, context.summary.id, kind, entry.id)

        self.perform(repair)

    def action_open_entry(self) -> None:
        if entry := self.deck.talk.transcript.current:
            self.perform(lambda: details.open_entry(self.context, entry))

    def action_open_output(self) -> None:
        if (span := self.deck.trace.span) and span.kind == "tool":
            title = f"{span.name} {span.title}"
            self.perform(
                lambda: details.open_output(self.context, span.conversation, span.id, title)
            )

    def action_file(self, verb: str) -> None:
        context, pane = self.context, self.deck.workspace
        browsing, row = pane.browsing, pane.file
        if browsing and verb == "turn":
            self.perform(lambda: files.pick_turn(context, browsing))
        elif browsing and verb == "diff_all":
            self.perform(lambda: files.show_diff(context, browsing, ""))
        elif row and verb == "mention":
            self.action_write()
            self.deck.talk.composer.mention(row.path)
        elif browsing and row:
            self.perform(lambda: files.VERBS[verb](context, browsing, row.path))

    def on_workspace_pane_opened(self) -> None:
        row = self.deck.workspace.file
        self.action_file("diff" if row and row.entry.change == "deleted" else "preview")

    def on_trace_pane_opened(self, message: TracePane.Opened) -> None:
        self.perform(lambda: details.open_span(self.context, message.span))

    async def begin(self) -> None:
        if await turns.pick_agent(self.context):
            self.deck.go_to("conversation", self.deck.talk.composer if self.desk.blank else None)

    async def look_elsewhere(self) -> None:
        if await elsewhere.browse(self.context):
            self.deck.go_to("conversation")

    async def demo(self) -> None:
        await turns.start_demo(self.context)
        self.deck.go_to("conversation")

    def _offer(self, key: str) -> Offer | None:
        if (item := self.desk.aim.item) is None or not self.deck.item_keys_act:
            return None
        known = offers(item, self.desk)
        return next((offer for offer in known if offer.key == key), None)

    def _answer(self, offer: Offer) -> None:
        """The item is settled on now, as the key is read, and not when the action gets its turn."""
        try:
            item = self.desk.aim.take()
        except AgconError as error:
            self.notify(str(error), severity="warning")
            return
        if item:
            whole = self.deck.talk.card.shows_all_of(item)
            self.perform(lambda: answers.answer(self.context, item, offer, seen_whole=whole), item)

    def _changed(self) -> None:
        """However fast things change, draw no faster than leaves time for keys."""
        if self._frame is None and self.is_running:
            self._frame = self.set_timer(FRAME_SECONDS, self._draw_frame)

    def _draw_frame(self) -> None:
        self._frame = None
        self._draw()

    def _draw(self) -> None:
        if not self.app.is_running:  # The panes are being taken down.
            return
        self._top.show(*top_bar(self.desk))
        self.deck.show()
        self.performer.watch()
        if self.app.screen is not self:  # A dialog has the keys, and shows its own.
            return
        keys, always = keys_help.in_force(self)
        waiting = [("esc", "gives up waiting for the host…")]
        self._keys.show(waiting if self.performer.is_slow else keys, always)
