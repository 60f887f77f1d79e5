"""The host that `--host` chose, for as long as one command runs."""

from contextvars import ContextVar
from dataclasses import dataclass


@dataclass
class Target:
    host: str
    reached: bool = False
    """It has answered this command before, so an outage is worth waiting out."""


target: ContextVar[Target] = ContextVar("target")
