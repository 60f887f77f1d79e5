"""Inserting many rows with few statements.

`sqlite3` lets go of the interpreter's lock for each row of `executemany`, and while the event loop
is busy, it takes a whole switch interval to get it back. The writer would fall ever further behind.
"""

import itertools
from collections.abc import Iterable, Sequence
from sqlite3 import Connection

_SIZES = (64, 8, 1)
"""Rows in a statement. With few sizes, few statements are compiled and kept."""


def insert_all(db: Connection, table: str, rows: Iterable[Sequence[object]]) -> None:
    left = iter(rows)
    while group := list(itertools.islice(left, _SIZES[0])):
        marks = f"({', '.join('?' * len(group[0]))})"
        for size in _SIZES:
            while len(group) >= size:
                values = [value for row in group[:size] for value in row]
                db.execute(f"INSERT INTO {table} VALUES {', '.join([marks] * size)}", values)
                del group[:size]
