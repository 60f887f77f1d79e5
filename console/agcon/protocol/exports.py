"""A whole conversation as text, a page at a time, so that its size does not matter."""

import heapq
import json
from collections import deque
from collections.abc import AsyncIterator, Awaitable
from typing import Literal, Protocol, TypeVar

from agcon.model import events as ev
from agcon.model import export as lines
from agcon.model.base import ConversationId, EntryId, Frozen
from agcon.model.summary import Summary
from agcon.protocol import commands as c
from agcon.protocol.files import CHUNK_BYTES, ReadOutput

R = TypeVar("R", bound=Frozen)

PAGE_RECORDS = 1_000


class Call(Protocol):
    def __call__(self, command: c.Returns[R], /) -> Awaitable[R]: ...


async def export(
    call: Call, conversation: ConversationId, format: Literal["md", "jsonl"]
) -> AsyncIterator[str]:
    """The pieces of the file, each ending in a line break. Children are in it."""
    await call(c.ReadRecords(conversation=conversation, limit=1))  # It saves what is streaming.
    root = await call(c.Show(conversation=conversation))
    if format == "md":
        async for section in _markdown(call, root):
            yield section
        return
    count = 0
    async for value in _values(call, root):
        count += 1
        yield _line(value)
    yield _line(lines.Ended(lines=count))


def _line(value: ev.Record | lines.Extra) -> str:
    whole = value if isinstance(value, ev.Record) else lines.ExtraLine(event=value)
    return json.dumps(whole.model_dump(mode="json")) + "\n"


async def _values(call: Call, root: Summary) -> AsyncIterator[ev.Record | lines.Extra]:
    members = [member.id for member in root.family()]
    yield lines.Began(
        version=lines.VERSION,
        conversation=root.id,
        children=tuple(members[1:]),
        title=root.title,
        created_at=root.created_at,
        updated_at=root.updated_at,
    )
    spilled: dict[tuple[ConversationId, EntryId], None] = {}
    async for record in _in_order(call, members, root.cursor):
        match event := record.event:
            case ev.Imported():  # It speaks of this home. The next one writes its own.
                continue
            case ev.ToolStarted(output_file=str()):
                spilled[record.conversation, event.id] = None
            case ev.ToolEnded(result=result) if result.output_file:
                spilled[record.conversation, event.id] = None
            case ev.ToolEnded(result=result) if result.outcome in ("ok", "error"):
                spilled.pop((record.conversation, event.id), None)  # The record holds it all.
        yield record if record.conversation == root.id else lines.ChildRecord(record=record)
    for conversation, entry in spilled:
        async for stretch in _output(call, conversation, entry):
            yield stretch


async def _in_order(
    call: Call, members: list[ConversationId], upto: int
) -> AsyncIterator[ev.Record]:
    """The records of several conversations up to one moment, as the log has them."""
    limit = max(PAGE_RECORDS // len(members), 20)
    heads: list[tuple[int, deque[ev.Record]]] = []

    async def read(conversation: ConversationId, after: int) -> None:
        page = await call(c.ReadRecords(conversation=conversation, after=after, limit=limit))
        if page.records:
            heapq.heappush(heads, (page.records[0].seq, deque(page.records)))

    for member in members:
        await read(member, 0)
    while heads and heads[0][0] <= upto:
        _, records = heapq.heappop(heads)
        yield (record := records.popleft())
        if records:
            heapq.heappush(heads, (records[0].seq, records))
        else:
            await read(record.conversation, record.seq)


async def _output(
    call: Call, conversation: ConversationId, entry: EntryId
) -> AsyncIterator[lines.Output]:
    """Up to the size that it had at first, so that a growing one ends too."""
    query = ReadOutput(conversation=conversation, call=entry, length=CHUNK_BYTES)
    first = window = await call(query)
    offset = 0
    while True:
        yield lines.Output(conversation=conversation, call=entry, offset=offset, text=window.text)
        if not window.more or window.end >= first.size:
            return
        offset += len(window.text)
        window = await call(query.model_copy(update={"start": window.end}))


async def _markdown(call: Call, root: Summary) -> AsyncIterator[str]:
    from agcon.model import document  # Its Markdown parser is slow to import.

    for member in root.family():
        yield ("" if member is root else "\n") + document.head(member) + "\n"
        position, more = 0, True
        while more:
            page = await call(c.ReadPage(conversation=member.id, position=position, forward=True))
            for section in filter(None, map(document.section, page.entries)):
                yield f"\n{section}\n"
            more = page.more and (position := page.entries[-1].position) < root.cursor
