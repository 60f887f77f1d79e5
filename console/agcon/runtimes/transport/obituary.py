"""Explaining a process's death: how it ended, and the last that it printed."""

import signal
from collections.abc import Callable

from agcon.model.text import one_line

KEPT_BYTES = 4_000


def how_it_ended(status: int | None) -> str:
    """To follow its name. `status` is a `returncode`, or None if that is not known."""
    if status is None:
        return "has ended"
    if -status in list(signal.Signals):
        return f"was killed by {signal.Signals(-status).name}"
    return f"exited with status {status}"


class LastWords:
    def __init__(self, is_complaint: Callable[[str], object]) -> None:
        self._is_complaint, self._tail = is_complaint, b""

    def add(self, printed: bytes) -> None:
        self._tail = (self._tail + printed)[-KEPT_BYTES:]

    def forget(self) -> None:
        self._tail = b""

    def line(self, *, among: int = 0, complaints_only: bool = False) -> str:
        """The last complaint, or else the last line, or else "". `among` looks at fewer lines."""
        lines = self._tail.decode(errors="replace").strip().splitlines()[-among:]
        complaints = [*filter(self._is_complaint, lines)]
        return one_line((complaints or ([] if complaints_only else lines) or [""])[-1], 300)
