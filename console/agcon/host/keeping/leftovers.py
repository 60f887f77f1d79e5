"""Removing the files of deleted conversations, except those that a fork still needs.

Only the two folders that agcon made for a conversation are touched. They are found by its id,
never by a stored path, and no link is followed.
"""

import contextlib
import stat
from collections.abc import Container, Iterable
from pathlib import Path
from typing import NamedTuple

from agcon.home import Home
from agcon.model.base import ConversationId


class Left(NamedTuple):
    heirlooms: set[ConversationId]
    """Those of which some file stays."""
    removed: list[Path]
    """The folders that nobody uses any more, and such ones in a folder that stays."""
    stuck: dict[ConversationId, OSError]
    """The first thing that could not be removed, such as a file that a container made as root."""


def remove(home: Home, conversations: Iterable[ConversationId], in_use: Iterable[str]) -> Left:
    """It blocks."""
    home = Home(home.config_dir, home.data_dir.resolve())
    kept = set(map(Path, in_use))
    above = {folder for path in kept for folder in path.parents}
    left = Left(set(), [], {})
    for conversation in conversations:
        for folder in (home.conversation_dir(conversation), home.private_workspace(conversation)):
            inside = list(folder.iterdir()) if folder in above and folder.is_dir() else []
            if failure := _clear(folder, kept, above):
                left.stuck.setdefault(conversation, failure)
            left.removed.extend(
                path for path in (folder, *inside) if path not in kept and path not in above
            )
            if folder.exists():
                left.heirlooms.add(conversation)
    return left


def _clear(top: Path, kept: Container[Path], above: Container[Path]) -> OSError | None:
    """Remove all that can be, and return the first failure."""
    failure, todo = None, [(top, False)]
    while todo:
        path, is_emptied = todo.pop()
        if path in kept or (is_emptied and path in above):
            continue
        try:
            if is_emptied:
                path.rmdir()
            elif stat.S_ISDIR(path.lstat().st_mode):
                with contextlib.suppress(OSError):
                    path.chmod(0o700)  # Some build tools leave folders read-only.
                todo += [(path, True), *((inner, False) for inner in path.iterdir())]
            else:
                path.unlink()
        except FileNotFoundError:
            pass
        except OSError as error:
            failure = failure or error
    return failure
