"""Settling the calls of one reply, each on its own.

They run in the order given, and neighbouring commands run at once. The first call that has to
wait for the operator holds back those after it, which may depend on it.
"""

import asyncio
import itertools
from collections.abc import Collection, Sequence
from pathlib import Path

from agcon.model import events as ev
from agcon.model.base import EntryId
from agcon.model.errors import suggest
from agcon.model.execution import OpenCall
from agcon.model.values import ToolResult
from agcon.model.world import World
from agcon.runtimes.builtin.settings import WORKSPACE
from agcon.runtimes.builtin.tools import catalog as tools
from agcon.runtimes.builtin.tools.files import Files
from agcon.runtimes.builtin.tools.shell import run_shell
from agcon.runtimes.interface import Approval, HandOff, Paused, Question, Turn

Step = tuple[EntryId, tools.Tool]


class Batch:
    def __init__(self, turn: Turn, world: World, withheld: Collection[str]) -> None:
        self.results: dict[EntryId, ToolResult] = {}
        self._turn, self._places = turn, world.environments
        self._root = Path(self._places[WORKSPACE].directory)
        self._files = Files(self._root)
        environment = turn.assignment.environment
        self._environment = {k: v for k, v in environment.items() if k not in withheld}

    async def run(self, calls: Sequence[OpenCall]) -> Paused | HandOff | None:
        """None when every call has its result."""
        ready: list[Step] = []
        wishes: list[HandOff] = []
        held_back = False
        for call in calls:
            try:
                tool = self._parse(call, wishes)
                if isinstance(tool, tools.Handoff):
                    wishes.append(HandOff(target=tool.target, note=tool.note, call=call.id))
                elif not await self._may_run(call, tool, first=not (ready or held_back)):
                    held_back = True
                elif not held_back:
                    ready.append((call.id, tool))
            except (tools.ToolError, OSError) as error:
                await self._end(call.id, _failure(error))
        for concurrent, steps in itertools.groupby(ready, lambda s: isinstance(s[1], tools.Shell)):
            if concurrent:
                await asyncio.gather(*(self._perform(*step) for step in steps))
            else:
                for step in steps:
                    await self._perform(*step)
        if len(self.results) + len(wishes) < len(calls):
            return Paused()
        return wishes[0] if wishes else None

    def _parse(self, call: OpenCall, wishes: Sequence[HandOff]) -> tools.Tool:
        targets = [target.id for target in self._turn.assignment.targets]
        match tool := tools.parse(call.call):
            case tools.Handoff(target=name) | tools.Delegate(target=name) if name not in targets:
                raise tools.ToolError(
                    f"'{name}' is not one of your targets. {suggest(name, targets)}"
                )
            case tools.Handoff() if wishes:
                raise tools.ToolError(f"Not done: you already hand off to {wishes[0].target}.")
            case tools.Shell(environment=name) if name not in self._places:
                raise tools.ToolError(
                    f"There is no environment '{name}'. {suggest(name, self._places)}"
                )
            case tools.Shell(environment=name) if self._places[name].status != "ready":
                raise tools.ToolError(f"Environment {name} is not ready: its directory is missing.")
        return tool

    async def _may_run(self, call: OpenCall, tool: tools.Tool, *, first: bool) -> bool:
        """Ask if need be. `first` says that no earlier call could still change its files."""
        if call.cleared:
            return True
        diff = None
        match tool:
            case tools.AskOperator():
                await self._turn.post(Question(text=tool.question, call=call.id))
                return False
            case tools.Delegate():  # What the child does needs approvals of its own.
                return True
            case tools.ReadFile() | tools.Search() if call.started_at or self._is_ours(tool.path):
                return True
            case tools.WriteFile() | tools.EditFile():
                try:
                    diff = (await asyncio.to_thread(self._files.preview, tool)).patch
                except tools.ToolError:
                    if first:
                        raise
        return await self._turn.post(Approval(call=call.id, diff=diff)) is not None

    def _is_ours(self, path: str) -> bool:
        folders = (self._root, Path(self._turn.assignment.output_dir).resolve())
        return any(self._files.resolve(path).is_relative_to(folder) for folder in folders)

    async def _perform(self, call: EntryId, tool: tools.Tool) -> None:
        if isinstance(tool, tools.Delegate):
            await self._turn.delegate(call, tool.target, tool.task)
            return
        try:
            result = await self._carry_out(call, tool)
        except (tools.ToolError, OSError, ValueError) as error:
            result = _failure(error)
        await self._end(call, result)

    async def _carry_out(self, call: EntryId, tool: tools.Tool) -> ToolResult:
        if isinstance(tool, tools.Shell):
            place = self._places[tool.environment]
            return await run_shell(self._turn, call, tool, place, self._environment)
        await self._turn.record(ev.ToolStarted(id=call))
        if isinstance(tool, tools.ReadFile):
            return await asyncio.to_thread(self._files.read, tool)
        if isinstance(tool, tools.Search):
            return await asyncio.to_thread(self._files.search, tool)
        assert isinstance(tool, tools.WriteFile | tools.EditFile)
        return await asyncio.to_thread(self._files.write, tool)

    async def _end(self, call: EntryId, result: ToolResult) -> None:
        await self._turn.record(ev.ToolEnded(id=call, result=result))
        self.results[call] = result


def _failure(error: Exception) -> ToolResult:
    return ToolResult(outcome="error", output=str(error))
