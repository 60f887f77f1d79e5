"""The host that `--host` chose, for as long as one command runs."""

import shlex
from contextvars import ContextVar
from dataclasses import dataclass


@dataclass
class Target:
    host: str
    reached: bool = False
    """It has answered this command before, so an outage is worth waiting out."""


target: ContextVar[Target] = ContextVar("target")


def host_flag() -> str:
    """What a command that we suggest has to end with, to reach the same host."""
    chosen = target.get(None)
    return f" --host {shlex.quote(chosen.host)}" if chosen and chosen.host != "local" else ""
