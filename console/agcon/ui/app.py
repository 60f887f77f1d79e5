"""The console as a program: its clock, the way that keys reach it, and how it ends."""

import asyncio
import contextlib
import gc
import math
import os
import sys
import time
import traceback
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

from textual import events
from textual.app import App
from textual.keys import key_to_character
from textual.screen import Screen
from textual.widget import Widget

from agcon.home import Home
from agcon.model.errors import AgconError
from agcon.model.loading import loading
from agcon.model.text import excerpt, inert
from agcon.protocol.keeping import Hit
from agcon.ui import help as keys_help
from agcon.ui.actions.performer import Performer
from agcon.ui.alerts import Alerts
from agcon.ui.dialogs.dialog import Dialog
from agcon.ui.dialogs.finder import Finder
from agcon.ui.dialogs.reader import Reader
from agcon.ui.framed import Framed
from agcon.ui.frames import Frames
from agcon.ui.looks import Looks
from agcon.ui.opening import Opening as Opening
from agcon.ui.opening import open_on
from agcon.ui.palette import Command, palette
from agcon.ui.panes.composer import Composer
from agcon.ui.places import DETACH, usual_keymap
from agcon.ui.preloading import preload
from agcon.ui.screen import MainScreen
from agcon.ui.searching import search
from agcon.ui.state.desk import Desk
from agcon.ui.state.fleet import Fleet
from agcon.ui.state.preferences import Preferences
from agcon.ui.watch.screen import WatchScreen
from agcon.ui.widgets.keys import caught_up
from agcon.ui.widgets.rows import RowList
from agcon.ui.writing import pasting

OBJECTS_BETWEEN_COLLECTIONS = 5_000
"""A frame makes thousands that die at once, and a key waits for each collection."""
ATTENTION_SECONDS = 60
SAVING_SECONDS = 5
NOTICE_CHARACTERS = 600
SAME_NOTICE_SECONDS = 4


class Console(App[AgconError]):
    """Its result is the error that kept it from opening, if any did."""

    TITLE = "agcon"
    CSS_PATH = [
        "screen.tcss",
        "panes/deck.tcss",
        "panes/conversation.tcss",
        "watch/watch.tcss",
        "dialogs/dialogs.tcss",
    ]
    BINDINGS = [DETACH]
    ENABLE_COMMAND_PALETTE = False  # It reads its entries as markup.

    def __init__(
        self, home: Home, opening: Opening, on_laid_out: Callable[[], None] = lambda: None
    ) -> None:
        # Otherwise Textual would turn the terminal's own colours into black on black.
        super().__init__(ansi_color=True if "NO_COLOR" in os.environ else None)
        self._opening, self._on_laid_out = opening, on_laid_out
        self._frames = Frames(lambda: self.main.call_next(self._draw))
        self._last_notice = ("", 0.0)
        self.animation_level = "none"
        self.fleet = Fleet(
            home,
            Preferences(home, usual_keymap()),
            self._changed,
            only=opening.host,
            workspace=opening.workspace,
            read_only=opening.read_only,
        )
        self._performer = Performer(self)
        self._alerts, self._looks = Alerts(self.fleet, self._write), Looks(self, home)
        self.main = MainScreen(self.fleet, self._performer)
        self._dress()

    @cached_property
    def _watch(self) -> WatchScreen:
        screen = WatchScreen(self.fleet, self._performer)
        self.install_screen(screen, "watch")  # So that it keeps its marks and its place.
        return screen

    @property
    def framed(self) -> Framed:
        """The screen that shows, perhaps behind a dialog."""
        return next(one for one in reversed(self.screen_stack) if isinstance(one, Framed))

    def get_default_screen(self) -> Screen[None]:
        return self.main

    def on_mount(self) -> None:
        self.set_keymap(self.fleet.seat.keymap.chosen)
        self.set_interval(1, self._tick)
        self.set_interval(SAVING_SECONDS, self.fleet.seat.marks.save)
        self.run_worker(self._run())
        self.main.call_after_refresh(self._laid_out)

    def on_unmount(self) -> None:
        self.fleet.seat.marks.save()

    def exit(self, *arguments: Any, **options: Any) -> None:
        self._alerts.close()
        super().exit(*arguments, **options)

    async def on_event(self, event: events.Event) -> None:
        typed = isinstance(event, events.Key | events.Paste) and not event.is_forwarded
        if typed and not await self._may_pass(event):
            return
        focused = self.focused if typed else None
        if typed or (isinstance(event, events.MouseDown | events.AppFocus) and self.is_running):
            self.fleet.look(is_reading=self.framed is self.main)
            self.fleet.stir()
        if typed and isinstance(event, events.Key):
            self._frames.pressed(is_typing=event.is_printable and isinstance(focused, Composer))
            is_ahead = event.time < self._performer.ended_at
            self.fleet.seat.aim.pressed(event.key, ahead_at=event.time if is_ahead else math.inf)
        match focused, event:
            case RowList() as rows, events.Key() as key if rows.take_key(key):
                return
        await super().on_event(event)
        if focused:
            await self._follow_through(focused)

    def notify(self, message: str, **options: Any) -> None:
        """Errors quote outside text, so no notice is read as markup."""
        options["markup"] = False
        (last, then), now = self._last_notice, time.monotonic()
        if message == last and now - then < SAME_NOTICE_SECONDS:
            return
        self._last_notice = (message, now)
        super().notify(excerpt(inert(message), NOTICE_CHARACTERS), **options)

    def action_help_quit(self) -> None:
        shown = self.fleet.seat.keymap.shown
        self.notify(f"{shown('detach')} detaches, and {shown('stop')} stops a turn.")

    async def action_help(self) -> None:
        if self._is_free:
            pieces = keys_help.pieces(self.fleet.seat.keymap, self.framed)
            await self.push_screen(Reader("Keys", pieces))

    async def action_palette(self) -> None:
        async def run(command: Command | None) -> None:
            if command:
                await command()

        if self._is_free:
            await self.push_screen(palette(self.framed), run)

    async def action_search(self, text: str = "") -> None:
        def land(hit: Hit | None) -> None:
            if hit and (desk := self.fleet.desks.get(hit.host)):
                self._performer.start(partial(self._land_on, desk, hit), desk)

        if self._is_free:
            finder = Finder(
                "Search all conversations", "go there", partial(search, self.fleet), text
            )
            await self.push_screen(finder, land)

    async def action_watch(self) -> None:
        if self._watch in self.screen_stack:
            self.pop_screen()
        elif self._is_free:
            await self.push_screen(self._watch)
            self._watch.draw()

    def action_choose_theme(self, name: str) -> None:
        self._looks.choose(name)
        self._dress()
        preferences, remote = self.fleet.preferences, self.fleet.desk.link.remote
        if remote and remote.theme:
            self.notify(f"{remote.name} keeps its own theme. Other hosts get this one.")
        elif preferences.console.theme not in (None, name):
            self.notify("Until the console closes, since the settings name another theme.")

    @property
    def _is_free(self) -> bool:
        """An action that has just begun is about to open a dialog of its own."""
        is_framed = isinstance(self.screen, Framed)
        return is_framed and (not self._performer.is_busy or self._performer.is_slow)

    async def _may_pass(self, typed: events.Event) -> bool:
        if self.is_running:
            await self._performer.make_way()
        if not self.is_running:
            return False
        screen = self.screen
        return not (isinstance(screen, Dialog) and screen.ignores(typed))

    async def _follow_through(self, focused: Widget) -> None:
        """In a dialog, a key may close it only once it has bubbled all the way up."""
        await caught_up(focused)
        if self.is_running and isinstance(dialog := self.screen, Dialog):
            for node in focused.ancestors:
                if isinstance(node, Widget) and dialog.is_active:
                    await caught_up(node)

    async def _land_on(self, desk: Desk, hit: Hit) -> None:
        if desk.board.get(hit.conversation) is None:
            await desk.listing.fetch(hit.conversation)
        desk.open(hit.conversation)
        self.framed.arrive(hit)

    async def _run(self) -> None:
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self.fleet.keep())
                await open_on(self._opening, self.main)
                self.main.unveil()
                await preload()
        except* AgconError as failures:
            cause: BaseException = failures
            while isinstance(cause, BaseExceptionGroup):
                cause = cause.exceptions[0]
            assert isinstance(cause, AgconError)
            self.exit(cause)

    def _laid_out(self) -> None:
        self._on_laid_out()
        if self.fleet.first.link.welcome is None:  # There is time to paint the empty panes.
            self.main.unveil()

    def _tick(self) -> None:
        fleet = self.fleet
        if fleet.preferences.refresh():
            self.set_keymap(fleet.seat.keymap.chosen)
            fleet.enlist()
            fleet.first.agents.touch()
        for desk in fleet.desks.values():
            desk.tick()
        is_here = self.app_focus and time.time() - fleet.stirred_at < ATTENTION_SECONDS
        if not self._exit:
            self._alerts.tick(attended=is_here and self.framed is self.main)

    def _changed(self) -> None:
        if self.is_running:
            self._frames.ask()

    def _draw(self) -> None:
        if self.is_running:  # Otherwise the screens are being taken down.
            self._dress()
            self.fleet.look(is_reading=self.framed is self.main)
            self.framed.draw()
            self._performer.watch()
            while self.fleet.seat.deleted:
                self.main.deck.talk.forget(*self.fleet.seat.deleted.pop())

    def _dress(self) -> None:
        preferences, remote = self.fleet.preferences, self.fleet.desk.link.remote
        is_about_it = not self.is_running or self.framed is self.main or len(self.fleet.desks) == 1
        of_host = remote.theme if remote and is_about_it else None
        self._looks.wear(preferences.themes, preferences.console.theme, of_host)

    def _write(self, sequence: str) -> None:
        if self._driver:
            self._driver.write(sequence)

    async def _check_bindings(self, key: str, priority: bool = False) -> bool:
        """Textual would let a rebound letter fire while it is being typed."""
        focused = self.focused
        if focused and focused.check_consume_key(key, key_to_character(key)):
            return False
        return await super()._check_bindings(key, priority)

    def _print_error_renderables(self) -> None:
        """Textual's own report prints local variables, which hold the operator's keys."""
        if error := self._exception:
            cause = getattr(error, "error", error)
            print(inert("".join(traceback.format_exception(cause))), file=sys.stderr)
        self._exit_renderables.clear()


def run_console(opening: Opening) -> int:
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    pasting.install()
    with contextlib.ExitStack() as starting:
        starting.enter_context(loading())  # The widgets and their styles stay for life too.
        console = Console(Home.locate(), opening, starting.close)
        if error := console.run():
            raise error
    return console.return_code or 0
