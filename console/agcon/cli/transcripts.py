"""`tail` and `export`: a conversation's events, as they come or all at once."""

import asyncio
import sys
from argparse import Namespace

from agcon.cli.connection import connect, reconnecting, time_limit
from agcon.cli.printing import item_in_words, print_json
from agcon.cli.traces import export_otlp
from agcon.model import events as ev
from agcon.model.base import EntryId
from agcon.model.errors import AgconError, NotFoundError, UsageError
from agcon.model.text import as_a_terminal_leaves_it, excerpt, inert, one_line
from agcon.protocol import commands as c
from agcon.protocol import exports
from agcon.protocol.client import Client
from agcon.protocol.frames import Appended, Push

TAIL_RESULT_CHARACTERS = 600


class _Tail:
    def __init__(self, after: int, *, as_json: bool) -> None:
        self.cursor, self._as_json = after, as_json
        self.deleted = asyncio.Event()
        self._open_block: EntryId | None = None
        self._written: dict[EntryId, int] = {}

    def receive(self, frame: Push) -> None:
        if not isinstance(frame, Appended):
            return
        for record in frame.records:
            if frame.stored:
                self.cursor = record.seq
            if isinstance(record.event, ev.ConversationDeleted):
                self.deleted.set()
            if not self._as_json:
                self._narrate(record)
            elif frame.stored:
                print_json(record)

    def end_line(self) -> None:
        if self._open_block:
            print()
            self._open_block = None

    def _narrate(self, record: ev.Record) -> None:
        match event := record.event:
            case ev.TextStarted(channel="text") if event.id not in self._written:
                self._written[event.id] = 0
                self._write(record.agent, event.id, 0, event.text)
            case ev.TextAppended() if event.id in self._written:
                self._write(record.agent, event.id, event.offset, event.text)
            case _ if line := _line(record):
                self.end_line()
                print(line)
        sys.stdout.flush()

    def _write(self, agent: str, block: EntryId, offset: int, text: str) -> None:
        written = self._written[block]
        if offset > written or not (fresh := text[written - offset :]):
            return
        if self._open_block != block:
            self.end_line()
            print(f"{agent}: ", end="")
        self._open_block, self._written[block] = block, written + len(fresh)
        print(inert(fresh), end="")


async def tail(args: Namespace) -> int:
    printer = _Tail(args.after, as_json=args.json)

    async def follow(client: Client) -> None:
        try:
            cursor = printer.cursor
            await client.call(c.Follow(conversation=args.conversation, after=cursor, files=False))
            if args.follow:
                raise await _end_of(client, printer, args.conversation)
            await client.call(c.Wait(conversation=args.conversation))
        finally:
            printer.end_line()

    async with time_limit(args.timeout, args.conversation):
        await reconnecting(follow, on_push=printer.receive)
    return 0


async def _end_of(client: Client, printer: _Tail, conversation: str) -> AgconError:
    lost, deleted = (
        asyncio.ensure_future(client.lost()),
        asyncio.create_task(printer.deleted.wait()),
    )
    try:
        await asyncio.wait([lost, deleted], return_when=asyncio.FIRST_COMPLETED)
        if printer.deleted.is_set():
            return NotFoundError(f"Conversation {conversation} was deleted.")
        return lost.result()
    finally:
        lost.cancel()
        deleted.cancel()


async def export(args: Namespace) -> int:
    if args.format == "otlp":
        return await export_otlp(args)
    if args.content:
        raise UsageError("--content is for --format otlp. The other formats always hold it.")
    as_lines = args.format == "jsonl" or (args.json and args.format is None)
    async with await connect() as client:
        pieces = exports.export(client.call, args.conversation, "jsonl" if as_lines else "md")
        if args.json and not as_lines:
            print_json({"markdown": "".join([piece async for piece in pieces]).removesuffix("\n")})
            return 0
        async for piece in pieces:
            sys.stdout.write(piece)
    return 0


def _line(record: ev.Record) -> str | None:
    match event := record.event:
        case ev.MessageDelivered():
            return f"{'you' if event.origin == 'operator' else 'note'}: {inert(event.text)}"
        case ev.ToolProposed(call=call):
            return f"> {one_line(f'{call.name} {call.title}')}"
        case ev.ToolEnded(result=result):
            output = as_a_terminal_leaves_it(excerpt(result.output, TAIL_RESULT_CHARACTERS))
            return f"< {result.outcome}: {output.rstrip()}"
        case ev.ItemOpened():
            return item_in_words(event.item)
        case ev.ItemSettled():
            return f"[{event.decision.action}]"
        case ev.HandedOff():
            return f"[handed off to {event.target}]"
        case ev.Noted():
            return f"[{one_line(event.text, 500)}]"
        case ev.ExecutionEnded() | ev.ExecutionLost():
            return f"[{event.state}]"
    return None
