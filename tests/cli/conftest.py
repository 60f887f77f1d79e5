import os
import pty
import select
import subprocess
import termios

import pytest

from tests.support.rig import AGCON, home_shared_by
from tests.support.waiting import until

shared_home = home_shared_by("package")


class Tty:
    """agcon on a pseudo-terminal, with every byte that it wrote there."""

    def __init__(self, arguments, columns, **streams):
        self._ours, theirs = pty.openpty()
        termios.tcsetwinsize(theirs, (24, columns))
        streams = {"stdin": subprocess.DEVNULL, "stdout": theirs, "stderr": theirs} | streams
        self.process = subprocess.Popen([*AGCON, *arguments], **streams)
        os.close(theirs)
        self._data, self._ended = b"", False

    @property
    def written(self):
        while not self._ended and select.select([self._ours], [], [], 0)[0]:
            try:
                self._data += (more := os.read(self._ours, 2**16))
            except OSError:
                more = b""
            self._ended = not more
        return self._data.decode(errors="replace").replace("\r\n", "\n")

    def sees(self, text):
        until(lambda: text in self.written, lambda: repr(self.written))

    def finish(self):
        until(lambda: (self.written, self._ended)[1], lambda: repr(self.written))
        self.process.wait()
        return self.written

    def close(self):
        with self.process:
            self.process.kill()
        os.close(self._ours)


@pytest.fixture
def on_tty():
    started = []

    def start(*arguments, columns=80, **streams):
        started.append(Tty(arguments, columns, **streams))
        return started[-1]

    yield start
    for tty in started:
        tty.close()
