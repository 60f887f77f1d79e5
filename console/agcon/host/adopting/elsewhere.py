"""Finding conversations that started in another program, and taking one over."""

import asyncio
import contextlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from agcon.home import Home
from agcon.host.adopting.mirrors import Mirrors, in_time
from agcon.host.agents import secrecy
from agcon.host.agents.roster import Binding, Roster
from agcon.host.recording.feed import Feed
from agcon.host.recording.journal import Caller, Journal, Live
from agcon.host.work import items, loose_ends
from agcon.host.work.executions import Executions
from agcon.host.workspace.workspaces import Workspaces
from agcon.model import events as ev
from agcon.model.base import AgentId, ConversationId, conversation_id_for, storable
from agcon.model.conversation import Conversation
from agcon.model.elsewhere import Sighting, read_only
from agcon.model.errors import AgconError, ConflictError, NotFoundError, UsageError
from agcon.model.secrets import masked
from agcon.model.values import Workspace
from agcon.protocol.elsewhere import Adopt, Findings, Found, ListElsewhere, Reach
from agcon.runtimes import processes
from agcon.runtimes.elsewhere import Archive, Trail
from agcon.runtimes.interface import Lost
from agcon.runtimes.secrets import known
from agcon.store import elsewhere as stored

NAMED_RIVALS = 5


class _Place(NamedTuple):
    binding: Binding
    archive: Archive

    @property
    def is_a_server(self) -> bool:
        """Its clients choose its keys, so another server may have the same ones."""
        return self.binding.can.workspace != "directory"

    def conversation(self, key: str) -> ConversationId:
        """Always the same, so that nothing can be followed or adopted twice."""
        server = f"{self.archive.place}/" if self.is_a_server else ""
        return conversation_id_for(f"{self.binding.agent.runtime}/{server}{key}")


class Elsewhere:
    def __init__(
        self,
        home: Home,
        journal: Journal,
        roster: Roster,
        executions: Executions,
        workspaces: Workspaces,
        feed: Feed,
    ) -> None:
        self._home, self._journal, self._roster = home, journal, roster
        self._executions, self._workspaces = executions, workspaces
        self.mirrors = Mirrors(home, journal, roster, feed)

    async def listing(self, query: ListElsewhere, caller: Caller) -> Findings:
        secrecy.notice(self._roster, caller.environment)
        places, problems = await self._places(query.agent, caller)
        one_more = query.limit and query.limit + 1

        async def look(place: _Place) -> Sequence[Sighting]:
            try:
                return await in_time(place.archive.recent(one_more))
            except AgconError as error:
                problems.append(f"{place.binding.agent.id}: {error}")
                return ()

        seen: dict[ConversationId, Found] = {}
        for place, its in zip(places, await asyncio.gather(*map(look, places)), strict=True):
            ours = await self._ours(place, [one.key for one in its])
            for one in its:
                found = Found(
                    **dict(one), agent=place.binding.agent.id, adopted_as=ours.get(one.key)
                )
                seen.setdefault(place.conversation(one.key), found)
        newest = sorted(seen.values(), key=lambda one: one.updated_at, reverse=True)
        findings = Findings(
            found=tuple(newest[: query.limit]),
            more=len(newest[: query.limit]) < len(newest),
            places=tuple(place.archive.place for place in places),
            problems=tuple(problems),
            unlisted=() if query.agent else self._unlisted(caller),
        )
        return masked(storable(findings), known.mask())

    async def subject(self, command: Reach, caller: Caller) -> ConversationId:
        place, key = await self._find(command, caller)
        return (await self._ours(place, [key])).get(key) or place.conversation(key)

    async def carry_out(self, command: Reach, subject: ConversationId, caller: Caller) -> Live:
        place, key = await self._find(command, caller)
        trail = place.archive.trail(key)
        live = await self.mirrors.open(subject, place.binding, trail, caller)
        if isinstance(command, Adopt):
            async with live.household.lock:
                if live.state.followed:
                    await self._adopt(live, place.binding, trail, command)
        else:
            await self.mirrors.attend(live, trail)
        return live

    async def _ours(self, place: _Place, keys: list[str]) -> dict[str, ConversationId]:
        """Those that were adopted, and those that agcon made and their runtime does not mark."""
        await self._journal.flushed()
        names = {place.conversation(key): key for key in keys}
        held = await self._journal.reader.run(stored.holders, keys)
        adopted = await self._journal.reader.run(stored.adopted, list(names))
        made = {key: one for key, one in held.items() if await self._was_at(place, one)}
        return made | {names[name]: name for name in adopted}

    async def _was_at(self, place: _Place, conversation: ConversationId) -> bool:
        if not place.is_a_server:
            return True
        for agent in list((await self._journal.load(conversation)).state.checkpoints):
            with contextlib.suppress(AgconError):
                one = self._roster.bind(agent, place.binding.environment)
                if one.runtime is place.binding.runtime and one.can.lists_elsewhere:
                    archive = one.runtime.elsewhere(one.agent, await self._roster.access(one))
                    if archive.place == place.archive.place:
                        return True
        return False

    async def _places(
        self, agent: AgentId | None, caller: Caller
    ) -> tuple[list[_Place], list[str]]:
        """Agents that share a place leave it to the default one, or else to the first."""
        if agent:
            bindings = [self._roster.bind(agent, caller.environment)]
            if not bindings[0].can.lists_elsewhere:
                raise UsageError(f"Agent {agent} cannot list conversations that started elsewhere.")
        else:
            bindings = self._roster.everyone(caller.environment)
            bindings.sort(key=lambda one: one.agent.id != one.settings.default_agent)
        places: dict[tuple[str, str], _Place] = {}
        problems = []
        for one in bindings:
            if not one.can.lists_elsewhere or not (agent or one.agent.id in one.settings.agents):
                continue
            try:
                archive = one.runtime.elsewhere(one.agent, await self._roster.access(one))
            except AgconError as error:
                problems.append(str(error))
            else:
                places.setdefault((one.agent.runtime, archive.place), _Place(one, archive))
        return list(places.values()), problems

    def _unlisted(self, caller: Caller) -> tuple[AgentId, ...]:
        return tuple(
            one.agent.id
            for one in self._roster.everyone(caller.environment)
            if one.agent.id in one.settings.agents
            and one.can.workspace != "directory"
            and not (one.can.lists_elsewhere or one.can.only_tasks)
        )

    async def _find(self, command: Reach, caller: Caller) -> tuple[_Place, str]:
        found: dict[str, _Place] = {}
        places, problems = await self._places(command.agent, caller)
        for place in places:
            try:
                keys = await in_time(place.archive.matching(command.key))
                found = dict.fromkeys(keys, place) | found
            except AgconError as error:
                problems.append(str(error))
        if command.key in found:
            return found[command.key], command.key
        if not found:
            missing = f"No conversation elsewhere has the key '{command.key}'."
            raise NotFoundError(" ".join([missing, "See `agcon elsewhere`.", *problems]))
        if len(found) > 1:
            rivals = ", ".join(list(found)[:NAMED_RIVALS]) + ", …" * (len(found) > NAMED_RIVALS)
            raise UsageError(f"'{command.key}' begins {len(found)} keys: {rivals}.")
        key, place = found.popitem()
        return place, key

    async def _adopt(self, live: Live, binding: Binding, trail: Trail, command: Adopt) -> None:
        news = await self.mirrors.catch_up(live, trail)
        sighting, turn = news.sighting, news.turn
        _require_free(sighting, force=command.force)
        workspace = self._workspace(live, binding, command.workspace, sighting.directory)
        output_dir = self._home.conversation_dir(live.id) / "output"
        checkpoint = await in_time(trail.checkpoint(str(output_dir)))
        survivors = [turn.survivor] if turn and turn.survivor else []
        pids = [one.pid for one in await asyncio.to_thread(processes.survivors, survivors)]
        live.commit(
            ev.Adopted(agent=binding.agent.id, workspace=workspace, turn=turn),
            ev.Checkpointed(data=checkpoint),
            ev.Noted(text=f"Adopted from {sighting.source}. What it spent there is not counted."),
        )
        live.commit(*self._executions.handoffs.caps_of(live, binding))
        if turn is None or turn.ending:
            return
        # Whatever the policy: this operator has not seen the work that led up to the call.
        live.commit(*(items.asked(live.state, ask, binding.can, held=False) for ask in news.asks))
        if loose_ends.is_only_paused(live.state):
            live.commit(ev.ExecutionPaused(id=turn.id))
        else:
            why = "It was left in mid-turn, outside agcon."
            alive = [call.id for call in live.state.open_calls if call.process and pids]
            if pids and not alive:
                why += f" One of its commands still runs (pid {pids[0]})."
            state, warning = live.state, binding.can.resume_warning
            # Adopting by force takes nothing from a server, which may still be at work on it.
            running = sighting.standing == "unknown" and binding.can.workspace != "directory"
            lost, *rest = loose_ends.lose(state, Lost(reason=why, running=running), alive, warning)
            live.commit(lost.model_copy(update={"last_seen_at": sighting.updated_at}), *rest)

    def _workspace(
        self, live: Live, binding: Binding, chosen: str | None, its_own: str | None
    ) -> Workspace:
        needed = binding.can.workspace == "directory" and not chosen
        if needed and not (its_own and Path(its_own).is_dir()):
            why = f"Its directory {its_own} is gone" if its_own else "Its directory is not known"
            raise UsageError(f"{why}. Name another with `agcon adopt --workspace DIR`.")
        return self._workspaces.assign(live.id, chosen or its_own, binding.can)


def _require_free(sighting: Sighting, *, force: bool) -> None:
    if sighting.standing == "live":
        then = "wait until it rests" if "://" in sighting.source else "end that process"
        raise ConflictError(f"{sighting.reason} Follow it instead, or {then} and then adopt it.")
    if sighting.standing == "unknown" and not force:
        raise ConflictError(
            f"{sighting.reason} If it still runs, going on here would do its work twice. "
            "Add --force to adopt it all the same."
        )


def require_ours(state: Conversation) -> None:
    if state.followed:
        raise read_only(state.followed)
