"""Answering the commands that change nothing."""

import asyncio
import contextlib
from pathlib import Path
from sqlite3 import Connection

from agcon.host.agents import surveys, warming
from agcon.host.agents.roster import Roster
from agcon.host.commands import outputs
from agcon.host.commands.changes import conversation_of_item, open_item
from agcon.host.recording.abridging import abridged
from agcon.host.recording.feed import Feed
from agcon.host.recording.journal import Caller, Household, Journal, Live
from agcon.host.work import repairs
from agcon.host.work.executions import Executions
from agcon.host.work.turn import read_history
from agcon.host.workspace.windows import read_window
from agcon.host.workspace.workspaces import Workspaces
from agcon.model.base import ConversationId, Frozen
from agcon.model.entries import ModelCallEntry, ToolEntry
from agcon.model.errors import AgconError, NotFoundError
from agcon.model.history import world_baseline
from agcon.model.summary import Summary
from agcon.model.world import describe_world
from agcon.protocol import commands as c
from agcon.protocol import results
from agcon.protocol.files import ReadOutput, SearchOutput
from agcon.protocol.grants import Grants, ListGrants
from agcon.runtimes import processes
from agcon.store import log, snapshots

EVIDENCE_BYTES = 4_000


class Queries:
    def __init__(
        self,
        journal: Journal,
        roster: Roster,
        executions: Executions,
        workspaces: Workspaces,
        feed: Feed,
    ) -> None:
        self._journal, self._roster, self._executions = journal, roster, executions
        self._workspaces, self._feed = workspaces, feed

    async def answer(self, query: c.Query, caller: Caller) -> Frozen:
        match query:
            case c.ListConversations():
                return await self._listing(query)
            case c.ListAgents():
                agents = await surveys.listing(self._roster, caller.environment, query.patience_s)
                file = self._roster.file
                return results.Agents(
                    agents=tuple(agents), settings_file=str(file.path), problem=file.problem()
                )
            case c.Warm():
                await warming.warm(self._roster, caller.environment, query)
                return results.Done()
            case c.Inspect():
                conversation = await conversation_of_item(self._journal, query.item)
                return await self._evidence(await self._journal.load(conversation, caller), query)
        return await self._about(await self._journal.load(query.conversation, caller), query)

    async def _about(self, live: Live, query: c.About) -> Frozen:
        match query:
            case c.Wait():
                return await self._rest(live)
            case c.ReadPage():
                return await self._page(live, query)
            case c.ReadRecords(after=after, limit=limit):
                await self.save_text(live)
                found = await self._journal.reader.run(log.records, live.id, after, limit=limit)
                return results.Records(records=tuple(found))
            case ReadOutput() | SearchOutput():
                return await self._output(live, query)
            case ListGrants():
                standing = Grants(grants=tuple(live.state.grants))
                await self._journal.flushed()
                return standing
            case c.ShowWorld():
                return await self._world(live)
            case c.ShowHistory():
                entries = await repairs.read_entries(live)
                whole = await asyncio.to_thread(repairs.view, entries, query.repair)
                return repairs.narrowed(whole, query)
            case c.PlanHandoff():
                await surveys.refresh(self._roster, live)
                return await self._executions.handoffs.plan(live)
        return await self._stored_summary(live)

    async def save_text(self, live: Live) -> int:
        """Bring the disk up to date with all that was sent live, and return that cursor."""
        if turn := self._executions.runs.turn(live.id):
            turn.text.save()
        cursor = self._journal.head
        await self._journal.flushed()
        return cursor

    async def _stored_summary(self, live: Live) -> Summary:
        summary = live.summary()
        await self._journal.flushed()
        return summary

    async def _rest(self, live: Live) -> Summary:
        while True:
            with self._feed.next_rest(live.id) as resting:
                now = await self._stored_summary(live)
                if now.at_rest:
                    return now
                # What was being written as this began may tell of an earlier rest.
                if (later := await resting).cursor >= now.cursor:
                    return later

    async def _listing(self, query: c.ListConversations) -> results.Listing:
        await self._journal.flushed()
        progress = {
            conversation: moment
            for live in self._executions.runs.all()
            for conversation, moment in live.household.progress.items()
        }
        summaries = await self._journal.reader.run(_summaries, query, progress)
        day = self._journal.today.now()
        return results.Listing(
            conversations=summaries, today_usd=day.cost, today_cap_usd=day.caps.usd
        )

    async def _page(self, live: Live, query: c.ReadPage) -> results.Page:
        await self.save_text(live)
        forward = query.forward
        position = query.position if query.position is not None else 0 if forward else log.END
        entries = await self._journal.reader.run(
            log.page, live.id, position, forward=forward, limit=query.limit + 1
        )
        for entry in entries:
            if isinstance(entry, ModelCallEntry):
                entry.native = None
        wanted = entries[: query.limit] if forward else entries[-query.limit :]
        return results.Page(entries=tuple(wanted), more=len(entries) > query.limit)

    async def _output(self, live: Live, query: ReadOutput | SearchOutput) -> Frozen:
        entry = await self._journal.reader.run(log.entry, live.id, query.call)
        if not isinstance(entry, ToolEntry):
            raise NotFoundError(f"Conversation {live.id} has no tool call '{query.call}'.")
        return await asyncio.to_thread(outputs.answer, entry, query)

    async def _evidence(self, live: Live, query: c.Inspect) -> results.Evidence:
        item = await open_item(live, query.item)
        call = next((call for call in live.state.open_calls if call.id == item.call), None)
        since = (call and call.started_at) or item.opened_at
        output = pids = world_changes = None
        if call and call.output_file:
            with contextlib.suppress(NotFoundError):
                output = read_window(Path(call.output_file), -EVIDENCE_BYTES).text
        if call and call.process:
            alive = await asyncio.to_thread(processes.survivors, [call.process])
            pids = tuple(process.pid for process in alive)
        with contextlib.suppress(AgconError):  # Its agent may be gone from the settings.
            world_changes = (await self._world(live)).changes
        return results.Evidence(
            item=item,
            output=output,
            live_pids=pids,
            world_changes=world_changes,
            changed_files=tuple(await self._workspaces.changed_since(live.state, since)),
        )

    async def _world(self, live: Live) -> results.WorldReport:
        binding = self._roster.of(live)
        now = binding.runtime.world(binding.agent, live.state.workspace, binding.environment)
        if now is None:
            own = [entry for entry in await read_history(live) if entry.agent == live.state.agent]
            told = world_baseline(own)
            text = describe_world(told) if told else None
            return results.WorldReport(now=text, changes=None, by_runtime=True)
        baseline = world_baseline(await read_history(live))
        changes = describe_world(now, baseline) if baseline else None
        return results.WorldReport(now=describe_world(now), changes=changes)


def _summaries(
    db: Connection, query: c.ListConversations, progress: dict[ConversationId, float]
) -> tuple[Summary, ...]:
    """Each family is let go once it is summed up, so that thousands are not held twice."""
    families = snapshots.families(db, query.recent, archived=query.archived)[::-1]
    households = (Household(families.pop(), progress=progress) for _ in range(len(families)))
    return tuple(abridged(household.summary()) for household in households)
