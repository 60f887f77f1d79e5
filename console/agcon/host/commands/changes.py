"""Carrying out the commands that change a conversation, once for each request."""

import asyncio
import hashlib
from dataclasses import replace

from agcon.host.acting import filing, grants
from agcon.host.acting.decisions import Decisions
from agcon.host.acting.operations import Operations
from agcon.host.adopting.elsewhere import Elsewhere, require_ours
from agcon.host.adopting.imports import Imports
from agcon.host.agents import secrecy, surveys
from agcon.host.agents.roster import Roster
from agcon.host.keeping.arrivals.storing import Arrivals
from agcon.host.recording.journal import Caller, Household, Journal, Live
from agcon.model.base import ConversationId, EntryId, new_conversation_id
from agcon.model.entries import ItemEntry
from agcon.model.errors import ConflictError, NotFoundError, UsageError
from agcon.model.inbox import Item
from agcon.model.summary import Summary
from agcon.protocol import commands as c
from agcon.protocol.elsewhere import Reach
from agcon.protocol.files import RestoreFile
from agcon.protocol.grants import RevokeGrant
from agcon.protocol.keeping import EXPORT_FORMAT, Rename, SetArchived, TakeBack
from agcon.store import log


class Changes:
    def __init__(
        self,
        journal: Journal,
        roster: Roster,
        operations: Operations,
        decisions: Decisions,
        imports: Imports,
        elsewhere: Elsewhere,
        arrivals: Arrivals,
    ) -> None:
        self._arrivals = arrivals
        self._roster, self._imports, self._elsewhere = roster, imports, elsewhere
        self._journal, self._operations, self._decisions = journal, operations, decisions
        self._under_way: dict[object, asyncio.Task[Summary]] = {}

    async def make(self, command: c.Change, caller: Caller, request: str | None) -> Summary:
        """A change, once begun, is finished even if its client goes away."""
        while earlier := self._under_way.get(request):
            await asyncio.wait([earlier])
        key = request or object()
        task = self._under_way[key] = asyncio.create_task(self._once(command, caller, request))
        task.add_done_callback(lambda _: self._under_way.pop(key))
        return await asyncio.shield(task)

    def is_under_way(self, request: str | None) -> bool:
        return request in self._under_way

    async def finish(self) -> None:
        await asyncio.gather(*self._under_way.values(), return_exceptions=True)

    async def _once(self, command: c.Change, caller: Caller, request: str | None) -> Summary:
        secrecy.notice(self._roster, caller.environment)
        # Without defaults, so that a retry is still known once a later version has more keys.
        words = command.type + command.model_dump_json(exclude_defaults=True)
        digest = hashlib.sha256(words.encode()).hexdigest()
        if request and (receipt := await self._journal.reader.run(log.receipt, request)):
            if receipt.digest != digest:
                raise UsageError(f"The request id '{request}' was used for another command.")
            live = await self._journal.load(receipt.conversation)
        else:
            subject = await self._subject(command, caller)
            if request:
                caller = replace(caller, receipt=log.Receipt(request, digest, subject))
            live = await self._carry_out(command, subject, caller)
        # An item may be a child's, and the work that it holds up is the root's.
        summary = (live.lineage()[-1] if isinstance(command, c.Answer) else live).summary()
        await self._journal.flushed()
        return summary

    async def _subject(self, command: c.Change, caller: Caller) -> ConversationId:
        match command:
            case c.Start() | c.Import() | c.Fork():
                return new_conversation_id()
            case c.Answer():
                return await conversation_of_item(self._journal, command.item)
            case Reach():
                return await self._elsewhere.subject(command, caller)
        return command.conversation

    async def _carry_out(self, command: c.Change, subject: ConversationId, caller: Caller) -> Live:
        if isinstance(command, Reach):
            return await self._elsewhere.carry_out(command, subject, caller)
        if isinstance(command, c.Import) and command.format == EXPORT_FORMAT:
            return await self._arrivals.carry_out(command, caller)
        if isinstance(command, c.Start | c.Import | c.Fork):
            live = Live(self._journal, Household(), subject, caller)
        else:
            live = await self._journal.load(subject, caller)
            require_ours(live.state)
        await surveys.before(command, self._roster, live)
        async with live.household.lock:
            live.require_present()
            item = live.state.items.get(command.item) if isinstance(command, c.Answer) else None
            await self._dispatch(command, live)
        if item and isinstance(command, c.Answer):
            await self._operations.raises.lift_day(live, item, command.decision)
        return live

    async def _dispatch(self, command: c.Change, live: Live) -> None:
        do = self._operations
        match command:
            case c.Start():
                do.start(live, command)
            case c.Import():
                await self._imports.carry_out(live, command)
            case c.Send():
                do.send(live, command.text)
            case c.Resume():
                do.resume(live, command.note, force=command.force)
            case c.Stop():
                await do.stop(live)
            case c.Handoff():
                await do.handoff(live, command.agent, command.note, command.brief)
            case c.SetBudget():
                do.raises.set(live, command.caps)
            case c.Answer():
                item = await open_item(live, command.item)
                await self._decisions.settle(live, item, command.decision)
            case c.Fork():
                source = await self._journal.load(command.conversation, live.caller)
                require_ours(source.state)
                await do.fork(source, live, command.entry)
            case c.RepairHistory():
                live.commit(await do.repair(live, command.repair))
            case c.UndoRepair():
                await do.undo_repair(live)
            case Rename():
                filing.rename(live, command.title)
            case SetArchived():
                filing.set_archived(live, archived=command.archived)
            case TakeBack():
                await filing.take_back(live, command.message)
            case RevokeGrant():
                grants.revoke(live, command.grant)
            case RestoreFile():
                await do.restore(live, command)


async def conversation_of_item(journal: Journal, item: EntryId) -> ConversationId:
    if conversation := await journal.reader.run(log.conversation_of_item, item):
        return conversation
    raise NotFoundError(f"There is no inbox item '{item}'. See `agcon inbox`.")


async def open_item(live: Live, item: EntryId) -> Item:
    """The item, or a `ConflictError` that says what became of it."""
    if item in live.state.items:
        return live.state.items[item]
    await live.journal.flushed()
    entry = await live.journal.reader.run(log.entry, live.id, item)
    assert isinstance(entry, ItemEntry)
    if entry.decision:
        who = f" by {entry.decided_by}" if entry.decided_by else ""
        raise ConflictError(f"Item {item} was already settled{who}: {entry.decision.action}.")
    raise ConflictError(f"Item {item} has expired. {entry.expired}")
