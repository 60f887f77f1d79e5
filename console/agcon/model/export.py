"""The lines of a JSONL export. Each is an object with an `event`, which has a `type`.

The conversation's own records stand as they are. Everything else has a type that begins with
`export_`, so a script that picks events by type sees just that conversation.
"""

from typing import Annotated, Literal

from pydantic import Field

from agcon.model.base import ConversationId, EntryId, Frozen
from agcon.model.events import Record

VERSION = 1


class Began(Frozen):
    type: Literal["export_began"] = "export_began"
    version: int
    conversation: ConversationId
    children: tuple[ConversationId, ...]
    title: str
    created_at: float
    updated_at: float


class ChildRecord(Frozen):
    type: Literal["export_child"] = "export_child"
    record: Record


class Output(Frozen):
    """A stretch of a call's spilled output. The stretches of one call come in order."""

    type: Literal["export_output"] = "export_output"
    conversation: ConversationId
    call: EntryId
    offset: int
    """In characters."""
    text: str


class Ended(Frozen):
    type: Literal["export_ended"] = "export_ended"
    lines: int
    """How many came before it."""


Extra = Began | ChildRecord | Output | Ended


class ExtraLine(Frozen):
    event: Annotated[Extra, Field(discriminator="type")]
