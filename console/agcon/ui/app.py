"""The console as a program: how it starts, what it opens on, and how it ends."""

import asyncio
import sys
import time
import traceback
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

from textual import events
from textual.app import App, SystemCommand
from textual.screen import Screen

from agcon.home import Home
from agcon.model.agents import root_of
from agcon.model.base import AgentId
from agcon.model.errors import AgconError, NotFoundError, suggest
from agcon.model.text import excerpt, inert
from agcon.protocol import commands as c
from agcon.ui.help import labelled
from agcon.ui.paint.themes import remember_theme, remembered_theme, themes
from agcon.ui.screen import MainScreen
from agcon.ui.widgets.keys import bind, caught_up
from agcon.ui.widgets.rows import RowList

NOTICE_CHARACTERS = 600
SAME_NOTICE_SECONDS = 4


@dataclass(frozen=True)
class Opening:
    agent: AgentId | None = None
    workspace: str | None = None
    demo: bool = False


class Console(App[AgconError]):
    """Its result is the error that kept it from opening, if any did."""

    TITLE = "agcon"
    CSS_PATH = [
        "screen.tcss",
        "panes/deck.tcss",
        "panes/conversation.tcss",
        "dialogs/dialogs.tcss",
    ]
    BINDINGS = [bind("ctrl+q", "quit")]

    def __init__(self, home: Home, opening: Opening) -> None:
        super().__init__()
        self._home, self._opening = home, opening
        self.main = MainScreen(self, home, opening.workspace)
        self._last_notice = ("", 0.0)
        self.animation_level = "none"
        built_in = list(self.available_themes)
        for theme in themes().values():
            self.register_theme(theme.for_textual())
        self.theme = remembered_theme(home)
        for name in built_in:
            self.unregister_theme(name)

    def get_default_screen(self) -> Screen[None]:
        return self.main

    def on_mount(self) -> None:
        self.run_worker(self._run())

    async def on_event(self, event: events.Event) -> None:
        typed = isinstance(event, events.Key | events.Paste) and not event.is_forwarded
        if typed and not self.is_running:
            return
        focused = self.focused if typed else None
        if typed and isinstance(event, events.Key):
            self.main.desk.aim.pressed(event.key)
        match focused, event:
            case RowList() as rows, events.Key() as key if rows.take_key(key):
                return
        await super().on_event(event)
        if focused:
            await caught_up(focused)

    def notify(self, message: str, **options: Any) -> None:
        """Errors quote outside text, so no notice is read as markup."""
        options["markup"] = False
        (last, then), now = self._last_notice, time.monotonic()
        if message == last and now - then < SAME_NOTICE_SECONDS:
            return
        self._last_notice = (message, now)
        super().notify(excerpt(inert(message), NOTICE_CHARACTERS), **options)

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        if screen is self.main:
            for binding in labelled(MainScreen):
                run = partial(self.main.run_action, binding.action)
                yield SystemCommand(binding.description.capitalize(), "", run)
            yield SystemCommand("Run the demo", "", partial(self.main.action_act, "demo"))
        for name in themes():
            yield SystemCommand(f"Theme: {name}", "", partial(self._choose_theme, name))
        yield SystemCommand("Detach", "All work goes on", self.action_quit)

    def action_help_quit(self) -> None:
        self.notify("ctrl+q detaches, and x stops a turn.")

    def _choose_theme(self, name: str) -> None:
        self.theme = name
        remember_theme(self._home, name)

    async def _run(self) -> None:
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self.main.desk.keep())
                await self.main.desk.ready.wait()
                await self._open()
        except* AgconError as failures:
            cause: BaseException = failures
            while isinstance(cause, BaseExceptionGroup):
                cause = cause.exceptions[0]
            assert isinstance(cause, AgconError)
            self.exit(cause)

    async def _open(self) -> None:
        """On what was asked for, or else on what has waited longest, or else on the latest."""
        main, desk, wanted = self.main, self.main.desk, self._opening.agent
        if self._opening.demo:
            await main.demo()
        elif wanted is None and desk.board.inbox:
            main.action_next_item()
        elif wanted is None and desk.board.roots:
            desk.open(max(desk.board.roots, key=lambda root: root.updated_at).id)
            main.action_pane("conversation")
        elif agent := await self._first_agent(wanted):
            desk.begin(agent)
            main.action_write()
        else:
            main.action_act("new")

    async def _first_agent(self, wanted: AgentId | None) -> AgentId | None:
        """An agent that was merely found is offered, and never chosen for the operator."""
        is_member = wanted is not None and root_of(wanted) != wanted
        query = c.ListAgents() if is_member else c.ListAgents(patience_s=0)
        agents = (await self.main.desk.link.call(query)).agents
        if wanted is None:
            return next((a.id for a in agents if a.default and a.source == "settings"), None)
        if wanted not in (known := [agent.id for agent in agents]):
            raise NotFoundError(f"There is no agent '{wanted}'. {suggest(wanted, known)}")
        return wanted

    def _print_error_renderables(self) -> None:
        """Textual's own report prints local variables, which hold the operator's keys."""
        if error := self._exception:
            cause = getattr(error, "error", error)
            print(inert("".join(traceback.format_exception(cause))), file=sys.stderr)
        self._exit_renderables.clear()


def run_console(*, agent: AgentId | None, workspace: str | None, demo: bool) -> int:
    console = Console(Home.locate(), Opening(agent, workspace, demo))
    if error := console.run():
        raise error
    return console.return_code or 0
