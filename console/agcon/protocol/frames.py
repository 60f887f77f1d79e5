"""The frames of the WebSocket protocol. Each is one JSON object."""

from typing import Any, Literal

from pydantic import Field
from pydantic_core import from_json

from agcon.model.base import ConversationId, Environment, Frozen
from agcon.model.events import Record
from agcon.model.hosts import Heartbeat, Role
from agcon.model.summary import Summary
from agcon.model.usage import Money
from agcon.protocol.tolerance import tolerantly
from agcon.protocol.versions import OLDEST_PROTOCOL as OLDEST_PROTOCOL
from agcon.protocol.versions import PROTOCOL as PROTOCOL

REQUEST_BYTES = 32 * 2**20
STOPPED_ON_PURPOSE = 4000
"""The close code of a host that was told to stop. Clients do not start it again unasked."""
TOKEN_WITHDRAWN = 4001


class Greeting(Frozen):
    """What the first frame of each side holds in every version."""

    protocol: int = PROTOCOL
    """The newest that a client speaks. From a host: the one agreed on, or else its newest."""
    oldest_protocol: int | None = None
    """If it speaks older ones too."""

    def agreed(self) -> int | None:
        """The newest version that both its sender and this build speak."""
        newest = min(self.protocol, PROTOCOL)
        oldest = max(self.oldest_protocol or self.protocol, OLDEST_PROTOCOL)
        return newest if newest >= oldest else None


class Hello(Greeting):
    """A client's first frame."""

    type: Literal["hello"] = "hello"
    operator: str
    """Who to record as the author of changes. Over TCP, the token's name is recorded instead."""
    watch_only: bool = False
    heartbeat_s: Heartbeat | None = None
    """How often each side shows that it is there. Over TCP there is always a heartbeat."""
    environment: Environment | None = Field(default=None, repr=False)
    """Sent by local clients, for the work that they start or continue."""


class Envelope(Frozen):
    """A request with its command unchecked, so that even a bad one gets a reply."""

    id: int
    command: Any
    request_id: str | None = None
    """Makes it harmless to send a change again."""


class Welcome(Greeting):
    type: Literal["welcome"] = "welcome"
    version: str
    pid: int
    instance: str
    """Differs after a restart, when text that was only sent live may be gone."""
    role: Role = "operate"
    """What this connection may do."""
    settings_problem: str | None = None
    """Why the host goes by its last good settings, and not by its file."""


class Fault(Frozen):
    code: str
    message: str


class Reply(Frozen):
    type: Literal["reply"] = "reply"
    id: int
    result: Any = None
    error: Fault | None = None


class Changed(Frozen):
    """Pushed to watchers."""

    type: Literal["changed"] = "changed"
    conversations: tuple[Summary, ...]
    today_usd: Money
    today_cap_usd: Money | None = None
    deleted: tuple[ConversationId, ...] = ()
    settings_changed: bool = False


class Appended(Frozen):
    """Pushed to followers. What is not `stored` moves no cursor, and may come again stored."""

    type: Literal["appended"] = "appended"
    conversation: ConversationId
    records: tuple[Record, ...]
    stored: bool


class FilesChanged(Frozen):
    """Pushed to followers: first when watching has begun, and then as files change."""

    type: Literal["files_changed"] = "files_changed"
    conversation: ConversationId
    paths: tuple[str, ...]
    more: bool
    """Whether other files may have changed too."""


Push = Changed | Appended | FilesChanged
_HOST_FRAMES: dict[str, type[Reply | Push]] = {
    "reply": Reply,
    "changed": Changed,
    "appended": Appended,
    "files_changed": FilesChanged,
}


def parse_host_frame(text: str | bytes) -> Reply | Push | None:
    """None for a kind of frame that only a later host knows."""
    data = from_json(text)
    kind = _HOST_FRAMES.get(data["type"])
    return tolerantly(kind, data) if kind else None
