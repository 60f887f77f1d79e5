"""A port that stays a test's own while its server restarts."""

import socket


def reserved():
    """Bound and never listening. A server may bind it too, and no other test is given it."""
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    return holder
