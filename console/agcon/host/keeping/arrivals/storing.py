"""Storing an export: in batches that nobody sees, and then all at once, or not at all."""

import asyncio
import contextlib
import hashlib
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import IO

from agcon.home import Home
from agcon.host.agents.roster import Roster
from agcon.host.keeping.arrivals.reading import DamageError, Lines
from agcon.host.keeping.arrivals.uploads import Uploads
from agcon.host.keeping.arrivals.vetting import Vetting
from agcon.host.keeping.deleting import Deleter
from agcon.host.recording.journal import Caller, Household, Journal, Live
from agcon.host.work import loose_ends
from agcon.host.workspace.workspaces import Workspaces
from agcon.model import events as ev
from agcon.model.agents import Capabilities
from agcon.model.base import ConversationId, new_conversation_id
from agcon.model.brief import write_brief
from agcon.model.conversation import Conversation
from agcon.model.errors import AgconError, ConflictError, StoreError, UsageError
from agcon.model.export import Began, Output
from agcon.model.history import recalled_history
from agcon.model.values import Message, Workspace
from agcon.protocol.commands import Import
from agcon.store import graves, log

BATCH_RECORDS = 500
BATCH_CHARACTERS = 4_000_000

_OUR_ID = re.compile("[a-z0-9]{10}")
_LEFT = "It was still open when the conversation was exported."


class Arrivals:
    def __init__(
        self, home: Home, journal: Journal, roster: Roster, workspaces: Workspaces, deleter: Deleter
    ) -> None:
        self.uploads = Uploads(home.data_dir)
        self._home, self._journal, self._roster = home, journal, roster
        self._workspaces, self._deleter = workspaces, deleter
        self._one_at_a_time = asyncio.Lock()

    async def carry_out(self, command: Import, caller: Caller) -> Live:
        if command.upload is None:
            raise UsageError("An export is sent with `upload` first, and named here.")
        with self.uploads.take(command.upload) as file:
            if command.agent:
                raise UsageError("An export names its own agents. Hand it off once it is imported.")
            async with self._one_at_a_time:
                return await self._import(file, command.workspace, caller)

    async def _import(self, file: IO[bytes], path: str | None, caller: Caller) -> Live:
        journal, lines = self._journal, Lines(file)
        try:
            header = await asyncio.to_thread(lines.header)
        except DamageError as damage:
            raise lines.refusal(damage) from None
        key = _key(header)
        if earlier := await journal.reader.run(log.receipt, key):
            raise ConflictError(f"This was already imported, as {earlier.conversation}.")
        names = await self._names(header)
        name = names[header.conversation]
        receipt = caller.receipt and caller.receipt._replace(conversation=name)
        root = Live(journal, Household(), name, replace(caller, receipt=receipt))
        await journal.writer.run(graves.dig, names.values())
        try:
            workspace = self._workspaces.assign(name, path, Capabilities(workspace="directory"))
            await self._admit(root.household, lines, Vetting(self._home, names))
            marks = [await self._settle(member, workspace) for member in root.descendants()]
        except Exception as error:
            journal.departing.update(names.values())
            await self._deleter.sweep_unasked()
            if isinstance(error, OSError):
                raise StoreError(f"Cannot store the export: {error.strerror}.") from error
            raise lines.refusal(error) if isinstance(error, DamageError) else error from None
        journal.reveal(root, marks, log.Receipt(key, key, name))
        await journal.flushed()
        return root

    async def _names(self, header: Began) -> dict[ConversationId, ConversationId]:
        """The ids stay, unless one was ever used here, or is not fit to name a folder."""
        ids = [header.conversation, *header.children]
        await self._journal.flushed()
        are_unused = await self._journal.reader.run(graves.are_unused, ids)
        if not (are_unused and all(map(_OUR_ID.fullmatch, ids))):
            return {one: new_conversation_id() for one in ids}
        return {one: one for one in ids}

    async def _admit(self, household: Household, lines: Lines, vetting: Vetting) -> None:
        batches = _batches(lines, vetting)
        while batch := await asyncio.to_thread(next, batches, None):
            for record in batch:
                self._journal.admit(household, record)
            await self._journal.flushed()

    async def _settle(self, live: Live, workspace: Workspace) -> ev.Imported:
        """Close what only the original could finish, as of its last moment."""
        state = live.state
        for event in _closings(state):
            execution = state.execution.id if state.execution else None
            place = {"conversation": state.id, "agent": state.agent, "execution": execution}
            record = ev.Record.model_validate(
                {"seq": 0, "at": state.updated_at, "event": event} | place
            )
            self._journal.admit(live.household, record)
        reads_history = state.checkpoint is None
        with contextlib.suppress(AgconError):  # The agent need not be in this home's settings.
            can = self._roster.of(live).can
            reads_history = can.reads_history
            if can.workspace != "directory":
                workspace = Workspace(kind=can.workspace)
        if reads_history:
            return ev.Imported(workspace=workspace)
        await self._journal.flushed()
        entries = await self._journal.reader.run(log.entries, live.id)
        brief = await asyncio.to_thread(lambda: write_brief(recalled_history(entries)))
        text = f"This conversation continues an earlier one.\n\n{brief}"
        return ev.Imported(workspace=workspace, brief=Message(text=text, origin="note"))


def _batches(lines: Lines, vetting: Vetting) -> Iterator[list[ev.Record]]:
    batch: list[ev.Record] = []
    start = 0
    for value in lines.body():
        if isinstance(value, Output):
            vetting.output(value)
            continue
        batch.append(vetting.record(value))
        if len(batch) >= BATCH_RECORDS or lines.characters - start >= BATCH_CHARACTERS:
            yield batch
            batch, start = [], lines.characters
    vetting.require_whole_family()
    yield batch


def _closings(state: Conversation) -> list[ev.Event]:
    """A failure's own item stays. It offers no more than `resume` does."""
    harmless = {
        item.id
        for item in state.items.values()
        if state.phase == "failed" and item.kind == "failed" and item.conversation == state.id
        if {"resume", "dismiss", "redirect"}.issuperset(item.actions)
    }
    events = [e for e in loose_ends.abandon(state, _LEFT) if getattr(e, "id", "") not in harmless]
    if state.in_progress:
        events.append(ev.ExecutionEnded(id=state.turn.id, state="cancelled", error=_LEFT))
    return events


def _key(header: Began) -> str:
    """The same for every export of a conversation, until something happens in it."""
    facts = header.model_dump_json(include={"conversation", "title", "created_at", "updated_at"})
    return f"export/{hashlib.sha256(facts.encode()).hexdigest()}"
