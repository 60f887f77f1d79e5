"""Hearing one turn of the runner: from the stream, and where that breaks off, from its records."""

import asyncio
import itertools
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from agcon.model import events as ev
from agcon.model.base import EntryId, new_entry_id
from agcon.model.entries import ModelCallEntry, TextEntry
from agcon.model.values import Channel
from agcon.runtimes.agenta import wire
from agcon.runtimes.agenta.checkpoint import Flight
from agcon.runtimes.agenta.platform import Platform, Record
from agcon.runtimes.agenta.translation import Said, Step, Translation, trace_note
from agcon.runtimes.attachments import saver
from agcon.runtimes.interface import Turn
from agcon.runtimes.secrets import known
from agcon.runtimes.transport.http import RefusalError, Server, ServerError

POLL_SECONDS = 0.5
SLOWEST_POLL_SECONDS = 3
LAG_SECONDS = 3
"""How long after a turn has ended its last records may still arrive."""
START_SECONDS = 30
"""How long the platform may take to start a turn that it was asked for."""
OUTAGE_SECONDS = 30


class Exchange:
    def __init__(self, turn: Turn, flight: Flight) -> None:
        self.flight = flight
        self._turn = turn
        self._metered_as: EntryId | None = flight.model_call
        self._entries: set[EntryId] = set()
        self._shown: Counter[Channel] = Counter()
        """Characters that the log has already, of a turn that is being read again."""
        self._blocks: dict[int, EntryId] = {}
        self.heard = self._translation()

    async def stream(self, service: Server, body: object, query: dict[str, str]) -> None:
        """Raises `ServerError`."""
        try:
            async with service.stream("POST", "/invoke", body, query=query) as frames:
                if trace := frames.headers.get("x-ag-trace-id"):
                    self._turn.report(trace_note(trace))
                async for frame in frames:
                    try:
                        event = wire.event_of(frame)
                    except ValueError:
                        raise service.malformed("a frame that is no event", frame) from None
                    self._tell(self.heard.take(event))
        finally:
            self._tell(self.heard.calls.release())
            # The runner says `done` after a failure too. Only its result brings a reason.
            self.heard.done &= bool(self.heard.stop_reason or self.heard.error)

    async def catch_up(self, platform: Platform, session: str) -> None:
        """Until the turn is done or nothing runs. Raises `ServerError` if it cannot be told."""
        streamed = self.heard
        await self._start_over()
        seen: set[str] = set()
        answered_at = busy_at = time.monotonic()
        pause = POLL_SECONDS
        while True:
            try:
                running, records = await self._look(platform, session)
                answered_at = time.monotonic()
            except ServerError as error:
                refused = isinstance(error, RefusalError) and 400 <= (error.status or 0) < 429
                if refused or time.monotonic() - answered_at > OUTAGE_SECONDS:
                    raise
            else:
                new = [record for record in records if record.record_id not in seen]
                seen.update(record.record_id for record in new)
                self._read(new)
                if new or running:
                    busy_at = answered_at
                patience = LAG_SECONDS if self.flight.turn or seen else START_SECONDS
                if self.heard.done or answered_at - busy_at > patience:
                    break
                pause = POLL_SECONDS if new else min(pause * 1.2, SLOWEST_POLL_SECONDS)
            await asyncio.sleep(pause)
        self._tell(self.heard.calls.release())
        if not seen:  # The platform has nothing, so the stream is all that there is.
            self.heard = streamed

    def spending(self, error: str | None) -> list[ev.RuntimeEvent]:
        """A call that was closed as lost stays unmetered, and what is learnt later is another."""
        events: list[ev.RuntimeEvent] = []
        heard, call = self.heard, self._metered_as
        if call is None:
            if heard.tokens is None and heard.cost is None:
                return []
            events.append(start := ev.ModelCallStarted(model="agenta", inferred=True))
            call = start.id
        end = ev.ModelCallEnded(id=call, tokens=heard.tokens, cost=heard.cost, error=error)
        return [*events, end]

    async def _look(self, platform: Platform, session: str) -> tuple[bool, Sequence[Record]]:
        # In this order, a turn that ends in between is not taken for one that has died.
        state = await platform.session(session)
        records = records_of(self.flight, await platform.records(session))
        ours = self.flight.turn or next((record.turn_id for record in records), None)
        return bool(state and state.running and not (ours and state.is_past(ours))), records

    async def _start_over(self) -> None:
        self.heard, self._blocks, self._metered_as = self._translation(), {}, None
        for entry in await self._turn.history():
            self._entries.add(entry.id)
            match entry:
                case TextEntry() if entry.model_call == self.flight.model_call:
                    self._shown[entry.channel] += len(entry.text)
                case ModelCallEntry(ended_at=None) if entry.id == self.flight.model_call:
                    self._metered_as = entry.id

    def _read(self, records: Iterable[Record]) -> None:
        for record in records:
            if record.record_source == "user":
                continue
            self._turn.pulse()
            try:
                event = record.event
            except ValueError:
                words = f"Agenta's record {record.record_id[:40]} is malformed, and is left out."
                self._turn.report(ev.Noted(text=words, level="warning", once=True))
            else:
                self._tell(self.heard.take(event))

    def _tell(self, steps: Iterable[Step]) -> None:
        for step in steps:
            match step:
                case Said():
                    self._write(step)
                case ev.ToolProposed() if step.id in self._entries:
                    self._turn.report(ev.ToolRevised(id=step.id, call=step.call))
                case _:
                    self._turn.report(step)

    def _write(self, said: Said) -> None:
        text = said.text
        if shown := self._shown[said.channel]:
            text = known.mask().text(text)  # As the log has it.
            self._shown[said.channel], text = max(shown - len(text), 0), text[shown:]
        if text:
            block = self._blocks.setdefault(said.block, new_entry_id())
            self._turn.write(block, said.channel, text, self.flight.model_call)

    def _translation(self) -> Translation:
        save = saver(Path(self._turn.assignment.output_dir))
        return Translation(self.flight.model_call, self.flight.answered, save)


def records_of(flight: Flight, records: Sequence[Record]) -> list[Record]:
    if flight.turn:
        return [record for record in records if record.turn_id == flight.turn]
    tokens, asked = [gate.token for gate in flight.answered], False
    for _, group in itertools.groupby(records, key=lambda record: record.turn_id):
        turn = list(group)
        if asked:
            return turn
        asked = any(_token_in(record) in tokens for record in turn)
    return []


def _token_in(record: Record) -> object:
    match record.attributes:
        case {"type": "interaction_request", "id": token}:
            return token
    return None
