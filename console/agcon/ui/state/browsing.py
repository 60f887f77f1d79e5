"""The rows of the workspace pane. Only the directories that are unfolded are ever fetched."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from agcon.model.base import ConversationId
from agcon.model.errors import NotFoundError
from agcon.protocol import files as f
from agcon.ui.state.fresh import Fresh
from agcon.ui.state.link import Link

PAGE_ROWS = 500
FOUND_FILES = 200
CHANGES_ABOVE_THE_TREE = 50

Part = Literal["changes", "tree", "found"]


@dataclass(frozen=True)
class FileRow:
    part: Part
    path: str
    entry: f.ChangedFile | f.DirectoryEntry | f.FoundFile
    depth: int = 0


@dataclass(frozen=True)
class MoreRow:
    """Stands for the rest of a directory, or of the changes."""

    part: Part
    path: str
    count: int
    depth: int = 0


@dataclass(frozen=True)
class Listing:
    rows: list[FileRow | MoreRow]
    changed: int
    problem: str | None
    needle: str = ""
    """What it was found by."""


class Browsing:
    def __init__(
        self,
        link: Link,
        conversation: ConversationId,
        followed: asyncio.Event,
        on_change: Callable[[], None],
    ) -> None:
        self.conversation = conversation
        self.turn: int | None = None
        self.changed_only = False
        self.needle = ""
        self.unfolded: set[str] = set()
        self.listing = Fresh(self._fetch, on_change)
        self._link, self._followed = link, followed
        self._pages: dict[tuple[Part, str], int] = {}

    def show_more(self, row: MoreRow) -> None:
        self.changed_only |= row.part == "changes"
        self._pages[row.part, row.path] = self._pages.get((row.part, row.path), 1) + 1
        self.listing.hurry()

    async def _fetch(self) -> Listing:
        await self._followed.wait()  # A host answers a follower before its first snapshot is done.
        if self.needle:
            return await self._found()
        changes = await self._changes()
        if self.changed_only:
            return changes
        tree, problem = await self._directory("", 0)
        return Listing([*changes.rows, *tree], changes.changed, problem or changes.problem)

    async def _found(self) -> Listing:
        needle = self.needle
        found = await self._link.call(
            f.FindFiles(
                conversation=self.conversation,
                turn=self.turn,
                text=needle[:200],
                changed=self.changed_only,
                limit=FOUND_FILES,
            )
        )
        changed = self.listing.value.changed if self.listing.value else 0
        rows: list[FileRow | MoreRow] = [FileRow("found", one.path, one) for one in found.files]
        return Listing(rows, changed, found.problem, needle)

    async def _changes(self) -> Listing:
        limit = PAGE_ROWS if self.changed_only else CHANGES_ABOVE_THE_TREE
        rows: list[FileRow | MoreRow] = []
        for _ in range(self._pages.get(("changes", ""), 1) if self.changed_only else 1):
            page = await self._link.call(
                f.ListChanges(
                    conversation=self.conversation, turn=self.turn, offset=len(rows), limit=limit
                )
            )
            rows += [FileRow("changes", one.path, one) for one in page.files]
            if len(rows) >= page.total:
                return Listing(rows, page.total, page.problem)
        rest = MoreRow("changes", "", page.total - len(rows))
        return Listing([*rows, rest], page.total, page.problem)

    async def _directory(self, path: str, depth: int) -> tuple[list[FileRow | MoreRow], str | None]:
        entries: list[f.DirectoryEntry] = []
        for _ in range(self._pages.get(("tree", path), 1)):
            page = await self._link.call(
                f.ListDirectory(
                    conversation=self.conversation, turn=self.turn, path=path, offset=len(entries)
                )
            )
            entries += page.entries
        rows: list[FileRow | MoreRow] = []
        for entry in entries:
            rows.append(FileRow("tree", entry.path, entry, depth))
            if entry.is_directory and entry.path in self.unfolded:
                try:
                    rows += (await self._directory(entry.path, depth + 1))[0]
                except NotFoundError:  # It went away between the two requests.
                    self.unfolded.discard(entry.path)
        if len(entries) < page.total:
            rows.append(MoreRow("tree", path, page.total - len(entries), depth))
        return rows, page.problem
