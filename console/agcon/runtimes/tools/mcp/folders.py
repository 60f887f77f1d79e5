"""Private folders for sockets. Each is locked while in use, so a killed host's can be told."""

import contextlib
import fcntl
import os
import shutil
import tempfile
from pathlib import Path

_PREFIX = "agcon-tools-"
_SOCKET = "tools"
_LONGEST_PARENT = 64
"""A socket's whole path has to fit in about 100 bytes."""


class SocketFolder:
    def __init__(self) -> None:
        self._path = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=_parent()))
        self._lock = os.open(self._path, os.O_RDONLY)
        fcntl.flock(self._lock, fcntl.LOCK_SH)
        self.socket = self._path / _SOCKET

    def remove(self) -> None:
        shutil.rmtree(self._path, ignore_errors=True)
        os.close(self._lock)


def sweep() -> None:
    """Remove this user's that nobody holds. One with no socket yet may be about to be locked."""
    for socket in _parent().glob(f"{_PREFIX}*/{_SOCKET}"):
        with contextlib.suppress(OSError), contextlib.ExitStack() as stack:
            folder = os.open(socket.parent, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
            stack.callback(os.close, folder)
            if os.fstat(folder).st_uid == os.getuid():
                fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
                os.unlink(_SOCKET, dir_fd=folder)
                socket.parent.rmdir()


def _parent() -> Path:
    with contextlib.suppress(FileNotFoundError):  # No temporary folder has room.
        if len(os.fsencode(usual := tempfile.gettempdir())) <= _LONGEST_PARENT:
            return Path(usual)
    return Path("/tmp")
