"""Keeping what an agent returns that is not text."""

import base64
import mimetypes
from collections.abc import Callable
from pathlib import Path

from agcon.model.base import new_entry_id
from agcon.model.text import one_line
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


def decoded(encoded: str) -> bytes:
    """Base64 in either alphabet, wrapped or not, padded or not. Raises `ValueError`."""
    bare = "".join(encoded.split()).rstrip("=")
    return base64.b64decode(bare + "=" * (-len(bare) % 4), b"-_", validate=True)


def saved(encoded: str, media_type: str, save: Save) -> str:
    """Save a file that came as base64, and say where it is, or why it is lost."""
    what = one_line(media_type, 100)
    try:
        return f"Saved {what} as {save(decoded(encoded), media_type)}"
    except (ValueError, OSError) as error:
        return f"The agent's {what} could not be saved: {error}"
