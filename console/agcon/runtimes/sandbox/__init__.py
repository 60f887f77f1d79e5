"""Confining commands with bubblewrap, and file tools to the same view of the disk."""
