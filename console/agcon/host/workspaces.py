"""A conversation's directory: assigning it, and telling what has changed in it."""

import asyncio
import itertools
import json
from pathlib import Path

from agcon.home import Home
from agcon.host.windows import read_window
from agcon.model.agents import Capabilities
from agcon.model.base import ConversationId
from agcon.model.conversation import Conversation
from agcon.model.errors import NotFoundError, UsageError
from agcon.model.text import well_formed
from agcon.model.values import Workspace
from agcon.protocol.results import FileInfo, Files, Window
from agcon.runtimes.scanning import walk

MOST_FILES = 20_000

Index = dict[str, list[int]]
"""Size and modification time in nanoseconds, by path."""


class Workspaces:
    def __init__(self, home: Home) -> None:
        self._home = home

    def assign(
        self, conversation: ConversationId, path: str | None, can: Capabilities
    ) -> Workspace:
        if can.workspace != "directory":
            return Workspace(kind=can.workspace)
        if path is None or can.private_workspace:
            private = self._home.private_workspace(conversation)
            private.mkdir(mode=0o700, parents=True, exist_ok=True)
            return Workspace(kind="private", path=str(private))
        if not Path(path).is_absolute() or not Path(path).is_dir():
            raise UsageError(f"The workspace {path} is not a directory on the host.")
        return Workspace(kind="directory", path=str(Path(path).resolve()))

    def within_reach(self, state: Conversation, can: Capabilities) -> Workspace:
        """An agent that needs a directory gets a private one, if the files are not on this host."""
        if state.workspace.path is None and can.workspace == "directory":
            return self.assign(state.id, None, can)
        return state.workspace

    async def remember_start(self, state: Conversation) -> None:
        """Note how the files stand before the conversation's first run."""
        baseline = self._baseline(state)
        if state.workspace.path and not baseline.exists():
            await asyncio.to_thread(_save, Path(state.workspace.path), baseline)

    async def files(self, state: Conversation) -> Files:
        if state.workspace.path is None:
            return Files(problem="This agent's files are not on this host.")
        root = Path(state.workspace.path)
        if not root.is_dir():
            return Files(problem=f"{root} is gone.")
        return await asyncio.to_thread(_compare, root, self._baseline(state), dict(state.edits))

    async def changed_since(self, state: Conversation, moment: float) -> list[str]:
        if state.workspace.path is None:
            return []
        index = await asyncio.to_thread(_index, Path(state.workspace.path))
        # A file's clock ticks more coarsely than ours.
        return sorted(path for path, (_, at) in index.items() if at / 1e9 >= moment - 0.01)

    async def read(self, state: Conversation, path: str, start: int) -> Window:
        if state.workspace.path is None:
            raise NotFoundError("This agent's files are not on this host.")
        root = Path(state.workspace.path)
        if "\0" in path or not (target := (root / path).resolve()).is_relative_to(root):
            raise UsageError(f"{path} lies outside the workspace.")
        return await asyncio.to_thread(read_window, target, start)

    def _baseline(self, state: Conversation) -> Path:
        return self._home.conversation_dir(state.id) / "baseline.json"


def _index(root: Path) -> Index:
    found = itertools.islice(walk(root), MOST_FILES)
    return {well_formed(path): [status.st_size, status.st_mtime_ns] for path, status in found}


def _save(root: Path, baseline: Path) -> None:
    baseline.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    draft = baseline.with_suffix(".tmp")
    draft.write_text(json.dumps(_index(root)))
    draft.replace(baseline)


def _compare(root: Path, baseline: Path, edits: dict[str, tuple[int, int]]) -> Files:
    now = _index(root)
    try:
        before: Index = json.loads(baseline.read_text())
    except (OSError, ValueError):
        before = now
    cut = max(len(now), len(before)) >= MOST_FILES
    files = []
    for path in sorted(now.keys() | before.keys()):
        info = FileInfo(path=path, size=now.get(path, [0])[0])
        if path not in now and (root / path).exists():  # Ignored since, or past the cut.
            continue
        if now.get(path) != before.get(path):
            change = "deleted" if path not in now else "modified" if path in before else "added"
            added, removed = edits.get(path, (None, None))
            counts = {"change": change, "added_lines": added, "removed_lines": removed}
            info = info.model_copy(update=counts)
        files.append(info)
    problem = f"Only the {MOST_FILES:,} files nearest the top are tracked." if cut else None
    return Files(files=tuple(files), problem=problem)
