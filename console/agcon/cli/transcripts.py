"""`tail` and `export`: a conversation's events, as they come or all at once."""

import asyncio
import json
import re
import sys
from argparse import Namespace

from agcon.cli.connection import call, time_limit
from agcon.cli.printing import item_in_words, print_json
from agcon.cli.traces import export_otlp
from agcon.model import events as ev
from agcon.model.base import EntryId
from agcon.model.entries import Entry, ItemEntry, MarkEntry, MessageEntry, TextEntry, ToolEntry
from agcon.model.errors import UsageError
from agcon.model.text import as_a_terminal_leaves_it, excerpt, inert, one_line
from agcon.model.timeline import Timeline
from agcon.protocol import commands as c
from agcon.protocol.client import Client, ConnectionLostError
from agcon.protocol.frames import Appended, Push

TAIL_RESULT_CHARACTERS = 600


class _Tail:
    def __init__(self, after: int, *, as_json: bool) -> None:
        self.cursor, self._as_json = after, as_json
        self._open_block: EntryId | None = None
        self._written: dict[EntryId, int] = {}

    def receive(self, frame: Push) -> None:
        if not isinstance(frame, Appended):
            return
        for record in frame.records:
            if frame.stored:
                self.cursor = record.seq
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
    async with time_limit(args.timeout, args.conversation):
        while True:
            try:
                async with await Client.connect(on_push=printer.receive) as client:
                    await client.call(
                        c.Follow(conversation=args.conversation, after=printer.cursor, files=False)
                    )
                    if args.follow:
                        raise await client.lost()
                    await client.call(c.Wait(conversation=args.conversation))
                    return 0
            except ConnectionLostError as error:
                if error.on_purpose:
                    raise
                await asyncio.sleep(0.2)
            finally:
                printer.end_line()


async def export(args: Namespace) -> int:
    if args.format == "otlp":
        return await export_otlp(args)
    if args.content:
        raise UsageError("--content is for --format otlp. The other formats always hold it.")
    summary = await call(c.Show(conversation=args.conversation))
    records: list[ev.Record] = []
    async with await Client.connect() as client:
        while True:
            after = records[-1].seq if records else 0
            if not (
                page := await client.call(c.ReadRecords(conversation=summary.id, after=after))
            ).records:
                break
            records += page.records
    if args.format == "jsonl" or (args.json and args.format is None):
        for record in records:
            print_json(record)
        return 0
    sections = filter(None, map(_markdown, Timeline.replay(records).entries))
    text = inert("\n\n".join([f"# {_plain(summary.title)}", *sections]))
    print(json.dumps({"markdown": text}) if args.json else text)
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


def _markdown(entry: Entry) -> str | None:
    match entry:
        case MessageEntry():
            return f"## {entry.origin.capitalize()}\n\n{_fenced(entry.text)}"
        case TextEntry(channel="text"):
            return f"## {entry.agent}\n\n{entry.text}"
        case ToolEntry():
            arguments = json.dumps(entry.arguments, indent=2, ensure_ascii=False)
            outcome, output = ("no result", "")
            if entry.result:
                outcome, output = entry.result.outcome, entry.result.output
            head = f"### {_plain(entry.call.name)} ({outcome})\n\n{_fenced(arguments, 'json')}"
            return f"{head}\n\n{_fenced(as_a_terminal_leaves_it(output))}" if output else head
        case ItemEntry(item=item):
            fate = (
                entry.decision.action if entry.decision else "expired" if entry.expired else "open"
            )
            return f"> {_plain(item.kind)}: {_plain(item.title)} ({fate})"
        case MarkEntry(event=ev.HandedOff() as handoff):
            return f"> Handed off from {handoff.source} to {handoff.target}"
        case MarkEntry(event=ev.Noted(text=text)):
            return f"> {_plain(text)}"
    return None


def _fenced(text: str, language: str = "text") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"


def _plain(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>&])", r"\\\1", one_line(text, 500))
