"""Pieces that are made only when asked for, since a long text has hundreds of thousands."""

from collections.abc import Callable, Sequence
from typing import overload

from agcon.ui.paint.pieces import Piece


class Lazy(Sequence[Piece]):
    def __init__(self, length: int, make: Callable[[int], Piece]) -> None:
        self._numbers, self._make = range(length), make

    def __len__(self) -> int:
        return len(self._numbers)

    @overload
    def __getitem__(self, index: int) -> Piece: ...
    @overload
    def __getitem__(self, index: slice) -> list[Piece]: ...
    def __getitem__(self, index: int | slice) -> Piece | list[Piece]:
        if isinstance(index, slice):
            return list(map(self._make, self._numbers[index]))
        return self._make(self._numbers[index])


def joined(first: Sequence[Piece], second: Sequence[Piece]) -> Sequence[Piece]:
    if not first:
        return second
    count = len(first)
    return Lazy(count + len(second), lambda n: first[n] if n < count else second[n - count])
