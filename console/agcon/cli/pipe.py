"""`agcon host pipe`: the far end of ssh, which joins standard input and output to the host."""

import asyncio
import contextlib
import os
import socket as sockets
import sys
import threading
from argparse import Namespace

from agcon.cli.connection import require_local
from agcon.home import Home
from agcon.model.errors import AgconError, HostNotRunningError, UsageError
from agcon.model.text import one_line
from agcon.protocol.launch import reach
from agcon.protocol.ssh import FAILED, MARK, NOT_RUNNING, READY

CHUNK_BYTES = 2**16


def pipe(args: Namespace) -> int:
    require_local(args, "host pipe")
    if sys.stdin.isatty():
        raise UsageError("This is for ssh to run. Use `--host ssh://HOST` on the other machine.")
    try:
        host = asyncio.run(reach(Home.locate(), _connected, start=not args.no_start))
    except AgconError as error:
        verdict = NOT_RUNNING if isinstance(error, HostNotRunningError) else FAILED
        print(f"\n{MARK} {verdict} {one_line(str(error), 2_000)}")
        return error.exit_status
    print(f"\n{MARK} {READY}", flush=True)
    # A daemon, since a read of standard input cannot be called off once the host has hung up.
    threading.Thread(target=_pass_in, args=(host,), daemon=True).start()
    with contextlib.suppress(ConnectionResetError):
        while data := host.recv(CHUNK_BYTES):
            sys.stdout.buffer.write(data)
            sys.stdout.buffer.flush()
    return 0


async def _connected(path: str) -> sockets.socket:
    with contextlib.ExitStack() as on_failure:
        host = on_failure.enter_context(sockets.socket(sockets.AF_UNIX))
        host.connect(path)
        on_failure.pop_all()
    return host


def _pass_in(host: sockets.socket) -> None:
    with contextlib.suppress(OSError):
        while data := os.read(sys.stdin.fileno(), CHUNK_BYTES):
            host.sendall(data)
    with contextlib.suppress(OSError):
        host.shutdown(sockets.SHUT_RDWR)
