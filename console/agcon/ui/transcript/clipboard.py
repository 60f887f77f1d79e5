"""Putting a text on the clipboard of the machine at which the operator sits."""

import asyncio
import contextlib
import os
import shutil
import subprocess
from collections.abc import Mapping
from typing import Any

from textual.app import App

from agcon.model.errors import UsageError
from agcon.model.text import counted, well_formed
from agcon.ui.paint import figures

SAFE_BYTES = 74_000
"""As OSC 52 this is just under 100,000 bytes, where the stricter terminals stop listening."""
MOST_BYTES = 750_000
"""And this is just under what tmux passes on."""
PROGRAM_SECONDS = 5

_PROGRAMS = (
    ("WAYLAND_DISPLAY", ("wl-copy",)),
    ("DISPLAY", ("xclip", "-selection", "clipboard")),
    ("DISPLAY", ("xsel", "--clipboard", "--input")),
    ("PATH", ("pbcopy",)),
)


async def copy(app: App[Any], text: str) -> str:
    """Returns what to tell the operator. A terminal never says whether it took the text."""
    text = well_formed(text)
    data, amount = text.encode(), counted(len(text), "character")
    taken = await asyncio.to_thread(hand_to_program, data, os.environ)
    if len(data) <= (SAFE_BYTES if taken else MOST_BYTES):
        app.copy_to_clipboard(text)  # Also after a program: tmux may be attached from elsewhere.
    if taken or len(data) <= SAFE_BYTES:
        return f"Copied {amount}."
    size = figures.size(len(data))
    if len(data) <= MOST_BYTES:
        return f"Sent {amount} to the terminal. Some terminals drop a copy as large as {size}."
    raise UsageError(
        f"Not copied: {size} is too large for a terminal's clipboard. "
        "Select less, or export the conversation."
    )


def hand_to_program(data: bytes, environment: Mapping[str, str]) -> bool:
    """Over SSH a program would fill the clipboard of the wrong machine."""
    if environment.get("SSH_CONNECTION") or environment.get("SSH_TTY"):
        return False
    for needs, (name, *arguments) in _PROGRAMS:
        if environment.get(needs) and (path := shutil.which(name, path=environment.get("PATH"))):
            with contextlib.suppress(OSError, subprocess.SubprocessError):
                subprocess.run(
                    [path, *arguments],
                    input=data,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    timeout=PROGRAM_SECONDS,
                    check=True,
                )
                return True
    return False
