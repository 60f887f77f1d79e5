"""The console. It reaches the host only through the protocol."""
