"""Reading a write-ahead log without SQLite, which drops all that follows a bad frame in silence.

The layout is described at https://www.sqlite.org/fileformat2.html. Closing any descriptor of a
database frees the process's locks on it, so nothing here may run while a connection is open.
"""

import struct
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

PAGE_BYTES = 4096
"""SQLite's default, for a file that no longer says."""

_HEADER = struct.Struct(">I4xI4x8s8s")
_FRAME = struct.Struct(">II8s8s")
_INDEX = struct.Struct("=12xB3xI12x8s56xI")
_ORDERS = {0x377F0682: "<", 0x377F0683: ">"}


class Wal(NamedTuple):
    offsets: dict[int, int]
    """Where the last committed version of each page begins, of those that can be trusted."""
    is_damaged: bool
    """Whether a commit that was acknowledged is cut off. A torn last one is no damage."""
    pages: int | None
    """The database's size at the last commit, if that is sure. The file shrinks only later."""


class _Frame(NamedTuple):
    number: int
    page: int
    offset: int
    pages: int
    """The size of the database if it ends a commit, or else 0."""


def beside(database: Path, suffix: str) -> Path:
    return database.with_name(database.name + suffix)


def read(database: Path) -> Wal:
    counted, counted_salt = _counted(beside(database, "-shm"))
    try:
        with beside(database, "-wal").open("rb") as file:
            salt, frames = _scan(file)
            is_headless = salt is None and file.tell() > _HEADER.size
    except FileNotFoundError:
        salt, frames, is_headless = None, [], False
    unbroken = sum(frame.number == at for at, frame in enumerate(frames, 1))
    readable = max((frame.number for frame in frames[:unbroken] if frame.pages), default=0)
    is_short = counted > readable and salt in (None, counted_salt)
    # Nothing is written after a commit until that commit is on disk, whole.
    is_cut = any(frame.pages for frame in frames[unbroken:-1])
    is_damaged = is_headless or is_short or is_cut
    last = max((f.number for f in frames if f.pages), default=0) if is_damaged else readable
    pages = frames[last - 1].pages if last and not is_damaged else None
    return Wal({f.page: f.offset for f in frames if f.number <= last}, is_damaged, pages)


def _counted(index: Path) -> tuple[int, bytes]:
    """How many frames the last writer had committed, if the database lacks any, and their salt."""
    try:
        with index.open("rb") as file:
            data = file.read(_INDEX.size)
        is_ready, frames, salt, copied = _INDEX.unpack(data)
    except (FileNotFoundError, struct.error):
        return 0, b""
    is_sound = is_ready == 1 and data[40:48] == _checksum(data[:40], bytes(8), "=", "=")
    return (frames if is_sound and copied < frames else 0), salt


def _scan(file: BinaryIO) -> tuple[bytes | None, list[_Frame]]:
    """The header's salt, if the header is sound, and the sound frames of the latest pass."""
    header = file.read(_HEADER.size).ljust(_HEADER.size, b"\0")
    magic, size, salt, checksum = _HEADER.unpack(header)
    order = _ORDERS.get(magic, "=")
    if magic in _ORDERS and checksum == _checksum(header[:24], bytes(8), order):
        return salt, list(_frames(file, size, order, checksum, salt))
    return None, list(_frames(file, PAGE_BYTES, order, checksum, None))


def _frames(
    file: BinaryIO, size: int, order: str, before: bytes, wanted: bytes | None
) -> Iterator[_Frame]:
    """Each is checked against the sum that the one before it states, so damage does not spread."""
    number = 0
    while len(data := file.read(_FRAME.size + size)) == _FRAME.size + size:
        number += 1
        page, pages, salt, checksum = _FRAME.unpack_from(data)
        is_current = page and wanted in (None, salt)
        if is_current and checksum == _checksum(data[:8] + data[_FRAME.size :], before, order):
            wanted = salt
            yield _Frame(number, page, file.tell() - size, pages)
        before = checksum


def _checksum(data: bytes, before: bytes, order: str, stored: str = ">") -> bytes:
    first, second = struct.unpack(f"{stored}II", before)
    for one, other in struct.iter_unpack(f"{order}II", data):
        first = (first + one + second) & 0xFFFFFFFF
        second = (second + other + first) & 0xFFFFFFFF
    return struct.pack(f"{stored}II", first, second)
