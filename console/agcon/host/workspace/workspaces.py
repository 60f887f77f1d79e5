"""The host's way to a conversation's files: a directory, or a copy of what a server has."""

import asyncio
import contextlib
import functools
import os
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from agcon.home import Home
from agcon.host.agents.roster import Roster
from agcon.host.recording.journal import Live
from agcon.host.workspace import answers, listings, paths, restoring
from agcon.host.workspace.activity import Activities, Activity, Outline
from agcon.host.workspace.index import Index, wait_for
from agcon.host.workspace.indexes import Follower, Indexes
from agcon.host.workspace.patches import Patches
from agcon.host.workspace.recorder import TICK_SECONDS
from agcon.host.workspace.scope import Scope
from agcon.host.workspace.served import RESTING_SECONDS, Mirror, Served
from agcon.host.workspace.tracking import Tracker
from agcon.model import events as ev
from agcon.model.agents import Capabilities
from agcon.model.base import ConversationId, Frozen
from agcon.model.conversation import Conversation
from agcon.model.errors import ConflictError, NotFoundError, StoreError, UsageError
from agcon.model.values import Workspace
from agcon.protocol import files as f
from agcon.protocol.folders import FindInFolder
from agcon.protocol.frames import FilesChanged

PUSHED_PATHS = 200
FETCH_SECONDS = 10
"""What a run or a command waits for served files. The rest of them come later."""
SERVED = "These files are on the agent's server, where agcon only reads them."

_NEEDING_NO_AUTHORS = (f.ListDirectory, f.ListChanges, f.ShowDiff, f.FindFiles, f.ListTurns)


@dataclass(eq=False)
class _Following:
    tell: Follower
    path: Path | None = None
    leave: Callable[[], None] = lambda: None


class Workspaces:
    def __init__(self, home: Home, roster: Roster | None = None) -> None:
        self._home = home
        self._served = Served(home, roster or Roster(home), self._tell)
        self._following: dict[ConversationId, set[_Following]] = {}
        self._indexes, self._patches = Indexes(home), Patches()
        self._activities, self._outlines = Activities(Activity), Activities(Outline)

    @property
    def indexes(self) -> Indexes:
        return self._indexes

    def assign(
        self, conversation: ConversationId, path: str | None, can: Capabilities
    ) -> Workspace:
        if can.workspace != "directory":
            return Workspace(kind=can.workspace)
        if path is None or can.private_workspace:
            private = self._home.private_workspace(conversation)
            private.mkdir(mode=0o700, parents=True, exist_ok=True)
            return Workspace(kind="private", path=str(private.resolve()))
        if not Path(path).is_absolute() or not Path(path).is_dir():
            raise UsageError(f"The workspace {path} is not a directory on the host.")
        return Workspace(kind="directory", path=str(Path(path).resolve()))

    def within_reach(self, state: Conversation, can: Capabilities) -> Workspace:
        """An agent that needs a directory gets a private one, if the files are not on this host."""
        if can.workspace == "served":
            return Workspace(kind="served")
        if state.workspace.path is None and can.workspace == "directory":
            return self.assign(state.id, None, can)
        return state.workspace

    @contextlib.asynccontextmanager
    async def tracking(self, live: Live, workspace: Workspace) -> AsyncIterator[Tracker]:
        """Around one run. What a child does belongs to its parents' turns as well."""
        mirror = self._mirror(live)
        own = Path(workspace.path) if workspace.path else None
        if (path := mirror.copy.root if mirror else own) is None:
            yield Tracker(live, None)
            return
        if mirror and live.state.checkpoint and mirror.copy.ledger.copied_at is None:
            # Or the files that an adopted conversation came with would count as this run's.
            await wait_for(mirror.update(live, at_once=True), FETCH_SECONDS)
        executions = [one.state.turn.id for one in live.lineage()]
        with self._indexes.using(path) as index:
            fetch = functools.partial(mirror.update, live) if mirror else None
            tracker, began = Tracker(live, index, fetch), index.keep_present()
            self._indexes.note_run(path, executions, began, None)
            try:
                await tracker.open(began)
                yield tracker
                if mirror:
                    await wait_for(mirror.update(live, at_once=True), FETCH_SECONDS)
            finally:
                self._indexes.note_run(path, executions, began, index.keep_present())
                self._indexes.expire()
                closing = index.scan()
            await tracker.close(closing)

    def follow(self, state: Conversation, push: Callable[[Frozen], None]) -> Callable[[], None]:
        """Push word of changed files, until the function that is returned is called."""

        def tell(changed: Sequence[str] | None) -> None:
            named = tuple(paths.shown(path.rstrip("/")) for path in (changed or ())[:PUSHED_PATHS])
            more = changed is None or len(changed) > PUSHED_PATHS
            push(FilesChanged(conversation=state.id, paths=named, more=more))

        def leave() -> None:
            following.leave()
            audience.discard(following)
            if not audience:
                del self._following[state.id]
                self._served.rest(state.id)

        audience = self._following.setdefault(state.id, set())
        audience.add(following := _Following(tell))
        self._point(following, self._directory(state))
        return leave

    async def answer(self, live: Live, query: f.FileQuery) -> Frozen:
        if mirror := self._mirror(live):
            return await self._from_copy(live, mirror, query)
        if (path := self._directory(live.state)) is None:
            return answers.without_files(query)
        return await self._from_directory(live, path, query)

    async def find_in_folder(self, query: FindInFolder) -> f.FoundFiles:
        path = Path(query.workspace)
        if not (path.is_absolute() and await asyncio.to_thread(os.path.isdir, path)):
            raise UsageError(f"The workspace {path} is not a directory on the host.")
        wanted = f.FindFiles(conversation=ConversationId(""), text=query.text, limit=query.limit)
        with self._indexes.using(await asyncio.to_thread(path.resolve)) as index:
            await index.freshen()
            return await asyncio.to_thread(listings.found, Scope(index, [], [], None), wanted)

    async def _from_copy(self, live: Live, mirror: Mirror, query: f.FileQuery) -> Frozen:
        if isinstance(query, f.PlanRestore):
            raise ConflictError(SERVED)
        if live.id not in self._following:
            if not getattr(query, "start", 0) and not getattr(query, "offset", 0):
                await wait_for(mirror.update(live, at_once=True), FETCH_SECONDS)
        elif mirror.age > RESTING_SECONDS:  # A follower is told when it is done.
            mirror.update(live)
        if isinstance(query, f.ReadBytes) and mirror.copy.is_masked(paths.parsed(query.path)):
            raise ConflictError(f"{query.path} holds a secret, so agcon keeps no exact copy.")
        try:
            reply = await self._from_directory(live, mirror.copy.root, query)
        except NotFoundError as error:
            raise NotFoundError(" ".join(filter(None, [str(error), mirror.problem]))) from None
        if isinstance(reply, f.ChangedFiles):
            files = tuple(one.model_copy(update={"restorable": False}) for one in reply.files)
            reply = reply.model_copy(update={"files": files})
        if mirror.problem and "problem" in type(reply).model_fields:
            return reply.model_copy(update={"problem": mirror.problem})
        return reply

    async def _from_directory(self, live: Live, path: Path, query: f.FileQuery) -> Frozen:
        if isinstance(query, f.Reading):
            return await asyncio.to_thread(answers.read, self._indexes.root(path), query)
        with self._indexes.using(path) as index:
            if isinstance(query, f.PlanRestore):
                await index.scan().wait()
            elif not (isinstance(query, f.Paged) and query.offset and index.is_recorded):
                await index.freshen()
            source = self._outlines if isinstance(query, _NEEDING_NO_AUTHORS) else self._activities
            scope = await self._scope(live, index, getattr(query, "turn", None), source)
            return await asyncio.to_thread(answers.report, scope, self._patches, query)

    async def restore(self, live: Live, command: f.RestoreFile) -> None:
        """The caller holds the household's lock."""
        if self._mirror(live):
            raise ConflictError(SERVED)
        if (path := self._directory(live.state)) is None:
            raise NotFoundError(answers.ELSEWHERE)
        if any(member.phase == "running" for member in live.household.members.values()):
            raise ConflictError(f"Conversation {live.id} is running. Stop it, or wait for a pause.")
        with self._indexes.using(path) as index:
            index.keep_present()
            await index.scan().wait()
            scope = await self._scope(live, index, command.turn, self._activities)
            plan = await asyncio.to_thread(restoring.plan, scope, command.path)
            name = paths.shown(plan.step.path)
            if plan.action == "nothing":
                raise ConflictError(f"{name} is already as it was before {scope.name}.")
            if command.version not in (None, plan.version):
                raise ConflictError(f"{name} has changed since it was shown. Look at it again.")
            if plan.conflict and not command.force:
                raise ConflictError(f"{plan.conflict} Add --force to restore it all the same.")
            index.recorder.restoring[plan.step.path] = plan.step.after.digest
            try:
                await asyncio.to_thread(restoring.carry_out, index.root, plan)
                done = "Deleted" if plan.action == "delete" else "Restored"
                forced = ", over an outside change" if plan.conflict else ""
                live.commit(ev.Noted(text=f"{done} {name}, as it was before {scope.name}{forced}."))
                await index.scan(list(paths.folders_above(plan.step.path))).wait()
            finally:
                index.recorder.restoring.pop(plan.step.path, None)

    async def changed_since(self, state: Conversation, moment: float) -> list[str]:
        """The files that were written or deleted. One that was only written again counts too."""
        if (path := self._directory(state)) is None:
            return []

        def look(index: Index) -> list[str]:
            since = moment - TICK_SECONDS
            found = set(index.tree.written_since(since))
            with contextlib.suppress(StoreError):
                found.update(index.changes([(since, float("inf"))]))
            return [paths.shown(name) for name in sorted(found)]

        with self._indexes.using(path) as index:
            await index.freshen()
            return await asyncio.to_thread(look, index)

    async def close(self) -> None:
        await self._served.close()
        await self._indexes.close()

    def _mirror(self, live: Live) -> Mirror | None:
        """It also turns the followers to the present files, which a handoff may have changed."""
        mirror = self._served.of(live)
        for following in self._following.get(live.id, ()):
            path = mirror.copy.root if mirror else self._directory(live.state)
            if path != following.path:
                self._point(following, path, watched=mirror is None)
                following.tell(None)
            if mirror:
                self._served.poll(live)
        return mirror

    def _point(self, following: _Following, path: Path | None, *, watched: bool = True) -> None:
        following.leave()
        following.path, following.leave = path, lambda: None
        if path and watched:
            following.leave = self._indexes.follow(path, following.tell)

    def _tell(self, conversation: ConversationId) -> None:
        for following in self._following.get(conversation, ()):
            following.tell(None)

    def _directory(self, state: Conversation) -> Path | None:
        if state.workspace.path:
            return Path(state.workspace.path)
        private = self._home.private_workspace(state.id)
        return private.resolve() if private.is_dir() else None

    async def _scope(self, live: Live, index: Index, turn: int | None, source: Activities) -> Scope:
        calls = await source.calls(live.journal, live.id)
        activity = await source.of(live.journal, live.id)
        await self._indexes.noted()
        return Scope(index, list(activity.turns), calls, turn)
