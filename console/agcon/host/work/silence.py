"""Noticing that a run has gone quiet. Slow is not dead, so nothing is ever stopped for it."""

import asyncio
import time

from agcon.host.agents.roster import Binding
from agcon.host.recording.feed import Feed
from agcon.host.recording.journal import Live
from agcon.host.work import items
from agcon.model.base import EntryId
from agcon.model.events import ItemExpired

ANNOUNCE_SECONDS = 2.0


class Silence:
    def __init__(self, live: Live, binding: Binding, feed: Feed) -> None:
        self._live, self._binding, self._feed = live, binding, feed
        self._limit = binding.agent.stall_after_s
        self._heard_at = self._announced_at = time.monotonic()
        self._item: EntryId | None = None
        self._timer = asyncio.get_running_loop().call_later(self._limit, self._check)

    def broken(self) -> None:
        live = self._live
        self._heard_at = time.monotonic()
        live.household.progress[live.id] = time.time()
        if self._item and self._item in live.state.items:
            live.commit(ItemExpired(id=self._item, reason="It is making progress again."))
        elif self._heard_at - self._announced_at > ANNOUNCE_SECONDS and live.journal.is_flushed:
            self._announced_at = self._heard_at
            self._feed.changed(live.household.summary())

    def snooze(self) -> None:
        """Count the limit again from now."""
        self._heard_at = time.monotonic()

    def close(self) -> None:
        self._timer.cancel()

    def _check(self) -> None:
        state, outage = self._live.state, self._live.journal.outage
        # It waits for the operator or the log, or has been reported already.
        if state.items or outage.problem:
            self.snooze()
        remaining = max(self._heard_at, outage.ended_at) + self._limit - time.monotonic()
        if remaining <= 0:
            opened = items.stalled(state, self._limit, self._binding.can)
            self._live.commit(opened)
            self._item, remaining = opened.id, self._limit
        self._timer = asyncio.get_running_loop().call_later(remaining, self._check)
