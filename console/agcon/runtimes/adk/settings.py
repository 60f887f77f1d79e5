"""The keys of an `adk` agent."""

from typing import Annotated

from pydantic import AfterValidator

from agcon.runtimes.endpoints import BareModel
from agcon.runtimes.transport.http import ServerSettings


def _one_step(name: str) -> str:
    if name.strip() in ("", ".", "..") or "/" in name or not name.isprintable():
        raise ValueError("expected a name with no slash")
    return name


Name = Annotated[str, AfterValidator(_one_step)]
"""The server decodes a path before it routes it, so not even a quoted slash gets through."""


class AdkSettings(ServerSettings):
    app: Name
    user: Name = "agcon"
    """Owns the sessions that agcon begins."""
    other_users: tuple[Name, ...] = ()
    """Their sessions are listed too. No route tells which users there are."""
    model: BareModel | None = None
    """Prices the calls for which the server names no model."""

    @property
    def users(self) -> list[str]:
        return list(dict.fromkeys([self.user, *self.other_users]))
