"""What ties an event to a timeline entry."""

from pydantic import Field

from agcon.model.base import EntryId, Frozen, new_entry_id


class Opening(Frozen):
    id: EntryId = Field(default_factory=new_entry_id)


class Update(Frozen):
    id: EntryId
