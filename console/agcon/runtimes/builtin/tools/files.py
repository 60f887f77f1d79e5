"""The tools that read and write files. They block, so they are run on a thread."""

import itertools
import os
import re
import shutil
import stat
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path

from agcon.model.diffs import file_diff
from agcon.model.text import counted, well_formed
from agcon.model.values import FileDiff, ToolResult
from agcon.runtimes.builtin.tools.catalog import EditFile, ReadFile, Search, ToolError, WriteFile
from agcon.runtimes.scanning import walk

READ_CHARACTERS = 30_000
EDIT_BYTES = 16 * 2**20
MOST_MATCHES = 100
MATCH_CHARACTERS = 250


class Files:
    def __init__(self, root: Path) -> None:
        self._root = root

    def resolve(self, path: str) -> Path:
        try:
            return (self._root / Path(path).expanduser()).resolve()
        except (ValueError, RuntimeError) as error:
            raise ToolError(f"{path!r} is not a usable path: {error}") from None

    def read(self, tool: ReadFile) -> ToolResult:
        text, number = "", 0
        for number, line in _lines(self._regular(tool.path)):
            if tool.end_line and number > tool.end_line:
                break
            if number < tool.start_line:
                continue
            if text and len(text) + len(line) > READ_CHARACTERS:
                return _ok(f"{text}\n[Cut here. Go on with start_line={number}.]")
            text += line
        return _ok(text or f"[Nothing there. The file has {counted(number, 'line')}.]")

    def search(self, tool: Search) -> ToolResult:
        try:
            pattern = re.compile(tool.pattern)
        except re.error as error:
            raise ToolError(f"The pattern is not a regular expression: {error}.") from None
        found = list(itertools.islice(self._matches(tool, pattern), MOST_MATCHES + 1))
        if len(found) > MOST_MATCHES:
            found[-1] = f"[More than {MOST_MATCHES} matches. Narrow the search.]"
        return _ok(well_formed("\n".join(found)) or "No matches.")

    def preview(self, tool: WriteFile | EditFile) -> FileDiff:
        return self._planned(tool)[2]

    def write(self, tool: WriteFile | EditFile) -> ToolResult:
        path, text, diff = self._planned(tool)
        path.parent.mkdir(parents=True, exist_ok=True)
        # Whole or not at all, so that a crash or a full disk never leaves half a file.
        draft = path.with_name(f".agcon-{os.urandom(6).hex()}")
        try:
            draft.write_bytes(text.encode())
            if path.exists():
                _copy_ownership(path, draft)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
        output = f"Wrote {diff.path} (+{diff.added} -{diff.removed})."
        return ToolResult(outcome="ok", output=output, diffs=(diff,))

    def _planned(self, tool: WriteFile | EditFile) -> tuple[Path, str, FileDiff]:
        path = self.resolve(tool.path)
        if path.exists() and not os.access(path, os.W_OK):
            raise ToolError(f"{tool.path} is read-only.")
        if isinstance(tool, WriteFile):
            before = self._whole(tool.path, "replace") if path.exists() else ""
            after = tool.content
        else:
            before = self._whole(tool.path, "strict")
            after = _edited(before, tool)
        return path, after, file_diff(self._shown(path), before, after)

    def _whole(self, name: str, errors: str) -> str:
        path = self._regular(name)
        if path.stat().st_size > EDIT_BYTES:
            raise ToolError(f"{name} is over {EDIT_BYTES // 2**20} MB. Use the shell.")
        try:
            return path.read_bytes().decode(errors=errors)
        except UnicodeDecodeError:
            raise ToolError(f"{name} is not UTF-8, so an edit would damage it.") from None

    def _regular(self, name: str) -> Path:
        path = self.resolve(name)
        if not path.is_file():
            raise ToolError(
                f"{name} {'is not a regular file' if path.exists() else 'does not exist'}."
            )
        return path

    def _matches(self, tool: Search, pattern: re.Pattern[str]) -> Iterator[str]:
        start = self.resolve(tool.path)
        if start.is_dir():
            paths = (start / name for name, status in walk(start) if stat.S_ISREG(status.st_mode))
        else:
            paths = (path for path in [self._regular(tool.path)])
        for path in paths:
            shown = self._shown(path)
            if tool.glob and not (fnmatch(shown, tool.glob) or fnmatch(path.name, tool.glob)):
                continue
            try:
                for number, line in _lines(path):
                    if pattern.search(line):
                        yield f"{shown}:{number}: {line.rstrip()[:MATCH_CHARACTERS]}"
            except (OSError, ToolError):
                continue

    def _shown(self, path: Path) -> str:
        return str(path.relative_to(self._root) if path.is_relative_to(self._root) else path)


def _ok(output: str) -> ToolResult:
    return ToolResult(outcome="ok", output=output)


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    """Numbered lines. One that is too long to return is cut, and never held whole."""
    with path.open(encoding="utf-8", errors="replace", newline="\n") as file:
        for number in itertools.count(1):
            if not (line := file.readline(READ_CHARACTERS)):
                return
            if "\0" in line:
                raise ToolError(f"{path.name} is not a text file.")
            if not line.endswith("\n") and (rest := file.readline(READ_CHARACTERS)):
                line += " [line cut]\n"
                while rest and not rest.endswith("\n"):
                    rest = file.readline(READ_CHARACTERS)
            yield number, line


def _edited(text: str, tool: EditFile) -> str:
    old, new = tool.old_text, tool.new_text
    if "\r\n" in text and "\r" not in old + new:  # Models write LF whatever the file has.
        old, new = old.replace("\n", "\r\n"), new.replace("\n", "\r\n")
    if (count := text.count(old)) != 1:
        raise ToolError(f"old_text occurs {count} times in {tool.path}, and must occur once.")
    return text.replace(old, new)


def _copy_ownership(original: Path, draft: Path) -> None:
    status = original.stat()
    if os.geteuid() == 0:
        os.chown(draft, status.st_uid, status.st_gid)
    shutil.copymode(original, draft)
