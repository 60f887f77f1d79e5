"""Listing, following and adopting conversations that started in another program."""

from typing import Literal

from pydantic import Field

from agcon.model.base import AgentId, ConversationId, Frozen
from agcon.model.elsewhere import Sighting
from agcon.model.summary import Summary
from agcon.protocol.base import Returns


class Found(Sighting):
    agent: AgentId
    """The one that would go on with it."""
    adopted_as: ConversationId | None = None

    @property
    def label(self) -> str:
        return "adopted" if self.adopted_as else self.standing


class Findings(Frozen):
    found: tuple[Found, ...]
    """The most recently changed first."""
    more: bool
    places: tuple[str, ...]
    """Where the host looked."""
    problems: tuple[str, ...]
    """Why a place could not be read."""
    unlisted: tuple[AgentId, ...] = ()
    """Agents on servers that cannot be asked, where work may wait unseen."""

    @property
    def blind_spot(self) -> str | None:
        names = ", ".join(self.unlisted)
        return f"Work on the server of {names} cannot be listed." if names else None

    def why_none(self) -> str:
        if self.problems:
            return "Found no conversation in what could be read."
        if self.places:
            return f"Found no conversation in {', '.join(self.places)}."
        return "No agent's runtime lists conversations that started elsewhere."


class ListElsewhere(Frozen, Returns[Findings]):
    type: Literal["list_elsewhere"] = "list_elsewhere"
    agent: AgentId | None = None
    limit: int | None = Field(default=100, gt=0, lt=2**31)


class Reach(Frozen):
    key: str = Field(min_length=1)
    """A `Found.key`, or the start of one."""
    agent: AgentId | None = None


class FollowElsewhere(Reach, Returns[Summary]):
    """Make a read-only conversation of it, which is kept current while a client watches it."""

    type: Literal["follow_elsewhere"] = "follow_elsewhere"


class Adopt(Reach, Returns[Summary]):
    """Make an ordinary conversation of it. Nothing runs. A second time, it gives the same one."""

    type: Literal["adopt"] = "adopt"
    workspace: str | None = None
    """In place of the directory that it worked in."""
    force: bool = False
    """Even if its standing is unknown. One that is live is always refused."""
