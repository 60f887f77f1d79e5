import pytest

from tests.support.clock import HostClock


@pytest.fixture
def clock(tmp_path, monkeypatch):
    return HostClock(tmp_path / "clock", monkeypatch)
