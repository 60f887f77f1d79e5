"""All that goes to standard error: notes, and a line on long work that is gone when it is done."""

import contextlib
import itertools
import os
import stat
import sys
import threading
import time
from collections.abc import Callable, Iterator

from agcon.cli.terminal import clip, columns, encodable, paint, takes_sequences
from agcon.model.text import duration, one_line

QUIET_SECONDS, FRAME_SECONDS = 0.5, 0.12
_ERASE = "\r\x1b[K"

Words = str | Callable[[], str]


class Meter:
    """Words for a copy, whose bytes are counted in `done`."""

    def __init__(self, doing: str, total: int | None = None) -> None:
        self.doing, self.done, self.total = doing, 0, total

    def __call__(self) -> str:
        whole = f" of {self.total / 2**20:,.1f}" if self.total else ""
        return f"{self.doing}: {self.done / 2**20:,.1f}{whole} MB"


class _Line:
    """A thread draws it, so that it moves while the command blocks. Empty words hide it."""

    def __init__(self, words: Words) -> None:
        self.lock, self.done = threading.RLock(), threading.Event()
        self._words, self._drawn = words, False

    def draw_until_done(self) -> None:
        began = time.monotonic()
        frames = itertools.cycle("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏" if encodable("⠋", sys.stderr) == "⠋" else "-\\|/")
        self.done.wait(QUIET_SECONDS)
        with contextlib.suppress(OSError):  # The terminal is gone.
            while not self.done.wait(FRAME_SECONDS):
                with self.lock:
                    self._draw(f"{next(frames)} {duration(time.monotonic() - began)}")

    def erase(self) -> None:
        if self._drawn:
            self._drawn = False
            print(_ERASE, end="", file=sys.stderr, flush=True)

    def _draw(self, clock: str) -> None:
        words = self._words if isinstance(self._words, str) else self._words()
        if not words or not _in_the_foreground():
            self.erase()
            return
        line = encodable(f"{clock}  {one_line(words)}", sys.stderr)
        line = paint(clip(line, columns(sys.stderr) - 1, "..."), "dim", sys.stderr)
        print(f"\r{line}\x1b[K", end="", file=sys.stderr, flush=True)
        self._drawn = True


_line: _Line | None = None


def is_shown() -> bool:
    return takes_sequences(sys.stderr)


@contextlib.contextmanager
def progress(words: Words) -> Iterator[None]:
    """Say what is being waited for, if it takes a while. The outermost one speaks."""
    global _line
    if _line or not is_shown():
        yield
        return
    line = _line = _Line(words)
    drawing = threading.Thread(target=line.draw_until_done, daemon=True)
    drawing.start()
    try:
        yield
    finally:
        line.done.set()
        drawing.join()
        _line = None
        line.erase()


def while_printing(words: Words) -> contextlib.AbstractContextManager[None]:
    """For work that prints as it goes. Unless that is to a file, a line would land amid it."""
    with contextlib.suppress(OSError, ValueError):
        if stat.S_ISREG(os.fstat(sys.stdout.fileno()).st_mode):
            return progress(words)
    return progress("")


@contextlib.contextmanager
def aside() -> Iterator[None]:
    """Around whatever is printed while there may be a line."""
    with _line.lock if _line else contextlib.nullcontext():
        if _line:
            _line.erase()
        yield
        sys.stdout.flush()


def note(text: str) -> None:
    """Something about a result, which a pipe must not take for a part of it."""
    _tell(paint(one_line(text, 2_000), "dim", sys.stderr))


def warn(text: str) -> None:
    _tell(f"{paint('agcon:', 'red', sys.stderr)} {one_line(text, 2_000)}")


def _tell(line: str) -> None:
    with aside():
        sys.stdout.flush()
        print(line, file=sys.stderr, flush=True)


def _in_the_foreground() -> bool:
    try:
        return os.tcgetpgrp(sys.stderr.fileno()) == os.getpgrp()
    except OSError:  # It is not the controlling terminal, so no job shares it.
        return True
