"""The host's way to a conversation's directory."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable, Sequence
from pathlib import Path

from agcon.home import Home
from agcon.host.journal import Live
from agcon.host.workspace import answers, paths, restoring
from agcon.host.workspace.activity import Activities
from agcon.host.workspace.index import Index
from agcon.host.workspace.indexes import Indexes
from agcon.host.workspace.patches import Patches
from agcon.host.workspace.recorder import TICK_SECONDS
from agcon.host.workspace.scope import Scope
from agcon.host.workspace.tracking import Tracker
from agcon.model import events as ev
from agcon.model.agents import Capabilities
from agcon.model.base import ConversationId, Frozen
from agcon.model.conversation import Conversation
from agcon.model.errors import ConflictError, NotFoundError, StoreError, UsageError
from agcon.model.values import Workspace
from agcon.protocol import files as f
from agcon.protocol.frames import FilesChanged

PUSHED_PATHS = 200


class Workspaces:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._indexes, self._activities, self._patches = Indexes(home), Activities(), Patches()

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
        if state.workspace.path is None and can.workspace == "directory":
            return self.assign(state.id, None, can)
        return state.workspace

    @contextlib.asynccontextmanager
    async def tracking(self, live: Live, workspace: Workspace) -> AsyncIterator[Tracker]:
        """Around one run. What a child does belongs to its parents' turns as well."""
        if workspace.path is None:
            yield Tracker(live, None)
            return
        path, executions = Path(workspace.path), [one.state.turn.id for one in live.lineage()]
        with self._indexes.using(path) as index:
            tracker, began = Tracker(live, index), index.keep_present()
            self._indexes.note_run(path, executions, began, None)
            try:
                await tracker.open(began)
                yield tracker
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

        path = self._directory(state)
        return self._indexes.follow(path, tell) if path else lambda: None

    async def answer(self, live: Live, query: f.FileQuery) -> Frozen:
        if (path := self._directory(live.state)) is None:
            return answers.without_files(query)
        if isinstance(query, f.Reading):
            return await asyncio.to_thread(answers.read, self._indexes.root(path), query)
        with self._indexes.using(path) as index:
            if isinstance(query, f.PlanRestore):
                await index.scan().wait()
            elif not (isinstance(query, f.Paged) and query.offset and index.is_recorded):
                await index.freshen()
            scope = await self._scope(live, index, getattr(query, "turn", None))
            return await asyncio.to_thread(answers.report, scope, self._patches, query)

    async def restore(self, live: Live, command: f.RestoreFile) -> None:
        """The caller holds the household's lock."""
        if (path := self._directory(live.state)) is None:
            raise NotFoundError(answers.ELSEWHERE)
        if any(member.phase == "running" for member in live.household.members.values()):
            raise ConflictError(f"Conversation {live.id} is running. Stop it, or wait for a pause.")
        with self._indexes.using(path) as index:
            index.keep_present()
            await index.scan().wait()
            scope = await self._scope(live, index, command.turn)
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
        await self._indexes.close()

    def _directory(self, state: Conversation) -> Path | None:
        if state.workspace.path:
            return Path(state.workspace.path)
        private = self._home.private_workspace(state.id)
        return private.resolve() if private.is_dir() else None

    async def _scope(self, live: Live, index: Index, turn: int | None) -> Scope:
        calls = await self._activities.calls(live.journal, live.id)
        activity = await self._activities.of(live.journal, live.id)
        await self._indexes.noted()
        return Scope(index, list(activity.turns), calls, turn)
