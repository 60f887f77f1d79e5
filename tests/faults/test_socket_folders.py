"""The folders in which agents reach their tools outlive only a host that was killed."""

import os
import socket

from agcon.runtimes.tools.mcp import folders
from tests.support.waiting import until


def with_socket():
    folder = folders.SocketFolder()
    with socket.socket(socket.AF_UNIX) as listening:
        listening.bind(str(folder.socket))
    return folder


def test_the_next_host_removes_those_that_nobody_holds(agcon):
    in_use, left, unready = with_socket(), with_socket(), folders.SocketFolder()
    for folder in (left, unready):
        os.close(folder._lock)  # As the system does for a killed host.

    agcon("ls")

    until(lambda: not left.socket.parent.exists())
    folders.sweep()
    assert in_use.socket.exists()
    unready.socket.parent.rmdir()
    in_use.remove()
    assert not in_use.socket.parent.exists()
