"""The CPU time and memory of everything that the benchmark starts, a detached host included."""

import contextlib
import ctypes
import os
import re
import threading
import time
from pathlib import Path

import psutil

from benchmark import load_agent

POLL_SECONDS = 0.2
_PR_SET_CHILD_SUBREAPER = 36


def adopt_orphans() -> None:
    """A host that detaches then stays among our descendants, where it is counted and ended."""
    if ctypes.CDLL(None, use_errno=True).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0):
        raise OSError(ctypes.get_errno(), "Cannot adopt detached processes")


class Processes:
    """All of our descendants but the load agent, which stands for somebody else's program."""

    def __init__(self) -> None:
        self.cpu: dict[int, float] = {}
        self.peaks: dict[int, float] = {}
        """In MB, by process, when their sum was highest."""
        self._lock, self._closed = threading.Lock(), threading.Event()
        self._polling = threading.Thread(target=self._poll, daemon=True)
        self._polling.start()

    def sample(self) -> float:
        """Return the CPU seconds used so far."""
        with self._lock:
            peaks = {}
            for process in psutil.Process().children(recursive=True):
                with contextlib.suppress(OSError, psutil.Error):
                    if process.cmdline()[1:2] == [load_agent.__file__]:
                        self.cpu.pop(process.pid, None)
                        continue
                    # Between fork and exec, a new process reports its parent's memory.
                    if process.pid in self.cpu:
                        peaks[process.pid] = _peak_mb(process.pid)
                    self.cpu[process.pid] = _cpu_seconds(process.pid)
            self.peaks = max(self.peaks, peaks, key=lambda found: sum(found.values()))
            return sum(self.cpu.values())

    def close(self) -> None:
        self._closed.set()
        self._polling.join()
        for end in (psutil.Process.terminate, psutil.Process.kill, psutil.Process.kill):
            ours = psutil.Process().children(recursive=True)
            for process in ours:
                with contextlib.suppress(psutil.Error):
                    end(process)
            psutil.wait_procs(ours, timeout=3)

    def _poll(self) -> None:
        while not self._closed.wait(POLL_SECONDS):
            self.sample()


def _cpu_seconds(pid: int) -> float:
    """From its CPU clock, since /proc counts in ticks that are too coarse for an idle program."""
    return time.clock_gettime(~pid << 3 | 2)


def _peak_mb(pid: int) -> float:
    found = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) / 1024 if found else 0.0


def hardware() -> str:
    named = re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text())
    cores, memory = len(os.sched_getaffinity(0)), psutil.virtual_memory().total / 2**30
    return f"{cores} cores of {named[1] if named else os.uname().machine}, {memory:.0f} GB"
