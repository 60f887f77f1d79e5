"""The wall clock of the hosts that a test starts. The machine's own is never touched."""

import datetime as dt
import time
from zoneinfo import ZoneInfo

SHIFTED_TIME = """
import pathlib, sys, time
real = time.time
time.time = lambda: real() + float(pathlib.Path({offset!r}).read_text())
if not {jumps} and "agcon.host.main" in sys.orig_argv:
    import agcon.host.recording.clock_watch
    agcon.host.recording.clock_watch.JUMP_SECONDS = float("inf")
"""


class HostClock:
    """It keeps running from where it is set. Unless it `jumps`, that time seems to have passed."""

    def __init__(self, folder, monkeypatch, *, jumps=False):
        folder.mkdir()
        monkeypatch.setenv("PYTHONPATH", str(folder))
        self._file, self._offset = folder / "offset", 0.0
        self.skip(0)
        program = SHIFTED_TIME.format(offset=str(self._file), jumps=jumps)
        (folder / "sitecustomize.py").write_text(program)

    def set(self, moment, zone):
        wanted = dt.datetime.fromisoformat(moment).replace(tzinfo=ZoneInfo(zone)).timestamp()
        self.skip(wanted - time.time() - self._offset)

    def skip(self, seconds):
        self._offset += seconds
        (draft := self._file.with_suffix(".new")).write_text(str(self._offset))
        draft.replace(self._file)
