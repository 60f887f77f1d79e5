"""Feeding a story from a JSON Lines file that another process may be writing. It only reads."""

import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from agcon.model.elsewhere import Damage
from agcon.runtimes.elsewhere.story import Story

S = TypeVar("S", bound=Story)

WHOLE_BYTES = 256 * 2**10
END_BYTES = 64 * 2**10
TITLE_BYTES = 2 * 2**20
"""How far a listing looks for the first message."""


class Lines:
    """A place in a file."""

    def __init__(self, path: Path, offset: int = 0) -> None:
        self.path, self.offset = path, offset
        self.torn: Damage | None = None
        """A last line that is not whole. Its writer may yet finish it."""
        self._number: int | None = None if offset else 1
        self._inode: int | None = None

    def was_replaced(self) -> bool:
        stat = self.path.stat()
        return stat.st_size < self.offset or self._inode not in (None, stat.st_ino)

    def feed(self, story: Story, enough: Callable[[], bool] = lambda: False) -> None:
        name, self.torn = str(self.path), None
        with self.path.open("rb") as file:
            self._inode = os.fstat(file.fileno()).st_ino
            file.seek(self.offset)
            while not enough() and (line := file.readline()):
                whole = line.endswith(b"\n")
                if not whole and not _is_json(line):
                    place = {"file": name, "line": self._number, "offset": self.offset}
                    self.torn = Damage.model_validate(place | {"problem": "cut short"})
                    return
                story.feed(line, name, self._number, self.offset)
                self.offset += len(line)
                self._number = self._number and self._number + whole


def skim(path: Path, new_story: Callable[[], S]) -> tuple[S, Damage | None]:
    """The start and the end of a long file, and all of a short one. Also its torn line."""
    size, reach = path.stat().st_size, END_BYTES
    while True:
        story, lines = new_story(), Lines(path)
        story.skimmed = True
        _feed_the_start(story, lines, size)
        if story.hidden or size <= WHOLE_BYTES:
            break
        start = _next_line(path, size - reach) if size - reach > lines.offset else None
        lines, steps = Lines(path, start) if start else lines, story.steps
        lines.feed(story)
        if start is None or story.steps > steps:
            break
        reach *= 4
    story.take()
    return story, lines.torn


def _feed_the_start(story: Story, lines: Lines, size: int) -> None:
    def enough() -> bool:
        titled = bool(story.title) or lines.offset > TITLE_BYTES
        return story.hidden or (size > WHOLE_BYTES and titled)

    lines.feed(story, enough)


def _next_line(path: Path, offset: int) -> int:
    with path.open("rb") as file:
        file.seek(offset)
        return offset + len(file.readline())


def _is_json(line: bytes) -> bool:
    try:
        json.loads(line.decode(errors="replace"))
    except (ValueError, RecursionError):
        return False
    return True
