"""Work that a server runs outside any conversation."""

from agcon.model.base import Frozen


class Task(Frozen):
    name: str
    phase: str
    """In the server's own words."""
