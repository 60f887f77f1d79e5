"""`write_file` and `edit_file`. They block, so they are run on a thread."""

import contextlib
import errno
import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from agcon.model.diffs import file_diff
from agcon.model.text import well_formed
from agcon.model.values import FileDiff, ToolResult
from agcon.runtimes.builtin.tools.catalog import EditFile, ToolError, WriteFile
from agcon.runtimes.builtin.tools.paths import Paths
from agcon.runtimes.sandbox import files
from agcon.runtimes.secrets import known

EDIT_BYTES = 16 * 2**20
_BOM = "\ufeff"
_LINE_END = re.compile(r"\r?\n")
_CANNOT_REPLACE = (errno.EACCES, errno.EPERM, errno.EBUSY, errno.EROFS, errno.EINVAL)


@dataclass(frozen=True)
class Plan:
    path: Path
    content: bytes
    diff: FileDiff
    remark: str = ""


def plan(tool: WriteFile | EditFile, paths: Paths) -> Plan:
    path = paths.writable(tool.path)
    before = _content(tool.path, paths) if path.exists() or isinstance(tool, EditFile) else ""
    after = _edited(before, tool) if isinstance(tool, EditFile) else _in_form_of(before, tool)
    if (mark := known.mask().found_in(before)) and after.count(mark) > before.count(mark):
        raise ToolError(
            f"Not written: {mark} only stands for a secret in {tool.path}, and would replace it. "
            "Use edit_file on the text around it."
        )
    adapted = isinstance(tool, WriteFile) and after != tool.content
    shown = "[binary content]\n" if "\0" in before else well_formed(before)
    return Plan(
        path,
        after.encode(errors="surrogateescape"),
        file_diff(paths.shown(path), shown, well_formed(after)),
        " It keeps its line endings and byte order mark." if adapted else "",
    )


def write(tool: WriteFile | EditFile, paths: Paths) -> ToolResult:
    if not paths.root.is_dir():  # Making the file's folders would bring it back, empty.
        raise ToolError(f"The workspace {paths.root} is gone.")
    planned = plan(tool, paths)
    path, diff = planned.path, planned.diff
    if paths.layout:
        files.write(path, planned.content)
    else:
        path.parent.mkdir(parents=True, exist_ok=True)
        if not _replace(path, planned.content):
            path.write_bytes(planned.content)
    output = f"Wrote {diff.path} (+{diff.added} -{diff.removed}).{planned.remark}"
    return ToolResult(outcome="ok", output=output, diffs=(diff,))


def _content(name: str, paths: Paths) -> str:
    """Bytes that are not UTF-8 are carried as surrogates, and written back as they were."""
    path = paths.regular(name)
    status = path.stat()
    if not (status.st_mode & 0o222 and os.access(path, os.W_OK)):
        raise ToolError(f"{name} is read-only.")
    if status.st_size > EDIT_BYTES:
        raise ToolError(f"{name} is over {EDIT_BYTES // 2**20} MB. Use the shell.")
    with open(path, "rb", opener=paths.opener) as file:
        return file.read().decode(errors="surrogateescape")


def _in_form_of(before: str, tool: WriteFile) -> str:
    """Models write LF and no byte order mark, whatever the file has."""
    text = tool.content
    if "\r" not in text and 0 < before.count("\r\n") == before.count("\n"):
        text = text.replace("\n", "\r\n")
    return _BOM + text.removeprefix(_BOM) if before.startswith(_BOM) else text


def _edited(text: str, tool: EditFile) -> str:
    if "\0" in text:
        raise ToolError(f"{tool.path} is binary, or is not in UTF-8. Use the shell.")
    if well_formed(text) != text and not tool.new_text.isascii():
        raise ToolError(f"{tool.path} is not in UTF-8, so only ASCII can be put into it.")
    literal = "\r" in tool.old_text + tool.new_text
    lines = [tool.old_text] if literal else tool.old_text.split("\n")
    pattern = re.compile(r"(?:\r\n|(?<!\r)\n)".join(map(re.escape, lines)))
    if (match := pattern.search(text)) is None:
        raise ToolError(f"old_text does not occur in {tool.path}. Read the file again.")
    if pattern.search(text, match.start() + 1):
        raise ToolError(f"old_text occurs more than once in {tool.path}. Give more of its context.")
    ending = _LINE_END.search(text, match.start()) or _LINE_END.search(text)
    new = tool.new_text.replace("\n", ending[0]) if ending and not literal else tool.new_text
    return text[: match.start()] + new + text[match.end() :]


def _replace(path: Path, content: bytes) -> bool:
    """Write it whole or not at all, so that a crash or a full disk never leaves half a file.

    False if a new file could not stand in for the old: it has other names, another owner, is
    a mount point, or lies in a folder that is not ours to change.
    """
    status = path.stat() if path.exists() else None
    if status and status.st_nlink > 1:
        return False
    draft = path.with_name(f".agcon-{os.urandom(6).hex()}")
    try:
        handle = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600 if status else 0o666)
        with os.fdopen(handle, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(handle)
        if status:
            os.chown(draft, status.st_uid, status.st_gid)
            shutil.copystat(path, draft)
            os.utime(draft)
        draft.replace(path)
    except OSError as error:
        if error.errno in _CANNOT_REPLACE:
            return False
        raise
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()
    return True
