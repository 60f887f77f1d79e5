"""Removing the files of deleted conversations, except those that a fork still needs.

Only the two folders that agcon made for a conversation are touched. They are found by its id,
never by a stored path, and no link is followed.
"""

import stat
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from agcon.home import Home
from agcon.model.base import ConversationId


class Left(NamedTuple):
    heirlooms: set[ConversationId]
    """Those of which some file stays."""
    removed: list[Path]
    """The folders that are gone, and those in a folder that stays."""


def remove(home: Home, conversations: Iterable[ConversationId], in_use: Iterable[str]) -> Left:
    """It blocks."""
    home = Home(home.config_dir, home.data_dir.resolve())
    kept = set(map(Path, in_use))
    above = {folder for path in kept for folder in path.parents}
    left = Left(set(), [])

    def clear(path: Path) -> None:
        if path in kept:
            return
        try:
            is_folder = stat.S_ISDIR(path.lstat().st_mode)
        except FileNotFoundError:
            return
        if not is_folder:
            path.unlink()
            return
        path.chmod(0o700)  # Some build tools leave folders read-only.
        for inner in list(path.iterdir()):
            clear(inner)
        if path not in above:
            path.rmdir()

    for conversation in conversations:
        output, workspace = (
            home.conversation_dir(conversation),
            home.private_workspace(conversation),
        )
        for folder in (output, workspace):
            inside = list(folder.iterdir()) if folder in above and folder.is_dir() else []
            clear(folder)
            left.removed.extend(path for path in (folder, *inside) if not path.exists())
            if folder.exists():
                left.heirlooms.add(conversation)
    return left
