"""A process that has imported agcon once, and forks each host, worker and console from that.

Importing is most of what a restart costs. A fork has opened nothing and holds no state.
"""

import contextlib
import gc
import json
import os
import select
import signal
import socket
import subprocess
import sys
import tempfile
import time
import traceback
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

import psutil

from benchmark.processes import adopt_orphans

_READY = b"ready\n"


@dataclass(frozen=True)
class Nursery:
    pid: int
    socket: Path

    def command(self, *words: object) -> list[str]:
        """One that has a program forked. `launcher.run` reads the words."""
        stand_in = Path(__file__).with_name("stand_in.py")
        return [sys.executable, "-I", "-S", *map(str, (stand_in, self.socket, *words))]

    def clear(self) -> None:
        """End all that it forked, and all that those started: it adopts their orphans."""
        while family := psutil.Process(self.pid).children(recursive=True):
            for process in family:
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.kill()
            time.sleep(0.01)


@contextlib.contextmanager
def nursery() -> Iterator[Nursery]:
    """It ends with its input, so nothing is left behind however the harness ends."""
    with tempfile.TemporaryDirectory(prefix="agcon-") as folder:
        path = Path(folder, "nursery")
        with subprocess.Popen(
            [sys.executable, "-m", __name__, path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=Path(__file__).parents[2],
            start_new_session=True,
        ) as process:
            assert process.stdout
            if process.stdout.readline() != _READY:
                raise RuntimeError("The nursery did not start.")
            yield Nursery(process.pid, path)


def _serve(own: Nursery) -> None:
    from proof.crashes import launcher

    gc.disable()
    launcher.import_programs()
    gc.freeze()
    gc.enable()
    adopt_orphans()
    signal.signal(signal.SIGCHLD, _reap)
    with socket.create_server(str(own.socket), family=socket.AF_UNIX) as server:
        os.write(1, _READY)
        while 0 not in select.select([0, server.fileno()], [], [])[0]:
            with server.accept()[0] as line:
                if os.fork() == 0:
                    server.close()
                    _become(line, own)
    own.clear()


def _reap(*_: object) -> None:
    with contextlib.suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def _become(line: socket.socket, own: Nursery) -> NoReturn:
    """`line` stays open for life, which keeps the stand-in alive."""
    from proof.crashes import launcher

    try:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        os.setsid()
        for standard, given in enumerate(socket.recv_fds(line, 1, 3)[1]):
            os.dup2(given, standard)
            os.close(given)
        for standard, name in enumerate(("stdin", "stdout", "stderr")):
            # The old ones remember what kind of file they were opened on.
            stream = os.fdopen(standard, "w" if standard else "r", 1, "utf-8", closefd=False)
            vars(sys).update({name: stream, f"__{name}__": stream})
        order = json.loads(line.makefile().readline())
        os.environ.clear()
        os.environ.update(order["environment"])
        os.chdir(order["folder"])
        launcher.run(own, *order["words"])
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(0)


if __name__ == "__main__":
    _serve(Nursery(os.getpid(), Path(sys.argv[1])))
