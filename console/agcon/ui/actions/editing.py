"""Handing the terminal to the operator's own editor."""

import asyncio
import os
import shlex
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from textual.app import App, SuspendNotSupported

from agcon.model.errors import UsageError


async def run_editor(app: App[Any], path: Path) -> int:
    """Returns its exit status."""
    editor = os.environ.get("VISUAL", "").strip() or os.environ.get("EDITOR", "").strip()
    if not editor:
        raise UsageError("Set EDITOR to the command of your editor.")
    failure: Exception | None = None
    try:
        with app.suspend():
            try:
                command = [*shlex.split(editor), os.fspath(path)]
                status = (await asyncio.to_thread(subprocess.run, command, check=False)).returncode
            except (OSError, ValueError) as error:  # The terminal has to be taken back first.
                failure = error
    except SuspendNotSupported as error:
        failure = error
    if failure:
        raise UsageError(f"Cannot run the editor '{editor}': {failure}")
    return status


async def edit_text(app: App[Any], text: str) -> tuple[str, int]:
    """The text as the editor left it, and the editor's exit status."""
    try:
        with tempfile.TemporaryDirectory(prefix="agcon-", ignore_cleanup_errors=True) as folder:
            path = Path(folder, "message.md")
            await asyncio.to_thread(path.write_bytes, text.encode())
            status = await run_editor(app, path)
            edited = (await asyncio.to_thread(path.read_bytes)).decode("utf-8-sig", "replace")
    except OSError as error:
        raise UsageError(f"Cannot use a file for the editor: {error.strerror}.") from error
    # Editors end a file with a line break, whether or not one was typed.
    edited = edited.replace("\r\n", "\n")
    return edited if text.endswith("\n") else edited.removesuffix("\n"), status
