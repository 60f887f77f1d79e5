"""Paths as clients write them, and as the host holds them.

The host's form is relative to the workspace. A folder's ends in `/`, but for the root's, `""`.
"""

import os
import re
from collections.abc import Iterator

from agcon.model.errors import UsageError
from agcon.model.text import well_formed

_TO_ESCAPE = re.compile(r"[\udc80-\udcff]|\\(?=x[0-9a-f]{2})")
_ESCAPE = re.compile(rb"\\x([0-9a-f]{2})")


def shown(path: str) -> str:
    """A form that UTF-8 can carry, and that `parsed` turns back."""
    return _TO_ESCAPE.sub(lambda match: f"\\x{ord(match[0]) & 0xFF:02x}", path)


def parsed(given: str) -> str:
    data = given.encode(errors="replace")
    path = os.fsdecode(_ESCAPE.sub(lambda match: bytes([int(match[1], 16)]), data))
    parts = [part for part in path.split("/") if part not in ("", ".")]
    if path.startswith("/") or ".." in parts or "\0" in path:
        raise UsageError(f"{given} leads outside the workspace. Give a path from its top down.")
    return "/".join(parts)


def as_folder(path: str) -> str:
    return f"{path}/" if path else ""


def split(path: str) -> tuple[str, str]:
    """The folder that holds a file or a folder, and its name there."""
    folder, slash, name = path.removesuffix("/").rpartition("/")
    return folder + slash, name


def folders_above(path: str) -> Iterator[str]:
    """From the nearest up to the root."""
    while path:
        path = split(path)[0]
        yield path


def is_within(path: str, place: str) -> bool:
    return not place or path == place or path.startswith(f"{place}/")


def is_utf8(path: str) -> bool:
    return well_formed(path) == path
