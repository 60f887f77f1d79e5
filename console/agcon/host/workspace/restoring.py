"""Putting a file back as it was. All of it blocks."""

import contextlib
import os
import stat
import time
from dataclasses import dataclass
from typing import Literal

from agcon.host.workspace import paths
from agcon.host.workspace.patches import content, no_baseline
from agcon.host.workspace.root import Root, in_words, version_of
from agcon.host.workspace.scope import Scope
from agcon.host.workspace.tree import stamp_of
from agcon.host.workspace.versions import ABSENT, UNKNOWN, Step, Version, covers
from agcon.model.errors import ConflictError, NotFoundError, UsageError
from agcon.model.text import duration


@dataclass(frozen=True)
class Plan:
    step: Step
    """From the file as it is to the file as it would be."""
    data: bytes
    conflict: str | None
    version: str

    @property
    def action(self) -> Literal["rewrite", "recreate", "delete", "nothing"]:
        _, now, wanted = self.step
        if now.same_as(wanted):
            return "nothing"
        return "delete" if not wanted.exists else "rewrite" if now.exists else "recreate"


def plan(scope: Scope, given: str) -> Plan:
    """The index has just been scanned."""
    path, index = paths.parsed(given), scope.index
    folder = paths.split(path)[0]
    if paths.as_folder(index.root.followed(folder)) != folder:
        raise UsageError(f"{given} lies behind a link. Restore it by its own path.")
    status = index.root.status(path)
    if status and not (stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode)):
        raise UsageError(f"{given or '.'} is not a file. Restore files one at a time.")
    if index.problem or not scope.spans:
        why = scope.problem() or "No agent has run yet."
        raise ConflictError(f"Cannot restore {given}. {why}")
    if index.tree.is_unseen(path):
        raise ConflictError(f"Cannot restore {given}. {no_baseline(UNKNOWN)}")
    if not (steps := index.vault.steps_of(index.root.path, path)):
        raise NotFoundError(f"The workspace has no {given}, and had none.")
    now, newer = steps[-1].after, _steps_to_undo(scope, steps)
    if not _is_as_recorded(status, now):
        raise ConflictError(f"{given} is being written to. Try again once it rests.")
    wanted = newer[0].before if newer else now
    data = b"" if wanted.same_as(now) else content(index, path, wanted)
    if data is None:
        raise ConflictError(f"Cannot restore {given}. {no_baseline(wanted)}")
    conflict = None if wanted.same_as(now) else _outside_change(scope, newer)
    return Plan(Step(path, now, wanted), data, conflict, version_of(status))


def carry_out(root: Root, planned: Plan) -> None:
    """Whole or not at all. A link in the file's place is replaced, and never written through."""
    path, _, wanted = planned.step
    folder, name = paths.split(path)
    draft = f".agcon-{os.urandom(6).hex()}"
    with in_words("restore", path), root.folder(folder, create=wanted.exists) as at:
        try:
            if wanted.is_link:
                os.symlink(os.fsdecode(planned.data), draft, dir_fd=at)
            elif wanted.exists:
                _write(draft, at, planned.data, wanted.mode, _status(name, at) or os.fstat(at))
            if version_of(_status(name, at)) != planned.version:
                raise ConflictError(f"{paths.shown(path)} has just changed, and was left alone.")
            if wanted.exists:
                os.replace(draft, name, src_dir_fd=at, dst_dir_fd=at)
            else:
                os.unlink(name, dir_fd=at)
        finally:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(draft, dir_fd=at)


def _steps_to_undo(scope: Scope, steps: list[Step]) -> list[Step]:
    """From the first that the scope's diff holds, or else from the scope's start."""
    began = scope.spans[0][0]
    first = next((n for n, step in enumerate(steps) if covers(scope.spans, step.after.at)), None)
    return steps[first:] if first is not None else [s for s in steps if s.after.at > began]


def _outside_change(scope: Scope, steps: list[Step]) -> str | None:
    """A change is the conversation's own if it came while one of its tool calls ran."""
    authors = scope.authors(steps)
    runs = [span for turn in scope.turns for span in scope.runs(turn)]
    for step in reversed(steps):
        if step.after.restored or step.after.is_unseen:
            continue
        # A deletion is dated only roughly, and undoing one loses nothing.
        by_a_call = not step.after.exists or any(call.is_settled for call in authors[step])
        if not (by_a_call and covers(runs, step.after.at)):
            age = duration(time.time() - step.after.at)
            return (
                f"{paths.shown(step.path)} was {step.mark} {age} ago, outside this "
                "conversation's tool calls. Restoring it would undo that change too."
            )
    return None


def _is_as_recorded(status: os.stat_result | None, version: Version) -> bool:
    if status is None:
        return version.same_as(ABSENT) or version.is_unseen
    stamp = stamp_of(status)
    return stamp[:3] == version.stamp[:3] and version.ctime_ns in (0, stamp[3])


def _status(name: str, folder: int) -> os.stat_result | None:
    try:
        return os.lstat(name, dir_fd=folder)
    except FileNotFoundError:
        return None


def _write(name: str, folder: int, data: bytes, mode: int, owner: os.stat_result) -> None:
    descriptor = os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=folder)
    with os.fdopen(descriptor, "wb") as file:
        file.write(data)
        file.flush()
        with contextlib.suppress(PermissionError):
            os.fchown(descriptor, owner.st_uid, owner.st_gid)
        # Its owner may be another one now, whose rights it was never meant to run with.
        os.fchmod(descriptor, stat.S_IMODE(mode) & ~(stat.S_ISUID | stat.S_ISGID))
        os.fsync(descriptor)
