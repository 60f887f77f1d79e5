"""Asking a host about the machine that it runs on."""

from typing import Literal

from agcon.model.base import Frozen
from agcon.protocol.base import Returns


class HostLog(Frozen):
    path: str
    text: str


class ReadHostLog(Frozen, Returns[HostLog]):
    type: Literal["read_host_log"] = "read_host_log"


class Check(Frozen):
    check: str
    ok: bool = True
    warning: bool = False
    """It works now, but something should be mended."""
    detail: str


class Checkup(Frozen):
    listening: str | None
    """The address of its TCP listener."""
    checks: tuple[Check, ...]


class CheckHost(Frozen, Returns[Checkup]):
    type: Literal["check_host"] = "check_host"


HostingCommand = ReadHostLog | CheckHost
