"""The conversations in AX's event log that other clients began."""

import asyncio
import itertools
from collections.abc import Sequence

from agcon.model.base import JsonObject
from agcon.model.elsewhere import Sighting, Standing
from agcon.model.errors import NotFoundError
from agcon.runtimes.ax.checkpoint import Checkpoint, is_agcons
from agcon.runtimes.ax.log import EventLog
from agcon.runtimes.ax.past import AxStory
from agcon.runtimes.elsewhere import Archive, News, Trail
from agcon.runtimes.interface import Approval

SKIMMED_ROWS = 20

_PENDING = "AX logs it as pending, which may mean running, crashed or failed."


class AxArchive(Archive):
    def __init__(self, url: str, log: EventLog) -> None:
        self.place, self._url, self._log = str(log.path), url, log

    async def recent(self, limit: int | None) -> Sequence[Sighting]:
        return await asyncio.to_thread(self._recent, limit)

    async def matching(self, start: str) -> Sequence[str]:
        return [key for key in await asyncio.to_thread(self._keys) if key.startswith(start)]

    def trail(self, key: str) -> Trail:
        return _Trail(self._url, self._log, key)

    def _keys(self) -> list[str]:
        return list(itertools.filterfalse(is_agcons, self._log.conversations()))

    def _recent(self, limit: int | None) -> list[Sighting]:
        log, found = self._log, []
        changed_at = log.changed_at()
        for key in self._keys()[:limit]:
            story = AxStory(log.path)
            story.skimmed, story.at = True, changed_at
            story.take_rows(log.page(key, count=1))
            story.take_rows(log.page(key, story.number, SKIMMED_ROWS, last=True))
            found.append(_sighting(key, story, log))
        return found


class _Trail(Trail):
    rest_s = 0.5

    def __init__(self, url: str, log: EventLog, key: str) -> None:
        self._url, self._log, self._key = url, log, key
        self._story = AxStory(log.path)

    async def read(self) -> News:
        return await asyncio.to_thread(self._read)

    async def checkpoint(self, output_dir: str) -> JsonObject:
        story = self._story
        known = Checkpoint(
            conversation=self._key,
            server=self._url,
            harness=story.harness,
            step=story.number,
            pending=story.pending,
            questions=story.questions,
        )
        return known.model_dump(mode="json", exclude_defaults=True)

    def _read(self) -> News:
        story, log = self._story, self._log
        while rows := log.page(self._key, story.number):
            story.at = log.changed_at()
            story.take_rows(rows)
        if not log.page(self._key, count=1):
            raise NotFoundError(f"{log.path} no longer has the conversation {self._key}.")
        asks = [] if story.pending else [Approval(call=one.call) for one in story.questions]
        return News(_sighting(self._key, story, log), story.take(), story.turn, asks)


def _sighting(key: str, story: AxStory, log: EventLog) -> Sighting:
    standing: Standing = "unknown"
    if story.ends_damaged:
        reason = "Its last row is damaged."
    elif story.pending:
        reason = _PENDING
    elif story.questions:
        standing, reason = "waiting", "AX waits for the answer to a confirmation."
    else:
        standing, reason = "finished", "AX logs its last turn as completed."
    return Sighting(
        key=key,
        title=story.title or key,
        source=str(log.path),
        directory=None,
        updated_at=story.at,
        standing=standing,
        reason=reason,
        ending="completed" if standing == "finished" else None,
        damaged=story.damaged,
        damage=tuple(story.damage),
    )
