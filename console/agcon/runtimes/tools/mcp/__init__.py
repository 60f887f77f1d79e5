"""The Model Context Protocol: a client for the operator's servers, and a server for agents."""

VERSIONS = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")
"""The newest first. What agcon uses of tools is the same in all of them."""
