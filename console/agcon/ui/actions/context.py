"""What every action works with."""

from dataclasses import dataclass
from typing import Any, TypeVar

from textual.app import App

from agcon.model.entries import Entry
from agcon.model.errors import UsageError
from agcon.model.inbox import Decision, Item
from agcon.model.summary import Summary
from agcon.protocol import commands as c
from agcon.ui.dialogs.dialog import Dialog
from agcon.ui.state.desk import Desk
from agcon.ui.state.fleet import Fleet

T = TypeVar("T")


@dataclass(frozen=True)
class Context:
    desk: Desk
    app: App[Any]

    @property
    def summary(self) -> Summary:
        """The conversation on screen. Read it once: the operator may move on during an action."""
        if (summary := self.desk.summary) is None:
            raise UsageError("There is no conversation here yet.")
        return summary

    async def ask(self, dialog: Dialog[T]) -> T | None:
        return await self.app.push_screen_wait(dialog)

    def say(self, text: str) -> None:
        self.app.notify(text)

    async def settle(self, item: Item, decision: Decision) -> Summary:
        return await self.desk.change(c.Answer(item=item.id, decision=decision))


@dataclass(frozen=True)
class Situation(Context):
    """All that was on the screen as a key was read."""

    fleet: Fleet
    entry: Entry | None = None

    def on(self, desk: Desk) -> Context:
        return Context(desk, self.app)
