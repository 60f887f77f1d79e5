"""A conversation's turns, and its tool calls that could have written files, read from the log."""

import asyncio
import bisect
import math
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from sqlite3 import Connection

from agcon.host.recording.journal import Journal
from agcon.host.workspace.recorder import TICK_SECONDS
from agcon.model import events as ev
from agcon.model.base import ConversationId, EntryId
from agcon.model.text import one_line
from agcon.model.values import ToolCall
from agcon.store import log

CONVERSATIONS_KEPT = 64
PAGE_RECORDS = 250
"""Few, since a page of the transcript may be waiting for the same reader."""
REPORT_SECONDS = 1.0
"""How late a runtime may tell of a call that it runs by itself."""

_KINDS = (
    *("execution_started", "execution_resumed", "execution_ended"),
    *("message_queued", "message_delivered"),
    *("tool_proposed", "tool_revised", "tool_started", "tool_ended"),
)


@dataclass
class Turn:
    execution: EntryId
    number: int
    started_at: float
    prompt: str
    ended_at: float = math.inf


@dataclass(eq=False, slots=True)
class Call:
    id: EntryId
    conversation: ConversationId
    turn: int
    proposed_at: float
    tool: str = ""
    title: str = ""
    owned: bool = False
    read_only: bool = False
    started_at: float | None = None
    ended_at: float = math.inf
    is_settled: bool = False
    """Its runtime saw it end, so `ended_at` is when it stopped writing."""
    child: ConversationId | None = None
    reported: tuple[str, ...] = ()
    """The paths of its own diffs, as it gave them."""

    def describe(self, call: ToolCall) -> None:
        self.tool, self.title = call.name, one_line(call.title)
        self.owned, self.read_only = call.owned, call.read_only

    def period(self, *, roughly: bool) -> tuple[float, float] | None:
        """When it may have written."""
        if self.read_only or (self.owned and self.started_at is None):
            return None
        start = self.proposed_at if self.started_at is None else self.started_at
        leeway = TICK_SECONDS if self.owned else REPORT_SECONDS
        return (start - leeway * roughly, self.ended_at)

    def ran_at(self, moment: float) -> bool:
        period = self.period(roughly=False)
        return period is not None and period[0] <= moment <= period[1]

    def edits(self, root: Path) -> list[str]:
        """The files of its diffs that are inside the workspace."""
        top = f"{os.fspath(root).rstrip('/')}/"
        places = (os.path.normpath(p if p.startswith("/") else top + p) for p in self.reported)
        return [place.removeprefix(top) for place in places if place.startswith(top)]


class Activity:
    def __init__(self) -> None:
        self.turns: list[Turn] = []
        self.calls: dict[EntryId, Call] = {}
        self.cursor = 0
        self.lock = asyncio.Lock()
        self._queued = ""

    def unread(self, db: Connection, conversation: ConversationId) -> list[ev.Record]:
        return log.records_of_kinds(db, conversation, _KINDS, self.cursor, PAGE_RECORDS)

    def apply(self, record: ev.Record) -> None:
        self.cursor = record.seq
        match event := record.event:
            case ev.MessageQueued():
                self._queued = self._queued or _first_line(event.message.text)
            case ev.ExecutionStarted():
                self.turns.append(Turn(event.id, len(self.turns) + 1, record.at, self._queued))
                self._queued = ""
            case ev.MessageDelivered() if self.turns:
                self.turns[-1].prompt = self.turns[-1].prompt or _first_line(event.text)
                self._queued = ""
            case ev.ExecutionResumed() if self.turns:
                self.turns[-1].ended_at = math.inf
            case ev.ExecutionEnded() if self.turns:
                self.turns[-1].ended_at = record.at
            case ev.ToolProposed():
                call = Call(event.id, record.conversation, len(self.turns), record.at)
                call.describe(event.call)
                self.calls[event.id] = call
            case ev.Update() if event.id in self.calls:
                _update(self.calls[event.id], record)


class Outline(Activity):
    """Every turn, but of calls only their children and the files that they reported.

    That is enough to list files and changes, and costs no more for a long conversation's calls.
    """

    def unread(self, db: Connection, conversation: ConversationId) -> list[ev.Record]:
        return log.landmarks(db, conversation, self.cursor, PAGE_RECORDS)

    def apply(self, record: ev.Record) -> None:
        if isinstance(event := record.event, ev.ToolStarted | ev.ToolEnded):
            call = Call(event.id, record.conversation, len(self.turns), record.at)
            self.calls.setdefault(event.id, call)
        super().apply(record)


class Activities:
    """Each is read once, and from then on only what is new."""

    def __init__(self, kind: type[Activity]) -> None:
        self._kind = kind
        self._known: dict[ConversationId, Activity] = {}

    async def of(self, journal: Journal, conversation: ConversationId) -> Activity:
        activity = self._known[conversation] = self._known.pop(conversation, self._kind())
        if len(self._known) > CONVERSATIONS_KEPT:
            del self._known[next(iter(self._known))]
        await journal.flushed()
        async with activity.lock:
            while True:
                records = await journal.reader.run(activity.unread, conversation)
                for record in records:
                    activity.apply(record)
                if len(records) < PAGE_RECORDS:
                    return activity

    async def calls(self, journal: Journal, conversation: ConversationId) -> list[tuple[int, Call]]:
        """Its own and its children's, each with the number of the conversation's turn."""
        found = []
        for call in list((await self.of(journal, conversation)).calls.values()):
            found.append((call.turn, call))
            if call.child:
                found += [(call.turn, one) for _, one in await self.calls(journal, call.child)]
        return found


def running_at(calls: Iterable[Call], moments: Iterable[float]) -> dict[float, list[Call]]:
    """For each moment, the calls that a change at that moment is put down to."""
    near: dict[float, list[Call]] = {moment: [] for moment in moments}
    ordered = sorted(near)
    for call in calls:
        if not call.child and (period := call.period(roughly=True)):
            first, last = bisect.bisect_left(ordered, period[0]), bisect.bisect(ordered, period[1])
            for moment in ordered[first:last]:
                near[moment].append(call)
    return {at: [call for call in found if call.ran_at(at)] or found for at, found in near.items()}


def _update(call: Call, record: ev.Record) -> None:
    match event := record.event:
        case ev.ToolRevised():
            call.describe(event.call)
        case ev.ToolStarted():
            call.started_at, call.child = record.at, event.child
        case ev.ToolEnded(result=result):
            call.ended_at = record.at
            call.read_only |= result.outcome == "denied"
            call.is_settled = result.outcome != "unknown" and not result.by_operator
            if result.outcome == "ok":
                call.reported = tuple(diff.path for diff in result.diffs)


def _first_line(text: str) -> str:
    return one_line(text.strip().partition("\n")[0])
