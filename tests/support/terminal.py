"""A real terminal: a tmux server of the test's own."""

import os
import shlex
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from agcon.ui.state.aim import REPEAT_SECONDS
from tests.support.rig import AGCON
from tests.support.waiting import until


class Terminal:
    def __init__(self, *arguments, size=(160, 48)):
        """Run agcon in it. The window stays after agcon ends, and says how it ended."""
        assert shutil.which("tmux"), "tmux is not on PATH."
        self._folder = Path(tempfile.mkdtemp(prefix="tmux"))  # A socket's path has to be short.
        command = f'{shlex.join([*AGCON, *arguments])}; echo "agcon ended with $?"; cat'
        self._pressed_at = 0
        columns, rows = map(str, size)
        self._tmux("-f", os.devnull, "new-session", "-d", "-x", columns, "-y", rows, command)

    @property
    def screen(self):
        return self._tmux("capture-pane", "-p")

    def press(self, *keys):
        """No sooner after the last key than a person would: a held key answers one item only."""
        until(lambda: time.monotonic() - self._pressed_at > 2 * REPEAT_SECONDS)
        self._tmux("send-keys", *keys)
        self._pressed_at = time.monotonic()

    def send(self, text):
        self._tmux("send-keys", "-l", text)
        self.press("Enter")

    def sees(self, *texts):
        until(lambda: all(map(self.screen.__contains__, texts)), lambda: f"\n{self.screen}")

    def close(self):
        """As when its window is closed, or an SSH link drops."""
        if self._folder.exists():
            self._tmux("kill-server")
            shutil.rmtree(self._folder)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def _tmux(self, *arguments):
        command = ["tmux", "-u", "-S", self._folder / "socket", *arguments]
        environment = os.environ | {"SHELL": "/bin/sh", "LANG": "C.UTF-8"}
        done = subprocess.run(command, env=environment, capture_output=True, check=True)
        return done.stdout.decode()
