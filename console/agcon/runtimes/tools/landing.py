"""`save_to`: putting a command's output into the workspace. All of it blocks."""

import contextlib
import os
import shutil
from pathlib import Path, PurePosixPath

from agcon.model.base import JsonObject, new_entry_id
from agcon.model.text import as_a_terminal_leaves_it, counted
from agcon.runtimes.tools import templates
from agcon.runtimes.tools.scope import Scope

SAMPLE_BYTES = 2_000


def place(template: str, values: JsonObject, scope: Scope) -> PurePosixPath:
    """An argument fills in a name, and never chooses the folder."""
    for name in templates.names_in(template):
        text = templates.fill(f"{{{name}}}", values)
        if not text or text.startswith(".") or "/" in text or not text.isprintable():
            raise templates.ArgumentError(
                f"{name} is part of a file's name, so it cannot be empty, begin with '.' or "
                "hold '/'."
            )
    path = PurePosixPath(templates.fill(template, values))
    full = scope.workspace.resolve() / path
    if os.path.realpath(full) != str(full):
        raise templates.ArgumentError(f"There is a link on the way to {path}. Remove it.")
    if scope.is_private(full):
        raise templates.ArgumentError(f"{path} is agcon's own file, or a secret's.")
    return path


def land(source: Path, workspace: Path, path: PurePosixPath) -> str:
    """Returns what the model is told. No link is followed: the agent may be planting one."""
    draft = f".agcon-{new_entry_id()}"
    with contextlib.ExitStack() as stack:
        stack.callback(os.close, folder := os.open(workspace, os.O_DIRECTORY))
        for name in path.parent.parts:
            with contextlib.suppress(FileExistsError):
                os.mkdir(name, dir_fd=folder)
            folder = os.open(name, os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=folder)
            stack.callback(os.close, folder)
        made = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666, dir_fd=folder)
        try:
            with os.fdopen(made, "wb") as copy, source.open("rb") as original:
                shutil.copyfileobj(original, copy)
            os.replace(draft, path.name, src_dir_fd=folder, dst_dir_fd=folder)
        except OSError:
            os.unlink(draft, dir_fd=folder)
            raise
    return f"Saved to {path}: {sample(source)}"


def sample(source: Path) -> str:
    lines, last = 0, b"\n"
    with source.open("rb") as file:
        start = file.read(SAMPLE_BYTES)
        file.seek(0)
        while chunk := file.read(2**20):
            lines, last = lines + chunk.count(b"\n"), chunk[-1:]
        size = file.tell()
    lines += last != b"\n"
    figures = f"{counted(lines, 'line')}, {counted(size, 'byte')}."
    if not size or b"\0" in start:
        return figures
    text = as_a_terminal_leaves_it(start.decode(errors="ignore")).rstrip()
    return f"{figures} It {'reads' if size == len(start) else 'begins'}:\n{text}"
