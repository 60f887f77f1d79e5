"""Following one conversation across broken links, and saying meanwhile what it waits for."""

import asyncio
import contextlib
import sys
import time
from collections.abc import Awaitable, Callable
from typing import NoReturn, TypeVar

from agcon.cli import progress
from agcon.cli.connection import reconnecting
from agcon.cli.narration import Narrator
from agcon.cli.printing import print_json
from agcon.model import events as ev
from agcon.model.entries import TextEntry, ToolEntry
from agcon.model.errors import AgconError, NotFoundError
from agcon.model.summary import Summary
from agcon.model.text import dollars, duration
from agcon.protocol import commands as c
from agcon.protocol.client import Client
from agcon.protocol.frames import Appended, Push

T = TypeVar("T")

LOOK_SECONDS, SILENCE_SECONDS = 0.5, 5


class Follower:
    def __init__(
        self,
        summary: Summary,
        *,
        after: int | None = None,
        to: Narrator | None,
        as_json: bool = False,
    ) -> None:
        """With no cursor, it joins at what is under way. With nobody to tell, it only waits."""
        self._summary, self._cursor = summary, after
        self._joined_at = summary.cursor
        self._narrator, self._as_json = to, as_json
        self._deleted, self._heard_at = asyncio.Event(), 0.0

    async def until_rest(self) -> Summary:
        return await self._follow(lambda client: client.call(c.Wait(conversation=self._summary.id)))

    async def for_ever(self) -> NoReturn:
        raise await self._follow(self._end)

    async def _follow(self, until: Callable[[Client], Awaitable[T]]) -> T:
        async def work(client: Client) -> T:
            looking = asyncio.create_task(self._keep_looking(client))
            try:
                await self._subscribe(client)
                return await until(client)
            finally:
                looking.cancel()
                if self._narrator and sys.stdout.isatty():  # Word of an outage may follow.
                    with progress.aside():
                        self._narrator.end_line()

        try:
            with progress.progress(self._awaited):
                return await reconnecting(work, on_push=self._receive)
        finally:
            if self._narrator:
                self._narrator.end_text()

    async def _subscribe(self, client: Client) -> None:
        conversation = self._summary.id
        if self._narrator or self._as_json:
            if self._cursor is None:
                self._cursor = await self._before_what_is_under_way(client, self._joined_at)
            await client.call(c.Follow(conversation=conversation, after=self._cursor, files=False))

    async def _keep_looking(self, client: Client) -> None:
        """Not by `Watch`: the host takes a watcher for a console, and would hold back its hooks."""
        with contextlib.suppress(AgconError):  # The wait itself meets the same error.
            while progress.is_shown():
                await asyncio.sleep(LOOK_SECONDS)
                self._summary = await client.call(c.Show(conversation=self._summary.id))

    async def _before_what_is_under_way(self, client: Client, cursor: int) -> int:
        query = c.ReadPage(conversation=self._summary.id, position=cursor + 1, limit=1)
        for entry in (await client.call(query)).entries:
            if isinstance(entry, TextEntry | ToolEntry):
                return entry.position - 1
        return cursor

    async def _end(self, client: Client) -> Exception:
        lost = asyncio.ensure_future(client.lost())
        deleted = asyncio.create_task(self._deleted.wait())
        try:
            await asyncio.wait([lost, deleted], return_when=asyncio.FIRST_COMPLETED)
            if self._deleted.is_set():
                return NotFoundError(f"Conversation {self._summary.id} was deleted.")
            raise lost.result()
        finally:
            lost.cancel()
            deleted.cancel()

    def _receive(self, frame: Push) -> None:
        if isinstance(frame, Appended):
            self._heard_at = time.time()
            with progress.aside():
                for record in frame.records:
                    self._pass_on(record, stored=frame.stored)

    def _pass_on(self, record: ev.Record, *, stored: bool) -> None:
        if stored:
            self._cursor = record.seq
        if isinstance(record.event, ev.ConversationDeleted):
            self._deleted.set()
        if self._narrator:
            self._narrator.tell(record, stored=stored)
        elif stored:
            print_json(record)

    def _awaited(self) -> str:
        printing = self._narrator or self._as_json
        if printing and not sys.stdout.isatty():  # Whatever reads it may write to the terminal.
            return ""
        if self._narrator and self._narrator.in_mid_line:
            return ""
        return awaited(self._summary, self._heard_at)


def awaited(summary: Summary, heard_at: float) -> str:
    """What the deepest member of the family that is at work is doing."""
    now, family = time.time(), list(summary.family())
    doing = next((one for one in reversed(family) if one.activity), None)
    if resume_at := max(one.resume_at or 0 for one in family):
        facts = [f"resumes in {duration(resume_at - now)}"]
    elif doing and not summary.at_rest:
        facts = [f"{doing.agent}: " * (doing is not summary) + str(doing.activity)]
        if (silence := now - max(summary.progress_at, heard_at)) >= SILENCE_SECONDS:
            facts.append(f"last heard {duration(silence)} ago")
    else:
        facts = [summary.state]
    if summary.usage.cost_usd:
        facts.append(dollars(summary.usage.cost_usd))
    return ", ".join([*facts, "ctrl+c detaches"])
