"""Read-only copies of conversations that another program has, kept current while they are watched.

All that is copied is inherited, so it is history to every pane, and neither state nor spend.
"""

import asyncio
import contextlib
import logging
import weakref
from collections.abc import Awaitable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from agcon.home import Home
from agcon.host.agents import secrecy
from agcon.host.agents.prices import believable
from agcon.host.agents.roster import Binding, Roster
from agcon.host.recording.feed import Feed
from agcon.host.recording.journal import Caller, Household, Journal, Live
from agcon.host.work.executions import TITLE_CHARACTERS
from agcon.model import events as ev
from agcon.model.base import ConversationId, storable
from agcon.model.elsewhere import Sighting
from agcon.model.errors import AgconError, NotFoundError
from agcon.model.secrets import masked
from agcon.model.text import one_line
from agcon.model.values import Workspace
from agcon.runtimes.elsewhere import Happening, News, Trail
from agcon.runtimes.secrets import known
from agcon.store import elsewhere as stored
from agcon.store.spill import spilled

READ_SECONDS = 60
LONGEST_REST_SECONDS = 30
BATCH_RECORDS = 1_000

log = logging.getLogger(__name__)

T = TypeVar("T")


async def in_time(reading: Awaitable[T]) -> T:
    """A server may take a request and never answer."""
    try:
        async with asyncio.timeout(READ_SECONDS):
            return await reading
    except TimeoutError:
        raise AgconError(f"Reading it took over {READ_SECONDS} s.") from None


class Mirrors:
    def __init__(self, home: Home, journal: Journal, roster: Roster, feed: Feed) -> None:
        self._home, self._journal, self._roster, self._feed = home, journal, roster, feed
        self._creating = asyncio.Lock()
        self._polls: dict[ConversationId, asyncio.Task[None]] = {}
        self._unused: weakref.WeakKeyDictionary[Trail, Sequence[Happening]]
        self._unused = weakref.WeakKeyDictionary()
        """Read in order to learn the title, and not copied yet."""
        self._trails: dict[ConversationId, Trail] = {}

    async def open(
        self, conversation: ConversationId, binding: Binding, trail: Trail, caller: Caller
    ) -> Live:
        """The conversation, made if need be. It may have been adopted."""
        async with self._creating:
            with contextlib.suppress(NotFoundError):
                return await self._journal.load(conversation, caller)
            sighting, self._unused[trail], *_ = await in_time(trail.read())
            directory = sighting.directory
            here = directory and Path(directory).is_absolute() and Path(directory).is_dir()
            workspace = Workspace(kind="unavailable")
            if directory and here and binding.can.workspace == "directory":
                workspace = Workspace(kind="directory", path=str(Path(directory).resolve()))
            title = one_line(sighting.title, TITLE_CHARACTERS)
            live = Live(self._journal, Household(), conversation, caller)
            created = ev.ConversationCreated(
                agent=binding.agent.id, title=title, workspace=workspace
            )
            self._journal.create(live, created)
            live.commit(ev.SeenElsewhere(sighting=sighting))
            return live

    async def attend(self, live: Live, trail: Trail | None = None) -> None:
        """A client is looking: bring a followed conversation up to date, and keep it so."""
        if live.state.followed is None:
            return
        live = replace(live, caller=live.caller and replace(live.caller, receipt=None))
        async with live.household.lock:
            if trail and live.state.followed:
                self._trails[live.id] = trail
            await self._refresh(live)
        if live.id not in self._polls:
            self._polls[live.id] = asyncio.create_task(self._poll(live))

    async def catch_up(self, live: Live, trail: Trail) -> News:
        """The caller holds the household's lock."""
        news = await in_time(trail.read())
        happenings = [*self._unused.pop(trail, ()), *news.happenings]
        records: list[ev.Record] = []
        if happenings:
            await self._journal.flushed()
            copied = await self._journal.reader.run(stored.copied, live.id)
            records = await asyncio.to_thread(self._records, live, happenings, copied)
        for start in range(0, len(records), BATCH_RECORDS):
            self._journal.inherit(live, records[start : start + BATCH_RECORDS])
            await self._journal.flushed()
        _see(live, news.sighting, has_news=bool(records))
        return news

    async def close(self) -> None:
        polls = list(self._polls.values())
        for poll in polls:
            poll.cancel()
        await asyncio.gather(*polls, return_exceptions=True)

    async def _refresh(self, live: Live) -> bool:
        """False if it could not be read."""
        if (before := live.state.followed) is None:
            return True
        try:
            if live.id not in self._trails:
                binding = self._roster.of(live)
                if not binding.can.lists_elsewhere:
                    raise AgconError(f"Agent {binding.agent.id} can no longer read it.")
                secrecy.notice(self._roster, binding.environment)
                archive = binding.runtime.elsewhere(
                    binding.agent, await self._roster.access(binding)
                )
                self._trails[live.id] = archive.trail(before.key)
            await self.catch_up(live, self._trails[live.id])
        except AgconError as error:
            _see(live, before.in_doubt(str(error)))
            return False
        return True

    async def _poll(self, live: Live) -> None:
        patience = 1
        try:
            while True:
                rest = self._trails.get(live.id, Trail).rest_s
                await asyncio.sleep(min(rest * patience, LONGEST_REST_SECONDS))
                async with live.household.lock:
                    if not (live.state.followed and self._feed.is_heeded(live.id)):
                        return
                    patience = 1 if await self._refresh(live) else min(2 * patience, 8)
        except Exception:
            log.exception("Could not follow conversation %s", live.id)
        finally:
            del self._polls[live.id]
            self._trails.pop(live.id, None)
            if (last := live.state.followed) and last.standing in ("live", "waiting"):
                _see(live, last.in_doubt(f"It was {last.standing} when it was last looked at."))

    def _records(
        self, live: Live, happenings: Sequence[Happening], copied: set[tuple[str, str]]
    ) -> list[ev.Record]:
        output_dir, records = self._home.conversation_dir(live.id) / "output", []
        for at, execution, event in happenings:
            if not isinstance(event, ev.Opening | ev.Update) or (event.type, event.id) in copied:
                continue
            copied.add((event.type, event.id))
            clean: ev.Event = masked(storable(event), known.mask())
            if isinstance(clean, ev.ToolEnded):
                clean = spilled(clean, output_dir)
            elif isinstance(clean, ev.ModelCallEnded):
                clean = believable(clean)
            place = {"conversation": live.id, "agent": live.state.agent, "execution": execution}
            records.append(ev.Record.model_validate({"seq": 0, "at": at, "event": clean, **place}))
        return records


def _see(live: Live, sighting: Sighting, *, has_news: bool = False) -> None:
    """Copied records move no cursor, so this follows them even if it says nothing new."""
    if has_news or masked(sighting, known.mask()) != live.state.followed:
        live.commit(ev.SeenElsewhere(sighting=sighting))
