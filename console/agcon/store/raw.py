"""A database's pages and rows, read without SQLite, which gives up at the first damage.

The layout is described at https://www.sqlite.org/fileformat2.html. As with `wal`, no connection
of this process may be open meanwhile.
"""

import contextlib
import os
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, Self

from agcon.store import wal

Value = int | float | bytes | None
"""Text stays bytes, since it may be damaged."""

_MAGIC = b"SQLite format 3\0"
_FILE_HEADER_BYTES = 100
_INDEX_BRANCH, _TABLE_BRANCH, _INDEX_LEAF, _TABLE_LEAF = 2, 5, 10, 13
_INTEGER_BYTES = {1: 1, 2: 2, 3: 3, 4: 4, 5: 6, 6: 8}
_CONSTANTS = {0: None, 8: 0, 9: 1}
_REAL, _FIRST_STRING = 7, 12
_UNREADABLE = (IndexError, ValueError, struct.error)


class Marks(NamedTuple):
    application_id: int
    format: int


class Cell(NamedTuple):
    page: int
    rowid: int | None
    """None in an index."""
    values: list[Value] | None
    """None if they cannot be read."""


class RawFile:
    """Each page as of the last commit that the write-ahead log still holds."""

    def __init__(self, path: Path) -> None:
        self._wal = wal.read(path)
        with contextlib.ExitStack() as files:
            self._main = files.enter_context(path.open("rb")).fileno()
            if self._wal.offsets:
                self._later = files.enter_context(wal.beside(path, "-wal").open("rb")).fileno()
            self._files = files.pop_all()
        start = os.pread(self._main, 18, 0)
        size = int.from_bytes(start[16:]) if start.startswith(_MAGIC) else 0
        self._size = size if size >= 512 and size.bit_count() == 1 else wal.PAGE_BYTES
        self._stored = -(-os.fstat(self._main).st_size // self._size)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._files.close()

    @property
    def has_lost_commits(self) -> bool:
        """SQLite discards the write-ahead log of an empty file."""
        return self._wal.is_damaged or bool(self._wal.offsets and not self._stored)

    def marks(self) -> Marks | None:
        """None if the header is not SQLite's."""
        if not (first := self._page(1)).startswith(_MAGIC):
            return None
        version, application = struct.unpack_from(">i4xi", first, 60)
        return Marks(application, version)

    def cells(self) -> Iterator[Cell]:
        """Of every page that looks like part of a table or an index, reachable or not."""
        for number in sorted({*range(1, self._stored + 1), *self._wal.offsets}):
            if self._wal.pages and number > self._wal.pages:
                return
            page, kind, starts = self._node(number)
            if kind in (_INDEX_BRANCH, _INDEX_LEAF, _TABLE_LEAF):
                for start in starts:
                    try:
                        yield Cell(number, *self._cell(page, kind, start))
                    except _UNREADABLE:
                        yield Cell(number, None, None)

    def leaves(self, root: int) -> set[int] | None:
        """The pages that hold a table's rows, or None if any part of its tree is missing."""
        found, seen, todo = set(), set(), [root]
        while todo:
            page, kind, starts = self._node(number := todo.pop())
            if number in seen or kind not in (_TABLE_BRANCH, _TABLE_LEAF):
                return None
            seen.add(number)
            if kind == _TABLE_BRANCH:
                todo += [int.from_bytes(page[at : at + 4]) for at in (8, *starts)]
            elif starts:
                found.add(number)
            elif number != root:
                return None
        return found

    def _page(self, number: int) -> bytes:
        if number in self._wal.offsets:
            return os.pread(self._later, self._size, self._wal.offsets[number])
        data = b""
        if 0 < number <= self._stored:
            with contextlib.suppress(OSError):  # A bad sector is one more missing page.
                data = os.pread(self._main, self._size, (number - 1) * self._size)
        return data.ljust(self._size, b"\0")

    def _node(self, number: int) -> tuple[bytes, int, tuple[int, ...]]:
        page, at = self._page(number), _FILE_HEADER_BYTES * (number == 1)
        kind, count = struct.unpack_from(">B2xH", page, at)
        at += 12 if kind in (_INDEX_BRANCH, _TABLE_BRANCH) else 8
        if at + 2 * count > self._size:
            return page, 0, ()
        return page, kind, struct.unpack_from(f">{count}H", page, at)

    def _cell(self, page: bytes, kind: int, at: int) -> tuple[int | None, list[Value]]:
        length, at = _varint(page, at + 4 * (kind == _INDEX_BRANCH))
        rowid, most = None, (self._size - 12) * 64 // 255 - 23
        if kind == _TABLE_LEAF:
            (rowid, at), most = _varint(page, at), self._size - 35
        here = length
        if length > most:
            least = (self._size - 12) * 32 // 255 - 23
            here = least + (length - least) % (self._size - 4)
            here = here if here <= most else least
        payload, link = bytearray(page[at : at + here]), page[at + here : at + here + 4]
        seen = {0}
        while len(payload) < length:
            if (number := int.from_bytes(link)) in seen:
                raise ValueError("the row stops short")
            seen.add(number)
            link = (overflow := self._page(number))[:4]
            payload += overflow[4:]
        return rowid, _values(bytes(payload[:length]))


def _values(payload: bytes) -> list[Value]:
    at, cursor = _varint(payload, 0)
    header_end = at
    values: list[Value] = []
    while cursor < header_end:
        code, cursor = _varint(payload, cursor)
        if code >= _FIRST_STRING:
            values.append(payload[at : (at := at + (code - _FIRST_STRING) // 2)])
        elif code == _REAL:
            values += struct.unpack(">d", payload[at : (at := at + 8)])
        elif code in _INTEGER_BYTES:
            data = payload[at : (at := at + _INTEGER_BYTES[code])]
            values.append(int.from_bytes(data, signed=True))
        elif code in _CONSTANTS:
            values.append(_CONSTANTS[code])
        else:
            raise ValueError("no value has this type")
    if not values or at != len(payload):
        raise ValueError("the values do not fill the row")
    return values


def _varint(data: bytes, at: int) -> tuple[int, int]:
    """The number, and where the next thing begins."""
    value = 0
    for end in range(at, at + 8):
        value = value << 7 | data[end] & 0x7F
        if data[end] < 0x80:
            return value, end + 1
    raise ValueError("no length or id in a log is so large")
