"""A file's state from some moment on, and what two states make of a change."""

import stat
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from agcon.host.workspace.tree import Stamp
from agcon.protocol.files import Mark

FILE_BYTES = 4 * 2**20

NO_COPY = {
    "large": f"it is over {FILE_BYTES // 2**20} MB",
    "budget": "the workspace holds more than one snapshot copies",
    "secret": "files of that name may hold keys, so they are not copied",
    "holds_secret": "it holds a secret or a key, so it is not copied",
    "hidden": "hidden files of a home directory are not copied",
    "late": "it changed before it could be copied",
    "unreadable": "it could not be read",
    "special": "it is not a regular file",
    "unseen": "it was ignored, or changed before a snapshot reached it",
    "dropped": "its copy was dropped to keep the snapshots within their limit",
}
"""Why a version has no content, by the word that is stored."""

Span = tuple[float, float]
"""After the first moment, up to and with the second."""


class Version(NamedTuple):
    mode: int = 0
    """Negative where there is no file."""
    size: int = 0
    mtime_ns: int = 0
    ctime_ns: int = 0
    """0 if the file may have changed again within that tick of the clock."""
    digest: bytes | None = None
    no_copy: str | None = None
    at: float = 0.0
    restored: bool = False
    """agcon wrote it, for the operator."""

    @property
    def exists(self) -> bool:
        return self.mode >= 0

    @property
    def is_unseen(self) -> bool:
        return self.mode == 0

    @property
    def is_link(self) -> bool:
        return self.exists and stat.S_ISLNK(self.mode)

    @property
    def stamp(self) -> Stamp:
        return (self.mode, self.size, self.mtime_ns, self.ctime_ns)

    def same_as(self, other: "Version") -> bool:
        if self.digest and other.digest:
            return (self.digest, self.mode) == (other.digest, other.mode)
        return self.stamp == other.stamp


ABSENT = Version(mode=-1)
UNKNOWN = Version(no_copy="unseen")


class Step(NamedTuple):
    path: str
    before: Version
    after: Version

    @property
    def mark(self) -> Mark:
        if not self.before.exists:
            return "added"
        return "modified" if self.after.exists else "deleted"

    @property
    def is_change(self) -> bool:
        """A file that becomes ignored has not changed, and nor has an ignored one that goes."""
        if self.after.is_unseen or (self.before.is_unseen and not self.after.exists):
            return False
        return not self.before.same_as(self.after)


def covers(spans: Sequence[Span], moment: float) -> bool:
    return any(start < moment <= end for start, end in spans)


def net_changes(steps: Iterable[Step], spans: Sequence[Span]) -> dict[str, Step]:
    """For each path, from before its first step within the spans to after its last."""
    net: dict[str, Step] = {}
    for step in steps:
        if covers(spans, step.after.at):
            first = net.get(step.path)
            net[step.path] = Step(step.path, first.before, step.after) if first else step
    return {path: net[path] for path in sorted(net) if net[path].is_change}
