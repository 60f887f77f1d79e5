"""The wire between a host and its clients, and the client side of it."""
