"""`stand_in.py NURSERY_SOCKET ROLE ARGUMENT...` takes the place of `python -m PROGRAM`.

It hands its standard streams and its surroundings to the nursery, which forks the program, and
lasts as long as that does. It is run without `site`, so it imports only the standard library.
"""

import json
import os
import socket
import sys


def main(nursery: str, *words: str) -> None:
    order = {"words": words, "environment": dict(os.environ), "folder": os.path.realpath(".")}
    with socket.socket(socket.AF_UNIX) as line:
        line.connect(nursery)
        socket.send_fds(line, [b"\n"], [0, 1, 2])
        line.sendall(json.dumps(order).encode() + b"\n")
        os.closerange(0, 3)  # Whoever reads the program's output must see it end with the program.
        line.recv(1)


if __name__ == "__main__":
    main(*sys.argv[1:])
