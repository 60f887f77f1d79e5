import datetime as dt
import time
from zoneinfo import ZoneInfo

import pytest

SHIFTED_TIME = """
import pathlib, time
real = time.time
time.time = lambda: real() + float(pathlib.Path({offset!r}).read_text())
"""


class HostClock:
    """The wall clock of each host that the test starts. It keeps running from where it is set."""

    def __init__(self, folder):
        self._file, self._offset = folder / "offset", 0.0
        self.skip(0)
        (folder / "sitecustomize.py").write_text(SHIFTED_TIME.format(offset=str(self._file)))

    def set(self, moment, zone):
        wanted = dt.datetime.fromisoformat(moment).replace(tzinfo=ZoneInfo(zone)).timestamp()
        self.skip(wanted - time.time() - self._offset)

    def skip(self, seconds):
        self._offset += seconds
        (draft := self._file.with_suffix(".new")).write_text(str(self._offset))
        draft.replace(self._file)


@pytest.fixture
def clock(tmp_path, monkeypatch):
    (folder := tmp_path / "clock").mkdir()
    monkeypatch.setenv("PYTHONPATH", str(folder))
    return HostClock(folder)
