"""A change as lines: counted, or written out as a unified diff."""

import stat
import threading

from agcon.host.workspace import encodings, lines, paths
from agcon.host.workspace.index import Index
from agcon.host.workspace.root import read_small
from agcon.host.workspace.tree import stamp_of
from agcon.host.workspace.versions import FILE_BYTES, NO_COPY, Step, Version
from agcon.model.diffs import split_lines
from agcon.protocol.files import ChangedFile, Patch
from agcon.runtimes.secrets import known as known_secrets

PATCH_CHARACTERS = 2**20
COUNTS_KEPT = 20_000


class Patches:
    """It blocks."""

    def __init__(self) -> None:
        self._counted: dict[Step, ChangedFile] = {}
        self._lock = threading.Lock()

    def summary(self, index: Index, step: Step) -> ChangedFile:
        if (known := self._counted.get(step)) is None:
            known = ChangedFile(**self.patch(index, step).model_dump(exclude={"text"}))
            with self._lock:
                self._counted[step] = known
                if len(self._counted) > COUNTS_KEPT:
                    del self._counted[next(iter(self._counted))]
        return known

    def patch(self, index: Index, step: Step) -> Patch:
        path, before, after = step
        old, new = content(index, path, before), content(index, path, after)
        patch = Patch(
            path=paths.shown(path),
            change=step.mark,
            size=after.size,
            restorable=old is not None,
        )
        if old is None:
            return patch.model_copy(update={"note": no_baseline(before)})
        if new is None:
            return patch.model_copy(update={"note": f"No diff: {_why_no_copy(after)}."})
        old, new = known_secrets.mask().data(old), known_secrets.mask().data(new)
        formats = [encodings.sniff(data[: encodings.SAMPLE_BYTES]) for data in (old, new)]
        if binary := next((one for one in formats[::-1] if one.encoding is None), None):
            return patch.model_copy(update={"note": f"Binary file: {binary.description}."})
        old_lines, new_lines = _lines(old, formats[0]), _lines(new, formats[1])
        edits = lines.edits(old_lines, new_lines)
        notes = _remarks(before, after)
        if not edits and old != new:
            notes.append("Only its encoding differs.")
        text = "".join([_header(step), *lines.hunks(old_lines, new_lines, edits)]) if edits else ""
        if len(text) > PATCH_CHARACTERS:
            text = text[:PATCH_CHARACTERS].rpartition("\n")[0] + "\n"
            notes.append(f"The diff is cut short after {PATCH_CHARACTERS // 2**20} MB.")
        return patch.model_copy(
            update={
                "text": text,
                "added_lines": sum(d - c for _, _, c, d in edits),
                "removed_lines": sum(b - a for a, b, _, _ in edits),
                "note": " ".join(notes) or None,
            }
        )


def content(index: Index, path: str, version: Version) -> bytes | None:
    """From its copy, or else from the file if that still is this version."""
    if not version.exists:
        return b""
    if version.digest and (data := index.vault.content(version.digest)) is not None:
        return data
    folder, name = paths.split(path)
    try:
        with index.root.folder(folder) as descriptor:
            status, data = read_small(name, descriptor, FILE_BYTES)
    except OSError:
        return None
    return data if stamp_of(status) == version.stamp else None


def no_baseline(version: Version) -> str:
    return f"No baseline: {_why_no_copy(version)}."


def _why_no_copy(version: Version) -> str:
    return NO_COPY[version.no_copy or "dropped"]


def _lines(data: bytes, kind: encodings.Format) -> list[str]:
    encoding = kind.encoding or "utf-8"
    if encoding == "utf-8":  # A byte order mark stays, so that the patch applies.
        return split_lines(data.decode(errors="backslashreplace"))
    return split_lines(data[kind.mark_bytes :].decode(encoding, "backslashreplace"))


def _remarks(before: Version, after: Version) -> list[str]:
    if before.is_link or after.is_link:
        swapped = before.exists and after.exists and before.is_link != after.is_link
        kinds = "A link became a file." if before.is_link else "A file became a link."
        return [kinds if swapped else "A link. Its line is its target."]
    if before.exists and after.exists and before.mode != after.mode:
        return [f"Mode {stat.S_IMODE(before.mode):o} became {stat.S_IMODE(after.mode):o}."]
    return []


def _header(step: Step) -> str:
    name = paths.shown(step.path).replace("\n", r"\x0a").replace("\t", r"\x09")
    name += "\t" * (" " in name)  # Which tells `patch` where the name ends.
    old = f"a/{name}" if step.before.exists else "/dev/null"
    new = f"b/{name}" if step.after.exists else "/dev/null"
    return f"--- {old}\n+++ {new}\n"
