"""Model calls without the relay, worked out from each thread's running total.

The total is sent again on resume, is inherited by a fork, and leaves sub-agents out. `last` is
repeated too, and after a compaction it is a size. So only a rise in the total is spend.
"""

from collections.abc import Iterable, Mapping

from agcon.model import events as ev
from agcon.model.base import EntryId
from agcon.model.usage import Tokens
from agcon.runtimes.codex import wire

Events = list[ev.RuntimeEvent]


class Ledger:
    def __init__(
        self, model: str, totals: Mapping[str, Tokens], open_calls: Mapping[str, EntryId]
    ) -> None:
        self.totals, self.open_calls = dict(totals), dict(open_calls)
        self._model = model
        self._seen: set[str] = set()

    def working(self, thread: str) -> Events:
        """The model has begun to answer. Its usage comes only once its tools have ended."""
        if thread in self.open_calls:
            return []
        start = ev.ModelCallStarted(model=self._model)
        self.open_calls[thread] = start.id
        return [start]

    def counted(self, thread: str, usage: wire.Usage, *, replayed: bool) -> Events:
        total, before = usage.total.tokens, self.totals.get(thread)
        first = thread not in self._seen
        self._seen.add(thread)
        if before is None or (first and _size(total) < _size(before)):  # Or it was reverted.
            self.totals[thread] = total
            return [] if replayed else self._spent(thread, usage.last.tokens)
        if _size(total) <= _size(before):
            return []
        self.totals[thread] = total
        rise = {name: max(count - getattr(before, name), 0) for name, count in total}
        return self._spent(thread, Tokens(**rise))

    def caught_up(self, thread: str, past: Iterable[wire.Usage]) -> Events:
        """Totals from the thread's file, some of which may have been counted."""
        self._seen.add(thread)
        return [event for one in past for event in self.counted(thread, one, replayed=False)]

    def closed(self, thread: str, error: str | None) -> Events:
        """A call that is still open at the end of its turn has reported nothing."""
        call = self.open_calls.pop(thread, None)
        return [ev.ModelCallEnded(id=call, error=error)] if call else []

    def _spent(self, thread: str, tokens: Tokens) -> Events:
        if not _size(tokens):
            return []
        opened = self.working(thread)
        return [*opened, ev.ModelCallEnded(id=self.open_calls.pop(thread), tokens=tokens)]


def _size(tokens: Tokens) -> int:
    return tokens.input + tokens.output
