"""What finished, failed, changed and was spent while the operator was away."""

import contextlib
import time
from collections.abc import Iterable
from pathlib import Path

from agcon.host.recording.journal import Household, Journal
from agcon.host.workspace.indexes import Indexes
from agcon.model.base import ConversationId
from agcon.model.errors import StoreError, UsageError
from agcon.model.summary import Summary
from agcon.model.usage import Tally, Usage
from agcon.protocol.keeping import Digest, Missed, ReadDigest
from agcon.store import digests, snapshots
from agcon.store.digests import Doings

FILES_NAMED = 5


async def read(journal: Journal, indexes: Indexes, query: ReadDigest) -> Digest:
    if query.after is not None and query.since is not None:
        raise UsageError("Ask for a digest after a record or since a time, not both.")
    cursor, now, run = journal.head, time.time(), journal.reader.run
    await journal.flushed()
    if query.after is not None:
        since = await run(digests.moment_of, query.after)
    elif query.since is not None:
        since = query.since
    else:
        return Digest(conversations=(), usage=_usage([]), cursor=cursor)
    done = await run(digests.doings, query.after, cursor, since, now)
    asking = [
        member.id
        for family in await run(snapshots.families, 0)
        for member in family.values()
        if any(item.opened_at > since for item in member.items.values())
    ]
    roots = await run(digests.roots, [*done, *asking], query.limit + 1)
    families = await run(snapshots.families_of, roots[: query.limit])
    missed = [await _missed(Household(one).summary(), done, indexes, since) for one in families]
    return Digest(
        conversations=tuple(missed),
        usage=_usage(done.values()),
        cursor=cursor,
        more=len(roots) > query.limit,
    )


async def _missed(
    root: Summary, done: dict[ConversationId, Doings], indexes: Indexes, since: float
) -> Missed:
    """A child's turn is a step of its parent's, so it only counts if it failed."""
    parts = [done[member.id] for member in root.family() if member.id in done]
    executions = [execution for part in parts for execution in part.executions]
    files: list[str] = []
    if root.workspace.path and executions:
        with contextlib.suppress(StoreError):  # The workspace pane reports broken snapshots.
            files = await indexes.changed_by(Path(root.workspace.path), executions, since)
    return Missed(
        conversation=root.id,
        title=root.title,
        state=root.state,
        completed=done.get(root.id, Doings()).endings["completed"],
        failed=sum(part.endings["failed"] for part in parts),
        error=next((member.error for member in root.family() if member.error), None),
        files=tuple(files[:FILES_NAMED]),
        files_changed=len(files),
        usage=_usage(parts),
    )


def _usage(parts: Iterable[Doings]) -> Usage:
    tally, seconds = Tally(), 0.0
    for part in parts:
        tally, seconds = tally + part.tally, seconds + part.seconds
    return tally.usage(seconds)
