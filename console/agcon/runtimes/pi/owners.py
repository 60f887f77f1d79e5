"""Which pi has which session. pi takes no lock, keeps no file open and hides its arguments.

It does name the session in the environment of each command, and it begins one as it starts.
"""

import contextlib
import functools
import os
from dataclasses import dataclass
from pathlib import Path

import psutil

from agcon.model.base import Environment
from agcon.model.values import Process
from agcon.runtimes.elsewhere.folder import Census, File, Folder, Owner
from agcon.runtimes.paths import path_of
from agcon.runtimes.pi.past import PiStory
from agcon.runtimes.processes import CLOCK_SLACK_SECONDS, boot

START_SECONDS = 15
"""A session that began this soon after a pi did may be the one that it began with."""

_NAMES = ("pi", "pi-rpc")
_OURS = "AGCON_PI_MODEL"

Proofs = dict[str, tuple[int, float]]
"""By session file: the pid and the start of the pi that was seen to run a command for it."""


@dataclass(frozen=True)
class _Pi:
    pid: int
    started_at: float
    directory: str | None


def home_of(environment: Environment) -> Path:
    return path_of(environment.get("PI_CODING_AGENT_DIR") or "~/.pi/agent", environment)


class Owners(Census[PiStory]):
    def __init__(self, folder: Folder[PiStory], home: Path, proven: Proofs) -> None:
        self._folder, self._proven = folder, proven
        self._pis: dict[int, _Pi] = {}
        self._commands: dict[str, list[psutil.Process]] = {}
        for process in psutil.process_iter(["name", "cmdline"]):
            with contextlib.suppress(psutil.Error, OSError):
                self._count(process, home)
        self._working: dict[str, _Pi] = {}
        for session, commands in self._commands.items():
            for command in commands:
                with contextlib.suppress(psutil.Error):
                    if pi := self._pis.get(command.ppid()):
                        self._working[session] = pi
                        proven[session] = pi.pid, pi.started_at

    def owner(self, key: str, file: File, story: PiStory) -> Owner | None:
        if not self._pis:
            return None
        session = os.path.realpath(file.path)
        if not story.in_mid_turn:  # By its next turn, that pi may have moved to another session.
            self._proven.pop(session, None)
        pid, started_at = self._proven.get(session, (0, 0))
        known = pi if (pi := self._pis.get(pid)) and pi.started_at == started_at else None
        suspects = [pi for pi in self._pis.values() if self._may_have(pi, file, story)]
        known = self._working.get(session) or known
        if known := known or next((pi for pi in suspects if self._began(pi, file, story)), None):
            what = "works on it" if story.in_mid_turn else "has it open"
            return Owner(True, known.pid, f"pi (pid {known.pid}) {what}.")
        if suspects:
            pid = suspects[0].pid
            return Owner(False, pid, f"pi (pid {pid}) may have it: pi marks no session as its own.")
        return None

    def survivor(self, file: File, story: PiStory) -> Process | None:
        """pi gives each command a session of its own, which a kill of pi leaves running."""
        for command in self._commands.get(os.path.realpath(file.path), []):
            with contextlib.suppress(psutil.Error, OSError):
                began = command.create_time()
                if os.getsid(command.pid) == command.pid and began > story.at - CLOCK_SLACK_SECONDS:
                    return Process(pid=command.pid, started_at=began, marker=file.path, boot=boot())
        return None

    def _count(self, process: psutil.Process, home: Path) -> None:
        # On macOS the title that pi gives itself is only its first argument, and the name is node.
        titles = process.info["name"], *(process.info["cmdline"] or ())[:1]
        is_pi = any(title in _NAMES for title in titles)
        try:
            variables = process.environ()
            directory = process.cwd() if is_pi else None
        except psutil.AccessDenied:
            if is_pi and process.uids().effective == self._folder.root.stat().st_uid:
                self._pis[process.pid] = _Pi(process.pid, process.create_time(), None)
            return
        if session := variables.get("PI_SESSION_FILE"):
            self._commands.setdefault(os.path.realpath(session), []).append(process)
        its_home = Path(directory, home_of(variables)).resolve() if directory else None
        if its_home == home.resolve() and _OURS not in variables:
            self._pis[process.pid] = _Pi(process.pid, process.create_time(), directory)

    def _may_have(self, pi: _Pi, file: File, story: PiStory) -> bool:
        if pi.started_at - CLOCK_SLACK_SECONDS > file.modified or pi in self._working.values():
            return False
        if pi.directory is None or story.directory is None or _is_in(pi, story):
            return True
        # It may have resumed a session of another directory, unless it has one of its own.
        return story.in_mid_turn and not self._written_by(pi)

    def _began(self, pi: _Pi, file: File, story: PiStory) -> bool:
        """Whether it began this session as it started, and has written no other since."""
        after = (story.began_at or 0) - pi.started_at
        return 0 <= after < START_SECONDS and self._written_by(pi) == [file.path]

    def _written_by(self, pi: _Pi) -> list[str]:
        """The sessions of its directory that have changed since it started."""
        found = []
        for file in self._files:
            if file.modified < pi.started_at:
                break
            with contextlib.suppress(OSError):
                found += [file.path] * _is_in(pi, self._folder.skimmed(file)[0])
        return found

    @functools.cached_property
    def _files(self) -> list[File]:
        return list(self._folder.index().values())


def _is_in(pi: _Pi, story: PiStory) -> bool:
    return bool(story.directory) and os.path.realpath(story.directory or "") == pi.directory
