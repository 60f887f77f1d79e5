"""Pages of a workspace's directories, changes and diffs. All of it blocks."""

import stat
import time
from collections import Counter
from typing import Literal

from agcon.host.workspace import finding, paths
from agcon.host.workspace.patches import Patches, no_baseline
from agcon.host.workspace.root import in_words
from agcon.host.workspace.scope import Scope
from agcon.host.workspace.tree import UNSEEN, Folder, listing_order, read_folder
from agcon.host.workspace.versions import UNKNOWN, Step
from agcon.model.errors import NotFoundError
from agcon.protocol import files as f

PAGE_CHARACTERS = 2 * 2**20
PAGE_SECONDS = 1.0


def directory(scope: Scope, query: f.ListDirectory) -> f.Directory:
    place = paths.as_folder(scope.index.root.followed(paths.parsed(query.path)))
    marks = scope.marks()
    below: Counter[str] = Counter()
    deleted = set()
    for path, step in marks.items():
        if path.startswith(place):
            name, slash, _ = path[len(place) :].partition("/")
            below[name + slash] += 1
            if not step.after.exists:
                deleted.add(name + slash)
    folder = _folder(scope, place, may_be_gone=bool(deleted) or not place)
    names = folder.in_order
    if gone := deleted.difference(names):
        names = sorted([*names, *gone], key=listing_order)
    entries = []
    for name in names[query.offset : query.offset + query.limit]:
        path, is_folder = place + name, name.endswith("/")
        mode, size, *_ = folder.files.get(name, UNSEEN)
        mark = marks[path].mark if path in marks else "deleted" if name in gone else None
        entry = f.DirectoryEntry(
            name=paths.shown(name.rstrip("/")),
            path=paths.shown(path.rstrip("/")),
            kind="directory" if is_folder else _kind(mode),
            size=size,
            change=mark,
            changes_below=below[name] if is_folder else 0,
        )
        entries.append(entry)
    return f.Directory(entries=tuple(entries), total=len(names), problem=scope.problem())


def changed(scope: Scope, patches: Patches, query: f.ListChanges) -> f.ChangedFiles:
    steps, deadline = _steps(scope, query.path), time.monotonic() + PAGE_SECONDS
    page = []
    for step in steps[query.offset : query.offset + query.limit]:
        page.append(patches.summary(scope.index, step))
        if time.monotonic() > deadline:
            break
    return f.ChangedFiles(files=tuple(page), total=len(steps), problem=scope.problem())


def diff(scope: Scope, patches: Patches, query: f.ShowDiff) -> f.Diff:
    steps, deadline = _steps(scope, query.path), time.monotonic() + PAGE_SECONDS
    page, room = [], PAGE_CHARACTERS
    for step in steps[query.offset : query.offset + query.limit]:
        page.append(patches.patch(scope.index, step))
        if (room := room - len(page[-1].text)) < 0 or time.monotonic() > deadline:
            break
    problem = scope.problem()
    if not steps and (path := paths.parsed(query.path)):
        status = scope.index.root.status(path)
        if status is None and not scope.index.vault.steps_of(scope.index.root.path, path):
            raise NotFoundError(f"The workspace has no {query.path}.")
        # What lies in a folder is asked after by a name that no file can have.
        inside = f"{path}/." if status and stat.S_ISDIR(status.st_mode) else path
        problem = no_baseline(UNKNOWN) if scope.index.tree.is_unseen(inside) else problem
    return f.Diff(patches=tuple(page), total=len(steps), problem=problem)


def found(scope: Scope, query: f.FindFiles) -> f.FoundFiles:
    marks, index = scope.marks(), scope.index
    among = finding.candidates(marks) if query.changed else index.finder.everything()
    if place := paths.as_folder(paths.parsed(query.path)):
        among = [candidate for candidate in among if candidate[1].startswith(place)]
    hits, total = finding.find(query.text, among, query.limit)
    files = (
        f.FoundFile(
            path=(shown := paths.shown(path)),
            positions=at if shown == path else tuple(len(paths.shown(path[:i])) for i in at),
            size=(index.tree.stamp(path) or UNSEEN)[1],
            change=marks[path].mark if path in marks else None,
        )
        for path, at in hits
    )
    return f.FoundFiles(files=tuple(files), total=total, problem=scope.problem())


def _steps(scope: Scope, given: str) -> list[Step]:
    place = paths.parsed(given)
    return [step for path, step in scope.changes.items() if paths.is_within(path, place)]


def _folder(scope: Scope, place: str, *, may_be_gone: bool) -> Folder:
    """One that the index leaves out, as ignored or as too deep, is read on the spot."""
    folders = scope.index.tree.folders
    if (known := folders.get(place)) and known.is_read:
        return known
    try:
        with in_words("list", place.rstrip("/")):
            rules = folders[paths.split(place)[0]].rules if known else ()
            return read_folder(scope.index.root, place, rules)
    except NotFoundError:
        if may_be_gone:
            return Folder()
        raise


def _kind(mode: int) -> Literal["file", "link", "special"]:
    return "link" if stat.S_ISLNK(mode) else "file" if stat.S_ISREG(mode) or not mode else "special"
