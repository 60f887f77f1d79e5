"""An archive that is a folder with a JSON Lines file for each conversation."""

import asyncio
import contextlib
import functools
import itertools
import os
import stat
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from agcon.model.base import JsonObject, storable
from agcon.model.elsewhere import Damage, Sighting, Standing
from agcon.model.errors import AgconError, NotFoundError
from agcon.model.values import Process
from agcon.runtimes.elsewhere import Archive, Happening, News, Trail
from agcon.runtimes.elsewhere.lines import Lines, skim
from agcon.runtimes.elsewhere.story import Story, note_of

S = TypeVar("S", bound=Story)

SKIMS_KEPT = 4096
RESCAN_READINGS = 10


class File(NamedTuple):
    path: str
    modified: float
    size: int


class Owner(NamedTuple):
    """A process that has a conversation, or may have it."""

    certain: bool
    pid: int | None
    reason: str


class Census(ABC, Generic[S]):
    """The processes of this machine at one moment."""

    @abstractmethod
    def owner(self, key: str, file: File, story: S) -> Owner | None:
        """None if no process has it."""

    def survivor(self, file: File, story: S) -> Process | None:
        """The command of an open call, if it has outlived its owner."""
        return None


class Folder(Archive, Generic[S]):
    """The plain methods block, and are called on a thread."""

    story: Callable[[], S]

    def __init__(self, root: Path) -> None:
        self.root, self.place = root, os.path.realpath(root)

    @abstractmethod
    def key_of(self, name: str) -> str | None:
        """From a file's name. None if it is no history."""

    @abstractmethod
    def census(self) -> Census[S]: ...

    @abstractmethod
    def checkpoint(self, key: str, story: S, lines: Lines, output_dir: Path) -> JsonObject: ...

    def prelude(self, path: Path, story: S) -> None:
        """Feed the history that a file builds on and does not hold."""
        return

    def untitled(self, story: S) -> str:
        """For a file with no message of its own. If this is empty too, it is not listed."""
        return ""

    async def recent(self, limit: int | None) -> Sequence[Sighting]:
        return await asyncio.to_thread(lambda: list(itertools.islice(self._sightings(), limit)))

    async def matching(self, start: str) -> Sequence[str]:
        return [key for key in await asyncio.to_thread(self.index) if key.startswith(start)]

    def trail(self, key: str) -> Trail:
        return _Trail(self, key)

    def files(self) -> Iterator[File]:
        def complain(error: OSError) -> None:
            if error.filename == str(self.root) and not isinstance(error, FileNotFoundError):
                raise AgconError(f"Cannot read {self.root}: {error.strerror}.")

        for folder, _, names in os.walk(self.root, onerror=complain):
            for name in filter(self.key_of, names):
                with contextlib.suppress(OSError):
                    if stat.S_ISREG((facts := os.stat(f"{folder}/{name}")).st_mode):  # noqa: PTH116
                        yield File(f"{folder}/{name}", facts.st_mtime, facts.st_size)

    def index(self) -> dict[str, File]:
        """The latest file of each key, the most recently changed first."""
        found: dict[str, File] = {}
        for file in sorted(self.files(), key=lambda one: (one.modified, one.path), reverse=True):
            found.setdefault(self.key_of(file.path.rpartition("/")[2]) or "", file)
        return found

    def skimmed(self, file: File) -> tuple[S, Damage | None]:
        skimmed: tuple[S, Damage | None] = _skimmed(file, self.story)  # type: ignore[assignment]
        return skimmed

    def _sightings(self) -> Iterator[Sighting]:
        census = self.census()
        for key, file in self.index().items():
            try:
                story, torn = self.skimmed(file)
            except FileNotFoundError:
                continue
            except OSError as error:
                owner = Owner(False, None, f"Its file cannot be read: {error.strerror}.")
                yield _sighting(key, file, self.story(), None, owner, "")
                continue
            title = "" if story.hidden else story.title or self.untitled(story)
            if not story.hidden and (title or story.steps or story.damaged or torn):
                yield _sighting(key, file, story, torn, census.owner(key, file, story), title)


@functools.lru_cache(maxsize=SKIMS_KEPT)
def _skimmed(file: File, new_story: Callable[[], Story]) -> tuple[Story, Damage | None]:
    return skim(Path(file.path), new_story)


class _Trail(Trail, Generic[S]):
    rest_s = 0.5

    def __init__(self, folder: Folder[S], key: str) -> None:
        self._folder, self._key = folder, key
        self._story = folder.story()
        self._lines: Lines | None = None
        self._readings = 0

    async def read(self) -> News:
        try:
            return await asyncio.to_thread(self._read)
        except OSError as error:
            self._lines = None
            raise AgconError(f"Cannot read {error.filename}: {error.strerror}.") from None

    async def checkpoint(self, output_dir: str) -> JsonObject:
        assert self._lines
        try:
            return await asyncio.to_thread(
                self._folder.checkpoint, self._key, self._story, self._lines, Path(output_dir)
            )
        except OSError as error:
            raise AgconError(f"Cannot take over {self._lines.path}: {error.strerror}.") from None

    def _read(self) -> News:
        lines = self._current()
        lines.feed(story := self._story)
        if story.hidden:
            raise NotFoundError(
                f"'{self._key}' began in agcon, or is a sub-agent's. See `agcon ls`."
            )
        facts = lines.path.stat()
        file = File(str(lines.path), facts.st_mtime, facts.st_size)
        census = self._folder.census()
        owner = census.owner(self._key, file, story)
        lines.feed(story)  # Again: an owner that has just finished must not look crashed.
        happenings, turn = story.take(), story.turn
        if lines.torn and not owner:
            happenings.append(Happening(story.at, turn.id if turn else None, note_of(lines.torn)))
        if turn and not owner:
            turn = turn.model_copy(update={"survivor": census.survivor(file, story)})
        sighting = _sighting(self._key, file, story, lines.torn, owner, story.title)
        dated = [one if one.at else one._replace(at=file.modified) for one in happenings]
        return News(sighting, dated, turn)

    def _current(self) -> Lines:
        """It starts over if the history has moved to another file."""
        lines, self._readings = self._lines, self._readings + 1
        sound = lines and lines.path.exists() and not lines.was_replaced()
        if lines and sound and self._readings % RESCAN_READINGS:
            return lines
        if (file := self._folder.index().get(self._key)) is None:
            raise NotFoundError(f"The history of '{self._key}' is gone from {self._folder.root}.")
        if not (lines and sound and lines.path == Path(file.path)):
            self._story, lines = self._folder.story(), Lines(Path(file.path))
            self._folder.prelude(lines.path, self._story)
        self._lines = lines
        return lines


def _sighting(
    key: str, file: File, story: Story, torn: Damage | None, owner: Owner | None, title: str
) -> Sighting:
    standing, reason = _standing(story, owner)
    cut = [torn] if torn and not owner else []
    sighting = Sighting.model_construct(
        key=key,
        title=title or "(no message)",
        source=file.path,
        directory=story.directory,
        updated_at=file.modified,
        standing=standing,
        reason=reason,
        owner=owner.pid if owner and owner.certain else None,
        ending=turn.ending if (turn := story.turn) else "completed",
        damaged=story.damaged + len(cut),
        damage=(*story.damage, *cut),
    )
    return storable(sighting)


def _standing(story: Story, owner: Owner | None) -> tuple[Standing, str]:
    if owner:
        return "live" if owner.certain else "unknown", owner.reason
    turn = story.turn
    if story.ends_damaged and not (turn and turn.ending):
        return "unknown", "No process has it, and the record that would tell its end is damaged."
    if turn is None or turn.ending:
        how = {"failed": "failed", "cancelled": "was stopped"}.get((turn and turn.ending) or "")
        return "finished", f"Its last turn {how or 'ended'}, and no process has it."
    where = f"in a call to {turn.calls[0].call.name}" if turn.calls else "in mid-turn"
    return "crashed", f"Its process ended {where}."
