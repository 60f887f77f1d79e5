"""A program on a pty. Its output is timed on arrival and emulated later, so that costs nothing."""

import contextlib
import os
import queue
import re
import subprocess
import termios
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from time import monotonic

import pyte

COLUMNS, ROWS = 160, 48
# Colours only slow pyte down, and it misreads the newer keyboard and mode queries.
_IGNORED = re.compile(rb"\x1b\[(?:[0-9;:]*m|[<>=][0-9;]*[a-z]|\?[0-9;]*(?:\$p|[mnu]))")
_UNFINISHED = re.compile(rb"\x1b(?:\[[0-?]*[ -/]*)?\Z")
_CURSOR_QUERY = b"\x1b[6n"


class UnfinishedError(Exception):
    """What a trial waited for did not happen."""


class _Screen(pyte.Screen):
    def __init__(self, terminal: "Terminal") -> None:
        super().__init__(COLUMNS, ROWS)
        self._terminal = terminal

    def write_process_input(self, data: str) -> None:
        self._terminal.send(data)


class Terminal:
    def __init__(self, command: Sequence[str], environment: Mapping[str, str], cwd: Path) -> None:
        self._pty, child = os.openpty()
        termios.tcsetwinsize(child, (ROWS, COLUMNS))
        self._screen = _Screen(self)
        self._parser = pyte.ByteStream(self._screen)
        self._rows = [""] * ROWS
        self._output: queue.SimpleQueue[tuple[float, bytes]] = queue.SimpleQueue()
        self._awaited, self._arrived = _CURSOR_QUERY, threading.Event()
        self.started_at = self._shown_at = monotonic()
        self.process = subprocess.Popen(
            ["setsid", "--ctty", *command],
            stdin=child,
            stdout=child,
            stderr=child,
            env=environment,
            cwd=cwd,
        )
        os.close(child)
        self._reading = threading.Thread(target=self._read, daemon=True)
        self._reading.start()

    def close(self) -> None:
        """Once its processes have ended."""
        self.process.poll()
        self._reading.join(2)
        os.close(self._pty)

    def send(self, keys: str) -> float:
        sent_at = monotonic()
        with contextlib.suppress(OSError):  # It has exited, which the next wait reports.
            os.write(self._pty, keys.encode())
        return sent_at

    def resize(self, columns: int) -> float:
        """Blank the screen too, so that whatever shows next was drawn afterwards."""
        while not self._output.empty():
            self._show(*self._output.get())
        self._screen.erase_in_display(2)
        self._rows = [""] * ROWS
        resized_at = monotonic()
        termios.tcsetwinsize(self._pty, (ROWS, columns))
        return resized_at

    def expect(self, text: str) -> threading.Event:
        """Set once output holds the text in one piece, or a question that needs an answer."""
        self._awaited, self._arrived = text.encode(), threading.Event()
        return self._arrived

    def wait(self, text: str, deadline: float, *, present: bool = True) -> float:
        """Return when the output arrived that showed the text, or removed it."""
        while any(text in row for row in self._rows) != present:
            try:
                self._show(*self._output.get(timeout=0.1))
            except queue.Empty:
                if self.process.poll() is not None:
                    raise self._unfinished("exited", text) from None
                self._shown_at = monotonic()
            if self._shown_at > deadline:
                raise self._unfinished("timed out", text)
        return self._shown_at

    def _unfinished(self, reason: str, text: str) -> UnfinishedError:
        error = UnfinishedError(reason)
        error.add_note("\n".join([f"It waited for '{text}' on:", *map(str.rstrip, self._rows)]))
        return error

    def _show(self, arrived_at: float, data: bytes) -> None:
        self._shown_at = arrived_at
        self._parser.feed(_IGNORED.sub(b"", data))
        for y in self._screen.dirty & set(range(ROWS)):
            line = self._screen.buffer[y]
            self._rows[y] = "".join([line[x].data for x in range(COLUMNS)])
        self._screen.dirty.clear()

    def _read(self) -> None:
        held = b""
        with contextlib.suppress(OSError):
            while data := os.read(self._pty, 65_536):
                arrived_at, data = monotonic(), held + data
                unfinished = _UNFINISHED.search(data, max(len(data) - 64, 0))
                held = unfinished[0] if unfinished else b""
                self._output.put((arrived_at, data.removesuffix(held)))
                if self._awaited in data or _CURSOR_QUERY in data:
                    self._arrived.set()
