"""The host that `--host` chose, for as long as one command runs."""

import shlex
from contextvars import ContextVar
from dataclasses import dataclass

from agcon.cli.progress import warn


@dataclass
class Target:
    host: str
    reached: bool = False
    """It has answered this command before, so an outage is worth waiting out."""
    warned: bool = False

    def warn_once(self, problem: str | None) -> None:
        """Of the host's settings. It comes after a result, since an error would say it too."""
        if problem and not self.warned:
            self.warned = True
            warn(": ".join([self.host] * (self.host != "local") + [problem]))

    @property
    def is_every_host(self) -> bool:
        return self.host == "all"


target: ContextVar[Target] = ContextVar("target")


def host_flag(host: str | None = None) -> str:
    """What a command that we suggest has to end with, to reach that host, or the chosen one."""
    host = host or target.get(Target("local")).host
    return "" if host == "local" else f" --host {shlex.quote(host)}"


def host_cell(host: str) -> list[str]:
    """What leads a row or a note: its host, if every host was asked, and otherwise nothing."""
    return [host] if target.get().is_every_host else []
