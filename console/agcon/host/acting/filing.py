"""Renaming and archiving, and taking back a queued message. The caller holds the lock."""

from agcon.host.recording.journal import Live
from agcon.model import events as ev
from agcon.model.base import EntryId
from agcon.model.entries import MessageEntry
from agcon.model.errors import ConflictError, NotFoundError, UsageError
from agcon.model.text import one_line
from agcon.store import log

LONGEST_TITLE = 200


def rename(live: Live, title: str) -> None:
    line = one_line(title, len(title) + LONGEST_TITLE)
    if not line:
        raise UsageError("The title is empty.")
    if len(line) > LONGEST_TITLE:
        raise UsageError(f"The title has {len(line):,} characters. The most is {LONGEST_TITLE}.")
    live.commit(ev.Renamed(title=line))


def set_archived(live: Live, *, archived: bool) -> None:
    if archived:
        require_ended_root(live, "archive")
        if inbox := live.summary().inbox:
            raise ConflictError(
                f"Conversation {live.id} has an open item, which archiving would hide. "
                f"Settle {inbox[0].id} first."
            )
    else:
        _require_root(live, "unarchive")
    if live.state.archived != archived:
        live.commit(ev.ArchivedSet(archived=archived))


def require_ended_root(live: Live, verb: str) -> None:
    _require_root(live, verb)
    for member in live.descendants():
        if member.state.in_progress:
            raise ConflictError(
                f"Conversation {member.id} is {member.summary().state}. Stop it, or let it "
                f"finish, before you {verb} it."
            )


async def take_back(live: Live, wanted: EntryId) -> None:
    """Delivery checks the same queue on the same loop, so only one of the two can happen."""
    for message in live.state.queue:
        if message.id == wanted:
            if message.origin != "operator":
                raise ConflictError(f"Message {wanted} is agcon's own note, which the agent needs.")
            if live.state.in_progress and live.state.opening == wanted:
                raise ConflictError(
                    f"Message {wanted} is what this turn is starting on. Stop the turn first."
                )
            live.commit(ev.MessageWithdrawn(message=wanted))
            return
    await live.journal.flushed()
    if isinstance(await live.journal.reader.run(log.entry, live.id, wanted), MessageEntry):
        raise ConflictError(f"The agent already has message {wanted}.")
    if await live.journal.reader.run(log.was_withdrawn, live.id, wanted):
        raise ConflictError(f"Message {wanted} was already taken back.")
    raise NotFoundError(f"Conversation {live.id} has no queued message '{wanted}'.")


def _require_root(live: Live, verb: str) -> None:
    if live.state.parent:
        root = live.lineage()[-1].id
        raise ConflictError(f"Conversation {live.id} is part of {root}. You can {verb} that one.")
