"""Sockets, and the connections that come in on them."""
