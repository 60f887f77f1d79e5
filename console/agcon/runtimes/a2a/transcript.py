"""Showing each of a task's texts once, however often the server repeats it."""

from collections.abc import Iterable, Sequence

from agcon.model.base import EntryId, new_entry_id
from agcon.model.entries import Entry, TextEntry
from agcon.runtimes.a2a.translation import Said
from agcon.runtimes.interface import Turn
from agcon.runtimes.secrets import known

_MORE, _ANEW = "+", "="
"""After a block's id: a later run went on with the text, or the agent replaced it."""


class Transcript:
    def __init__(self, turn: Turn, history: Sequence[Entry]) -> None:
        self._turn = turn
        self._stored: dict[str, str] = {}
        """What earlier runs showed. It is masked."""
        self._open: dict[EntryId, tuple[EntryId, str]] = {}
        """The entry that each block is being written to, and the block's text so far."""
        for entry in history:
            if isinstance(entry, TextEntry):
                block, more, _ = entry.id.partition(_MORE)
                block = block.partition(_ANEW)[0]
                self._stored[block] = (self._stored.get(block, "") if more else "") + entry.text

    def show(self, texts: Iterable[Said]) -> None:
        for block, text, by_user in texts:
            if text and not by_user:
                entry, before = self._open.get(block) or self._resume(block, text)
                if before.startswith(text):  # Also a snapshot from a replica that lags.
                    self._open[block] = entry, before
                    continue
                if not text.startswith(before):
                    entry, before = EntryId(f"{block}{_ANEW}{new_entry_id()}"), ""
                self._open[block] = entry, text
                self._turn.write(entry, "text", text[len(before) :])

    def _resume(self, block: EntryId, text: str) -> tuple[EntryId, str]:
        if (stored := self._stored.get(block)) is None:
            return block, ""
        masked = known.mask().text(text)
        rest = masked.removeprefix(stored)
        if masked.startswith(stored) and text.endswith(rest):
            stored = text[: len(text) - len(rest)]
        return EntryId(f"{block}{_MORE}{new_entry_id()}"), stored
