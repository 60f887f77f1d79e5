import itertools
from types import SimpleNamespace

from agcon.runtimes import processes


def test_the_boot_is_read_again_only_once_the_clock_has_been_set(monkeypatch):
    readings, clock = itertools.count(), SimpleNamespace(time=lambda: 500, monotonic=lambda: 10)
    monkeypatch.setattr(processes, "boot", lambda: ("id", next(readings)))
    monkeypatch.setattr(processes, "time", clock)
    boot = processes.Boot()

    clock.time, clock.monotonic = lambda: 560, lambda: 70
    assert boot.now() == ("id", 0)
    clock.time = lambda: 530
    assert boot.now() == boot.now() == ("id", 1)
