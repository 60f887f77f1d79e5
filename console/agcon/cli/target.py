"""The host that `--host` chose, for as long as one command runs."""

import shlex
from argparse import Namespace
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path

from agcon.cli.progress import warn
from agcon.model.errors import UsageError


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


def workspace_of(args: Namespace) -> str | None:
    """None asks for a private one. This machine's folders mean nothing on another."""
    if args.host != "local":
        if args.workspace is not None and not args.workspace.startswith("/"):
            raise UsageError("--workspace is a path on that host, so give it in full, from /.")
        return str(args.workspace) if args.workspace else None
    try:
        return str(Path(args.workspace or ".").expanduser().absolute())
    except FileNotFoundError:
        words = "The current directory has been deleted. Go to another, or give --workspace."
        raise UsageError(words) from None
    except (OSError, RuntimeError) as error:
        why = str(error).removesuffix(".")
        raise UsageError(f"Cannot find the workspace: {why}. Give --workspace.") from None
