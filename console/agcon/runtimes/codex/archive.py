"""The threads in a Codex home, and which of them a process has open."""

import contextlib
import fcntl
import os
import re
from pathlib import Path

import psutil

from agcon.model.base import Environment, JsonObject
from agcon.runtimes.codex.checkpoint import Checkpoint
from agcon.runtimes.codex.past import Base, CodexStory
from agcon.runtimes.elsewhere.folder import Census, File, Folder, Owner
from agcon.runtimes.elsewhere.lines import Lines

MOST_BASES = 100

# A revert goes on in a new file, which has an id of its own after the thread's.
_NAME = re.compile(r"rollout-[\dT-]{19}-([0-9a-f-]{36})(?:_[0-9a-f-]{36})?\.jsonl")


class CodexArchive(Folder[CodexStory]):
    story = CodexStory

    def __init__(self, environment: Environment) -> None:
        home = environment.get("CODEX_HOME") or Path(environment.get("HOME", "/"), ".codex")
        super().__init__(Path(home, "sessions"))
        self._rollouts: dict[str, File] = {}

    def key_of(self, name: str) -> str | None:
        return found[1] if (found := _NAME.fullmatch(name)) else None

    def census(self) -> Census[CodexStory]:
        return _Writers(self.root.with_name("thread-writer-locks"))

    def checkpoint(self, key: str, story: CodexStory, lines: Lines, output_dir: Path) -> JsonObject:
        known = Checkpoint(thread=key, turn=None if story.in_mid_turn else story.ended_turn)
        return known.model_dump(mode="json", exclude_defaults=True)

    def prelude(self, path: Path, story: CodexStory) -> None:
        chain: list[tuple[Path, int]] = []
        while (base := _base_of(path)) and len(chain) < MOST_BASES:
            if (file := self._rollout(base)) is None:
                story.note(f"The history before this is in thread {base.rollout}, which is gone.")
                break
            chain.append((path := Path(file.path), base.end))
        for earlier, end in reversed(chain):
            _feed_up_to(story, Lines(earlier), end)
            story.take_up()

    def untitled(self, story: CodexStory) -> str:
        for _ in range(MOST_BASES):
            if story.title or not (file := story.base and self._rollout(story.base)):
                break
            try:
                story = self.skimmed(file)[0]
            except OSError:
                break
        return story.title

    def _rollout(self, base: Base) -> File | None:
        if base.rollout not in self._rollouts:
            self._rollouts = {one.path.removesuffix(".jsonl")[-36:]: one for one in self.files()}
        return self._rollouts.get(base.rollout)


def _base_of(path: Path) -> Base | None:
    story = CodexStory()
    _feed_up_to(story, Lines(path), 1)
    return story.base


def _feed_up_to(story: CodexStory, lines: Lines, end: int) -> None:
    lines.feed(story, lambda: lines.offset >= end)


class _Writers(Census[CodexStory]):
    def __init__(self, locks: Path) -> None:
        self._locks = locks
        self._open: dict[str, int] = {}
        self._opaque: list[tuple[int, int]] = []
        for process in psutil.process_iter(["name"]):
            if (process.info["name"] or "").startswith("codex"):
                with contextlib.suppress(psutil.NoSuchProcess):
                    self._count(process)

    def _count(self, process: psutil.Process) -> None:
        try:
            written = (one for one in process.open_files() if getattr(one, "mode", "a") != "r")
            self._open |= {one.path: process.pid for one in written}
        except psutil.AccessDenied:
            self._opaque.append((process.pid, process.uids().effective))

    def owner(self, key: str, file: File, story: CodexStory) -> Owner | None:
        """An older Codex takes no lock, but it keeps the file open too."""
        try:
            held = _is_held(self._locks / f"{key}.lock")
        except OSError as error:
            return Owner(False, None, f"Its lock cannot be tested: {error.strerror}.")
        pid = self._open.get(os.path.realpath(file.path)) if self._open else None
        if held or (pid and held is None):
            who = f"Codex (pid {pid})" if pid else "Another Codex process"
            return Owner(
                True, pid, f"{who} {'works on it' if story.in_mid_turn else 'has it open'}."
            )
        if held is None and story.in_mid_turn:
            with contextlib.suppress(OSError):
                author = Path(file.path).stat().st_uid
                for pid, user in self._opaque:
                    if user == author:
                        return Owner(False, pid, f"Codex (pid {pid}) hides which files it has.")
        return None


def _is_held(lock: Path) -> bool | None:
    """The file outlives a crash, and the lock does not. None if there is no file."""
    try:
        with lock.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except FileNotFoundError:
        return None
    except BlockingIOError:
        return True
    return False
