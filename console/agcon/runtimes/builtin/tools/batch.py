"""Settling the calls of one reply, each on its own.

They run in the order given. Neighbouring commands run at once, and so do neighbouring delegations.
The first call that has to wait holds back those after it, which may depend on it.
"""

import asyncio
import itertools
import threading
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

from agcon.model import events as ev
from agcon.model.base import EntryId
from agcon.model.errors import suggest
from agcon.model.execution import OpenCall
from agcon.model.secrets import HOLDS_SECRET, holds_secret
from agcon.model.text import well_formed
from agcon.model.values import ToolCall, ToolResult
from agcon.model.world import World
from agcon.runtimes.builtin.confinement import sandbox_of, shell_secrets
from agcon.runtimes.builtin.settings import WORKSPACE
from agcon.runtimes.builtin.tools import catalog as tools
from agcon.runtimes.builtin.tools import reading, writing
from agcon.runtimes.builtin.tools.paths import Paths
from agcon.runtimes.builtin.tools.shell import run_shell
from agcon.runtimes.interface import Approval, HandOff, Paused, Question, Turn
from agcon.runtimes.ruling import Ruling
from agcon.runtimes.secrets import known
from agcon.runtimes.tools import lending

Step = tuple[OpenCall, tools.Tool]
_ON_FILES = (tools.ReadFile, tools.Search, tools.WriteFile, tools.EditFile)
_FAULTS = (tools.ToolError, OSError, ValueError)


def _manner(step: Step) -> tuple[type[tools.Tool], bool]:
    """Its kind, and whether it runs at once with neighbours of that kind."""
    tool = step[1]
    reads = isinstance(tool, tools.Resolved) and tool.spec.read_only
    return type(tool), reads or isinstance(tool, tools.Shell)


class Batch:
    def __init__(self, turn: Turn, world: World, withheld: Collection[str]) -> None:
        self.results: dict[EntryId, ToolResult] = {}
        self._turn, self._places = turn, world.environments
        environment = turn.assignment.environment
        self._sandbox = sandbox = sandbox_of(turn.assignment, world)
        self._paths = Paths(
            Path(self._places[WORKSPACE].directory),
            environment,
            sandbox.layout if sandbox else None,
        )
        self._ruling = Ruling.within(turn.assignment)
        environment = sandbox.inherited(environment) if sandbox else environment
        withheld = turn.assignment.key_variables.union(withheld)
        self._environment = {k: v for k, v in environment.items() if k not in withheld}
        self._environment |= shell_secrets(turn.assignment)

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
                    ready.append((call, tool))
            except _FAULTS as error:
                await self._fail(call.id, error)
        await self._run_in_order(ready)
        if len(self.results) + len(wishes) < len(calls):
            return Paused()
        return wishes[0] if wishes else None

    async def _run_in_order(self, ready: Sequence[Step]) -> None:
        for (kind, at_once), steps in itertools.groupby(ready, _manner):
            if at_once:
                await asyncio.gather(*(self._perform(*step) for step in steps))
                continue
            for call, tool in steps:
                # An earlier call may have put a link on its path.
                if kind in _ON_FILES and not await self._may_run(call, tool):
                    return
                await self._perform(call, tool)
            if kind is tools.Delegate:
                return

    def _parse(self, call: OpenCall, wishes: Sequence[HandOff]) -> tools.Tool:
        targets = [target.id for target in self._turn.assignment.targets]
        if holds_secret(call.call.arguments, known.mask()):
            raise tools.ToolError(HOLDS_SECRET)
        match tool := tools.parse(call.call, self._turn.assignment):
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
        return tool

    async def _may_run(self, call: OpenCall, tool: tools.Tool, *, first: bool = False) -> bool:
        """Ask if need be. `first` says that no earlier call could still change its files."""
        verdict = self._ruling.of(call.call)
        if verdict and verdict.effect == "deny":  # The host gives it its result.
            return await self._turn.post(Approval(call=call.id)) is not None
        if call.cleared:
            return True
        diff = None
        match tool:
            case tools.AskOperator():
                await self._turn.post(Question(text=tool.question, call=call.id))
                return False
            case tools.Delegate():  # What the child does needs approvals of its own.
                return True
            case tools.ReadFile() | tools.Search():
                outside = self._outside(tool.path)
                if not self._ruling.restrict(call.call) and (call.started_at or outside is None):
                    return True
                if outside and outside != tool.path:  # Ask about the file, not its alias.
                    revised = call.call.model_copy(update={"title": f"{tool.path} → {outside}"})
                    await self._turn.record(ev.ToolRevised(id=call.id, call=revised))
            case tools.Resolved(spec=spec):
                if words := await lending.objection(spec, call.call.arguments):
                    raise tools.ToolError(words)
                if not lending.needs_approval(self._turn.assignment, spec, call.call):
                    return True
            case tools.WriteFile() | tools.EditFile():
                try:
                    diff = (await asyncio.to_thread(writing.plan, tool, self._paths)).diff.patch
                except _FAULTS:
                    if first:
                        raise
        call.cleared = await self._turn.post(Approval(call=call.id, diff=diff)) is not None
        return call.cleared

    def _outside(self, name: str) -> str | None:
        """Where a path leads, if that is neither the workspace nor this conversation's output."""
        try:
            path = self._paths.resolve(name)
        except tools.ToolError:  # Running it reports that.
            return None
        ours = (self._paths.root, Path(self._turn.assignment.output_dir).resolve())
        return None if any(map(path.is_relative_to, ours)) else self._paths.shown(path)

    async def _perform(self, call: OpenCall, tool: tools.Tool) -> None:
        if isinstance(tool, tools.Delegate):
            if not call.child:
                await self._turn.delegate(call.id, tool.target, tool.task)
            return
        if isinstance(tool, tools.Resolved):
            self.results[call.id] = await self._turn.run_tool(call.id)
            return
        try:
            if isinstance(tool, tools.Shell):
                self.results[call.id] = await self._command(call.id, tool)
            else:
                await self._turn.record(ev.ToolStarted(id=call.id))
                await self._end(call.id, await self._on_files(tool))
        except _FAULTS as error:
            await self._fail(call.id, error)

    async def _command(self, call: EntryId, tool: tools.Shell) -> ToolResult:
        place = self._places[tool.environment]
        if not Path(place.directory).is_dir():
            raise tools.ToolError(
                f"Environment {tool.environment} is not ready: {place.directory} is missing."
            )
        return await run_shell(self._turn, call, tool, place, self._environment, self._sandbox)

    async def _on_files(self, tool: tools.Tool) -> ToolResult:
        if isinstance(tool, tools.WriteFile | tools.EditFile):
            return await asyncio.to_thread(writing.write, tool, self._paths)
        stopped = threading.Event()  # A thread cannot be cancelled.
        try:
            if isinstance(tool, tools.ReadFile):
                text = await asyncio.to_thread(reading.read, tool, self._paths, stopped)
            else:
                assert isinstance(tool, tools.Search)
                text = await asyncio.to_thread(
                    reading.search, tool, self._paths, stopped, self._barred_to(tool)
                )
        finally:
            stopped.set()
        return ToolResult(outcome="ok", output=text)

    def _barred_to(self, search: tools.Search) -> Callable[[Path], bool]:
        """A search shows what a read would, so it leaves out what rules keep from either."""

        def effect(tool: str, path: str) -> str | None:
            verdict = self._ruling.of(ToolCall(name=tool, arguments={"path": path}, owned=True))
            return verdict.effect if verdict else None

        if not self._turn.assignment.agent.rules.restricting:
            return lambda _: False
        approved = effect("search", search.path) == "ask"
        barring = ("deny",) if approved else ("deny", "ask")
        return lambda path: any(effect(t, str(path)) in barring for t in ("read_file", "search"))

    async def _fail(self, call: EntryId, error: Exception) -> None:
        await self._end(call, ToolResult(outcome="error", output=well_formed(str(error))))

    async def _end(self, call: EntryId, result: ToolResult) -> None:
        await self._turn.record(ev.ToolEnded(id=call, result=result))
        self.results[call] = result
