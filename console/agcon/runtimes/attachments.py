"""Keeping what an agent returns that is not text."""

import mimetypes
from collections.abc import Callable
from pathlib import Path

from agcon.model.base import new_entry_id
from agcon.runtimes.secrets import known

Save = Callable[[bytes, str], str]
"""Stores bytes of a media type, and returns their path."""


def saver(folder: Path) -> Save:
    def save(data: bytes, media_type: str) -> str:
        # The name is ours: one that the agent chose could lead out of the folder.
        path = folder / f"{new_entry_id()}{mimetypes.guess_extension(media_type) or '.bin'}"
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.write_bytes(known.mask().blanked(data))
        return str(path)

    return save
