"""What an agent starts as its MCP server: it joins its standard streams to the host's socket.

It is run by its path, with only the standard library.
"""

import contextlib
import os
import select
import socket
import sys

if __name__ == "__main__":
    with contextlib.suppress(ConnectionError), socket.socket(socket.AF_UNIX) as host:
        host.connect(sys.argv[1])
        output = sys.stdout.buffer
        while True:
            source = select.select([0, host.fileno()], [], [])[0][0]
            if not (data := os.read(source, 2**16)):
                break
            if source == 0:
                host.sendall(data)
            else:
                output.write(data)
                output.flush()
