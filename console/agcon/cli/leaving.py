"""The ways in which a command stops waiting."""

from typing import Any

from agcon.cli.target import host_flag
from agcon.model.errors import AgconError


class LeftError(AgconError):
    def __init__(self, why: str, conversation: str | None = None) -> None:
        where = f" See `agcon wait {conversation}{host_flag()}`." if conversation else ""
        super().__init__(f"{why} Any work goes on.{where}")
        self.facts: dict[str, Any] = {"id": conversation} if conversation else {}
        """Printed beside the error under --json, so that a script can come back to the work."""


class PastTimeoutError(LeftError):
    code = "timeout"
    exit_status = 124


class AbandonedError(AgconError):
    """ctrl+c, before there was any work."""

    code = "detached"
    exit_status = 130


class DetachedError(LeftError):
    code = "detached"
    exit_status = 130
