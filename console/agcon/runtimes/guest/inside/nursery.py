"""`python nursery.py ENGINE DISTRIBUTION OLDEST`: import an SDK once, and fork its workers.

Standard input is a socket. The host sends one byte with two descriptors for each worker that it
wants: the wire, and where its prints go. It is sent a line, `PID STATUS`, for each that has ended.
"""

import contextlib
import gc
import importlib
import importlib.util
import os
import re
import signal
import socket
import sys
from pathlib import Path

OLDEST_PYTHON = (3, 10)
UNSUITABLE = 3
"""The exit status that says that installing the SDK would help."""


def _numbers(version: str) -> "list[int]":
    return [int(number) for number in re.findall(r"\d+", version)[:3]]


def _require(distribution: str, oldest: str) -> None:
    if sys.version_info < OLDEST_PYTHON:
        sys.exit(f"it is Python {sys.version.split()[0]}, and 3.10 or later is needed")
    from importlib import metadata

    try:
        version = metadata.version(distribution)
        if _numbers(version) >= _numbers(oldest):
            return
        print(f"has {distribution} {version}, which is too old", file=sys.stderr)
    except metadata.PackageNotFoundError:
        print(f"does not have {distribution}", file=sys.stderr)
    sys.exit(UNSUITABLE)


def _find_agcon() -> None:
    """By its file: the folder around it holds the host's libraries, which must stay unseen."""
    spec = importlib.util.spec_from_file_location(
        "agcon", Path(__file__).parents[3] / "__init__.py"
    )
    assert spec
    assert spec.loader
    sys.modules["agcon"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["agcon"])


def _serve(engine: str, host: socket.socket) -> None:
    from agcon.model.interpreter import mend_compile
    from agcon.runtimes.guest.inside.worker import work

    mend_compile()
    if sys.platform == "linux":  # Elsewhere, system libraries that are in use break at a fork.
        importlib.import_module(engine)
    gc.freeze()
    gc.enable()
    lifeline, held = os.pipe()
    workers: set[int] = set()

    def bury(*_: object) -> None:
        with contextlib.suppress(OSError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                workers.discard(ended[0])
                host.sendall(f"{ended[0]} {os.waitstatus_to_exitcode(ended[1])}\n".encode())

    signal.signal(signal.SIGCHLD, bury)
    with contextlib.suppress(ConnectionError):
        while descriptors := socket.recv_fds(host, 1, 2)[1]:
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])
            if pid := os.fork():
                workers.add(pid)
            else:
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGCHLD])
            if not pid:
                host.close()
                os.close(held)
                work(engine, descriptors[0], descriptors[1], lifeline)
            for descriptor in descriptors:
                os.close(descriptor)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    for pid in workers:
        os.kill(pid, signal.SIGKILL)
    os._exit(0)


if __name__ == "__main__":
    if Path(sys.path[0]).resolve() == Path(__file__).resolve().parent:
        del sys.path[0]
    gc.disable()  # An import makes many objects and little garbage.
    control = socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    engine_module, *requirement = sys.argv[1:]
    del sys.argv[1:]
    _require(*requirement)
    _find_agcon()
    _serve(engine_module, control)
