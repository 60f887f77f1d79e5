"""How far the operator has read, on each host and in each conversation."""

import contextlib
import os
from pathlib import Path

from pydantic import Field

from agcon.model.base import ConversationId, Frozen

MOST_CONVERSATIONS = 2_000


class HostMarks(Frozen):
    floor: int
    """Stands for the mark of each conversation that has none."""
    cursor: int
    at: float
    """When the operator last pressed a key, which is when the log stood at `cursor`."""
    read: dict[ConversationId, int] = Field(default_factory=dict)


class _File(Frozen):
    hosts: dict[str, HostMarks] = Field(default_factory=dict)


class Marks:
    """Losing the file loses only the unread lines, so no fault in it is worth a word."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._hosts = self._load()
        self._changed: set[str] = set()
        self._reset: set[str] = set()

    def of(self, host: str) -> HostMarks | None:
        return self._hosts.get(host)

    def read_to(self, host: str, conversation: ConversationId) -> int | None:
        marks = self._hosts.get(host)
        return marks.read.get(conversation, marks.floor) if marks else None

    def start(self, host: str, cursor: int, at: float) -> None:
        """A log that is new to this operator holds nothing unread."""
        self._hosts[host] = HostMarks(floor=cursor, cursor=cursor, at=at)
        self._changed.add(host)
        self._reset.add(host)

    def was_here(self, host: str, cursor: int, at: float) -> None:
        if marks := self._hosts.get(host):
            update = {"cursor": max(cursor, marks.cursor), "at": at}
            self._hosts[host] = marks.model_copy(update=update)
            self._changed.add(host)

    def has_read(self, host: str, conversation: ConversationId, cursor: int) -> None:
        if (marks := self._hosts.get(host)) and cursor > marks.read.get(conversation, -1):
            marks.read[conversation] = cursor
            self._changed.add(host)

    def save(self) -> None:
        """Another console may have saved meanwhile, and what either has read is read."""
        if not self._changed:
            return
        stored = self._load()
        for host in self._changed:
            mine = self._hosts[host]
            theirs = mine if host in self._reset else stored.get(host, mine)
            stored[host] = self._hosts[host] = _merged(mine, theirs)
        self._changed, self._reset = set(), set()
        draft = self._path.with_suffix(f".{os.getpid()}")
        with contextlib.suppress(OSError):
            draft.write_text(_File(hosts=stored).model_dump_json(), encoding="utf-8")
            draft.replace(self._path)

    def _load(self) -> dict[str, HostMarks]:
        try:
            return dict(_File.model_validate_json(self._path.read_bytes()).hosts)
        except (OSError, ValueError):
            return {}


def _merged(mine: HostMarks, theirs: HostMarks) -> HostMarks:
    read = theirs.read | {key: max(to, theirs.read.get(key, 0)) for key, to in mine.read.items()}
    latest = sorted(read.items(), key=lambda mark: mark[1], reverse=True)
    return HostMarks(
        floor=max([mine.floor, *(to for _, to in latest[MOST_CONVERSATIONS:])]),
        cursor=max(mine.cursor, theirs.cursor),
        at=max(mine.at, theirs.at),
        read=dict(latest[:MOST_CONVERSATIONS]),
    )
