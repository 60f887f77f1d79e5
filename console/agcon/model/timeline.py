"""A conversation's entries in order: all of them, or a window onto them."""

from bisect import bisect_left, insort
from collections.abc import Iterable
from operator import attrgetter
from typing import Self

from agcon.model.base import EntryId
from agcon.model.entries import Entry, open_entry, update_entry
from agcon.model.events import Opening, Record, Update

_position = attrgetter("position")


class Timeline:
    def __init__(self, entries: Iterable[Entry] = ()) -> None:
        self.entries: list[Entry] = []
        self._by_id: dict[EntryId, Entry] = {}
        self.add(entries)

    @classmethod
    def replay(cls, records: Iterable[Record]) -> Self:
        timeline = cls()
        for record in records:
            timeline.apply(record)
        return timeline

    def get(self, entry: EntryId) -> Entry | None:
        return self._by_id.get(entry)

    def index_of(self, position: int) -> int:
        """The index of the first entry at or after a position."""
        return bisect_left(self.entries, position, key=_position)

    def add(self, entries: Iterable[Entry]) -> None:
        for entry in entries:
            if entry.id not in self._by_id:
                self._by_id[entry.id] = entry
                insort(self.entries, entry, key=_position)

    def apply(self, record: Record) -> None:
        """Fold in a record. Repeats, and updates to entries outside the window, do nothing."""
        match record.event:
            case Opening() as event if event.id not in self._by_id:
                self.add([open_entry(record, event)])
            case Update() as event if entry := self._by_id.get(event.id):
                update_entry(entry, record)

    def keep(self, window: slice) -> None:
        self.entries = self.entries[window]
        self._by_id = {entry.id: entry for entry in self.entries}
