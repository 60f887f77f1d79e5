"""What happened on one host while the operator was away."""

import time
from collections.abc import Callable

from agcon.protocol.keeping import Digest, Missed, ReadDigest
from agcon.ui.state.fresh import Fresh
from agcon.ui.state.link import Link
from agcon.ui.state.marks import Marks


class Absence:
    def __init__(self, link: Link, marks: Marks, on_change: Callable[[], None]) -> None:
        self.digest = Fresh(self._fetch, on_change)
        self.left_at = self.told_at = 0.0
        self._link, self._marks = link, marks
        self._is_due = True

    def end(self) -> None:
        """The operator is back."""
        self._is_due = True
        self.catch_up()

    def catch_up(self) -> None:
        if self._is_due:
            self.digest.hurry()

    def put_off(self, cursor: int) -> None:
        """The operator is here, and has what the host has said up to a record."""
        if not self._is_due and self._link.is_live:
            self._marks.was_here(self._link.host, cursor, time.time())

    async def _fetch(self) -> Digest | None:
        host, now = self._link.host, time.time()
        marks = self._marks.of(host)
        digest = await self._link.call(ReadDigest(after=marks.cursor if marks else None))
        self._is_due = False
        if marks is None or digest.cursor < marks.cursor:
            self._marks.start(host, digest.cursor, now)
            return None
        self._marks.was_here(host, digest.cursor, now)
        self.left_at, self.told_at = marks.at, now
        news = tuple(filter(_is_news, digest.conversations))
        return digest.model_copy(update={"conversations": news}) if news else None


def _is_news(missed: Missed) -> bool:
    return any((missed.completed, missed.failed, missed.files_changed, missed.usage.cost_usd))
