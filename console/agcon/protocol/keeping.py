"""Finding, naming, archiving and deleting conversations, and learning what was missed."""

from typing import Literal

from pydantic import Field

from agcon.model.base import AgentId, ConversationId, EntryId, Frozen
from agcon.model.summary import State, Summary
from agcon.model.usage import Usage
from agcon.protocol.base import About, Offset, Returns
from agcon.protocol.results import Done

EXPORT_FORMAT = "agcon"
"""The `format` of an `import` that takes an export back."""

Role = Literal["operator", "note", "agent", "reasoning", "tool", "title"]


class Hit(Frozen):
    """One timeline entry that holds the text."""

    host: str = "local"
    conversation: ConversationId
    title: str
    entry: EntryId
    position: int
    """The entry's, as `read_page` takes it."""
    at: float
    role: Role
    """A title is only searched across the host. Its `entry` is the conversation's first."""
    agent: AgentId
    before: str
    match: str
    after: str
    """With `before` and `match`, one line of the entry."""


class Hits(Frozen):
    hits: tuple[Hit, ...]
    more: bool
    indexed: float | None = None
    """If `patience_s` ran out, the share of the log that is indexed. Nothing was searched yet."""


class Search(Frozen, Returns[Hits]):
    """Entries that hold the text, whatever its case. The newest first, unless `forward`."""

    type: Literal["search"] = "search"
    text: str
    conversation: ConversationId | None = None
    position: Offset | None = None
    """Only entries before it, or after it if `forward`."""
    forward: bool = False
    limit: int = Field(default=50, gt=0, le=1_000)
    patience_s: float | None = Field(default=None, ge=0)
    """How long to wait for the index to catch up, before saying how far it is. Then ask again."""


class Rename(About, Returns[Summary]):
    type: Literal["rename"] = "rename"
    title: str


class SetArchived(About, Returns[Summary]):
    type: Literal["set_archived"] = "set_archived"
    archived: bool = True


class TakeBack(About, Returns[Summary]):
    """Withdraw a queued message. It is a conflict once the agent has it."""

    type: Literal["take_back"] = "take_back"
    message: EntryId


class Doomed(Frozen):
    id: ConversationId
    title: str
    updated_at: float


class Removal(Frozen):
    conversations: tuple[Doomed, ...]
    """Without their children, which go with them."""
    dry_run: bool


class Delete(About, Returns[Removal]):
    type: Literal["delete"] = "delete"
    dry_run: bool = False


class Prune(Frozen, Returns[Removal]):
    """Delete the conversations that have ended and been untouched for so long."""

    type: Literal["prune"] = "prune"
    older_than_s: float = Field(ge=0, allow_inf_nan=False)
    archived_only: bool = False
    only: tuple[ConversationId, ...] | None = None
    """Those of a dry run that the operator confirmed, so that no other goes with them."""
    dry_run: bool = False


class Missed(Frozen):
    """What happened in one conversation and its children."""

    conversation: ConversationId
    title: str
    state: State
    completed: int
    failed: int
    """Turns."""
    error: str | None
    files: tuple[str, ...]
    """The first few of the `files_changed`."""
    files_changed: int
    usage: Usage


class Digest(Frozen):
    conversations: tuple[Missed, ...]
    usage: Usage
    cursor: int
    """The log's last record, to ask from next time."""
    more: bool = False
    """Whether conversations were left out. `usage` covers them, and deleted ones too."""


class ReadDigest(Frozen, Returns[Digest]):
    """What happened after a record, or a time. With neither: nothing, and the cursor."""

    type: Literal["read_digest"] = "read_digest"
    after: Offset | None = None
    since: float | None = Field(default=None, allow_inf_nan=False)
    limit: int = Field(default=200, gt=0, le=5_000)


class Upload(Frozen, Returns[Done]):
    """One part of a file for `import`. A part at offset 0 begins the file anew."""

    type: Literal["upload"] = "upload"
    upload: str = Field(max_length=200)
    offset: Offset
    base64: str
