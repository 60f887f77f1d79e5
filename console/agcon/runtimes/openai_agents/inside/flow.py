"""Bringing the SDK's run to a halt from within, without cutting short what is in flight."""

import asyncio
import contextlib
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any, NoReturn

from agcon.runtimes.guest.inside.turn import Json
from agcon.runtimes.openai_agents.inside.snapshot import OWN

AGAIN: Json = {"kind": "again"}
"""Not an outcome: the SDK's run is to begin again from the snapshot."""

scope: ContextVar[str | None] = ContextVar("scope", default=OWN)
"""The call that runs an agent as a tool. None inside any other tool, which is one whole."""
entry: ContextVar[str | None] = ContextVar("entry", default=None)
"""The tool call in the log that the running code is part of."""


class Flow:
    """One run of the SDK's."""

    def __init__(self, config: Any) -> None:
        self.config = config
        self.outcome: Json | None = None
        self.wishes: list[Json] = []
        """Outcomes that stand once the other calls of the step are settled."""
        self.cut = False
        """A tool was halted half-way."""
        self._busy: set[object] = set()
        self._changed = asyncio.Event()

    def scope_of(self, config: Any) -> str | None:
        """None also in a run that a guardrail or a hook has started."""
        return None if scope.get() == OWN and config is not self.config else scope.get()

    @contextlib.contextmanager
    def busy(self, what: object) -> Iterator[None]:
        self._busy.add(what)
        try:
            yield
        finally:
            self._busy.discard(what)
            self._changed.set()

    async def halt(self, outcome: Json) -> NoReturn:
        """An exception would become a tool's result, so this waits to be cancelled."""
        self.outcome = self.outcome or outcome
        if entry.get() in self._busy:
            self.cut = True
            self._busy.discard(entry.get())
        self._changed.set()
        while True:
            await asyncio.Event().wait()

    async def unless_halted(self) -> None:
        if self.outcome:
            await self.halt(self.outcome)

    async def grant_wishes(self) -> None:
        if wish := self.wish:
            await self.halt(wish)

    @property
    def wish(self) -> Json | None:
        """Children are waited for before the conversation moves."""
        return min(self.wishes, key=lambda wish: wish["kind"] != "paused", default=None)

    async def halted(self) -> None:
        while not self.outcome or self._busy:
            self._changed.clear()
            await self._changed.wait()
