"""Asking a host about the machine that it runs on."""

from pathlib import Path
from typing import Literal, Self

from agcon.model.base import Frozen
from agcon.protocol.base import Returns

LOG_BYTES = 5 * 2**20


class HostLog(Frozen):
    path: str
    text: str

    @classmethod
    def read(cls, path: Path) -> Self:
        """Its end, if it is long."""
        try:
            with path.open("rb") as file:
                file.seek(max(0, path.stat().st_size - LOG_BYTES))
                return cls(path=str(path), text=file.read(LOG_BYTES).decode(errors="replace"))
        except FileNotFoundError:
            return cls(path=str(path), text="")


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
