"""What each part of agcon holds at one moment."""

import contextlib
import os
from collections import Counter
from collections.abc import Iterator

import psutil

PARTS = ("host", "workers", "agents", "console", "strays")
"""`agents` are the host's other descendants, and `strays` have lost their parent."""
GAUGES = ("memory_mb", "descriptors", "threads", "processes")

Sample = dict[str, dict[str, float]]
"""By part, then by gauge."""


def ours() -> Iterator[psutil.Process]:
    """All that was started from here, but for orphans that have exited: those are no leak."""
    for process in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.Error):
            if process.status() != psutil.STATUS_ZOMBIE or process.ppid() != os.getpid():
                yield process


def sample(host: int, console: int) -> Sample:
    held: dict[str, Counter[str]] = {part: Counter() for part in PARTS}
    for process in ours():
        with contextlib.suppress(psutil.Error):
            total = held[_part(process, host, console)]
            total.update(processes=1)
            total.update(
                memory_mb=process.memory_info().rss,
                descriptors=process.num_fds(),
                threads=process.num_threads(),
            )
    return {
        part: {gauge: total[gauge] / (2**20 if gauge == "memory_mb" else 1) for gauge in GAUGES}
        for part, total in held.items()
    }


def cpu_seconds() -> float:
    """Of this process and all that it started, alive or not."""
    spent = 0.0
    for process in (psutil.Process(), *psutil.Process().children(recursive=True)):
        with contextlib.suppress(psutil.Error):
            spent += sum(process.cpu_times()[:4])
    return spent


def _part(process: psutil.Process, host: int, console: int) -> str:
    if process.pid == host:
        return "host"
    lineage = {process.pid, *(parent.pid for parent in process.parents())}
    if host not in lineage:
        return "console" if console in lineage else "strays"
    alive = process.status() != psutil.STATUS_ZOMBIE
    return "workers" if alive and "agcon.runtimes.worker.main" in process.cmdline() else "agents"
