"""The host's workspace parts on a real log, with the test in the agent's place."""

import contextlib
import time

from agcon.host.recording.journal import Household, Live
from agcon.host.workspace.recorder import TICK_SECONDS
from agcon.model import events as ev
from agcon.model.base import new_conversation_id
from agcon.model.values import Message, Parent, ToolCall, ToolResult, Workspace
from agcon.protocol import files as f
from tests.support.waiting import eventually


class Bench:
    """One conversation."""

    def __init__(self, journal, workspaces, root, parent=None, call=None):
        self.workspaces, self.root = workspaces, root
        household = parent.live.household if parent else Household()
        self.live = Live(journal, household, new_conversation_id())
        workspace = Workspace(kind="directory", path=str(root))
        created = ev.ConversationCreated(
            agent="a",
            title="test",
            workspace=workspace if root else Workspace(kind="served"),
            parent=Parent(conversation=parent.live.id, call=call) if parent else None,
        )
        journal.create(self.live, created)

    def another(self, root, **family):
        return Bench(self.live.journal, self.workspaces, root, **family)

    def write(self, path, content="x\n"):
        target = self.root / path
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(content if isinstance(content, bytes) else content.encode())
        return target

    def read(self, path):
        return (self.root / path).read_text()

    def begin(self, prompt="go"):
        self.live.commit(ev.MessageQueued(message=Message(text=prompt)), ev.ExecutionStarted())

    def end(self):
        self.live.commit(ev.ExecutionEnded(id=self.live.state.turn.id, state="completed"))

    @contextlib.asynccontextmanager
    async def run(self):
        async with self.workspaces.tracking(self.live, self.live.state.workspace) as self.tracker:
            yield

    @contextlib.asynccontextmanager
    async def call(self, name="shell", diffs=(), **arguments):
        """The body is what the tool does."""
        proposed = ev.ToolProposed(call=ToolCall(name=name, arguments=arguments, owned=True))
        self.live.commit(proposed)
        await tick()
        await self.tracker.before_recording([started := ev.ToolStarted(id=proposed.id)])
        self.live.commit(started)
        yield proposed.id
        ended = ev.ToolEnded(id=proposed.id, result=ToolResult(outcome="ok", diffs=diffs))
        self.tracker.saw(ended)
        self.live.commit(ended)

    @contextlib.asynccontextmanager
    async def turn(self, prompt="go"):
        """A whole turn of one command."""
        self.begin(prompt)
        async with self.run(), self.call() as call:
            yield call
        self.end()

    async def ask(self, kind, **fields):
        result = await self.workspaces.answer(self.live, kind(conversation=self.live.id, **fields))
        return kind.result_type().model_validate_json(result.model_dump_json())

    async def names(self, path="", **fields):
        return [one.name for one in (await self.ask(f.ListDirectory, path=path, **fields)).entries]

    async def changes(self, turn=None):
        return {one.path: one for one in (await self.ask(f.ListChanges, turn=turn)).files}

    async def marks(self, turn=None):
        return {path: one.change for path, one in (await self.changes(turn)).items()}

    async def patch(self, path, turn=None):
        (patch,) = (await self.ask(f.ShowDiff, path=path, turn=turn)).patches
        return patch

    async def restore(self, path, **fields):
        command = f.RestoreFile(conversation=self.live.id, path=path, **fields)
        await self.workspaces.restore(self.live, command)


async def tick():
    """Wait until the clock that dates files has passed the present."""
    later = time.time() + TICK_SECONDS
    await eventually(lambda: time.time() > later)
