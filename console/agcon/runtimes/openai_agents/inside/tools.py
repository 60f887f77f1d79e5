"""Around every tool call: a known result is played back, and a start is on disk before it runs."""

import contextlib
from collections.abc import Awaitable, Callable, Iterator
from typing import Any

from agents import ToolCallOutputItem, get_current_span

from agcon.runtimes.guest.inside.turn import PAUSED, Json, Turn
from agcon.runtimes.openai_agents.inside import flow as running
from agcon.runtimes.openai_agents.inside import items
from agcon.runtimes.openai_agents.inside.flow import Flow
from agcon.runtimes.openai_agents.inside.journal import Journal
from agcon.runtimes.openai_agents.inside.loading import described
from agcon.runtimes.openai_agents.inside.metering import as_json
from agcon.runtimes.openai_agents.inside.snapshot import OWN, Call, key_of
from agcon.runtimes.openai_agents.inside.targets import Targets

Original = Callable[..., Awaitable[Any]]


class Tools:
    def __init__(self, turn: Turn, journal: Journal, flow: Flow, targets: Targets) -> None:
        self._turn, self._journal, self._flow, self._targets = turn, journal, flow, targets
        self.started: set[str] = set()
        self._allowed: set[str] = set()
        self._errors: dict[str | None, str] = {}

    def note_error(self, failure: Any) -> None:
        """The SDK's `tool_error_formatter`. The model is told less, as the SDK would have it."""
        if failure.kind == "tool_exception":
            self._errors[running.entry.get()] = described(failure.error)

    async def function(self, original: Original, batch: Any, **named: Any) -> Any:
        scope = self._flow.scope_of(batch.config)
        call = None if scope is None else self._journal.call(scope, named["tool_call"].call_id)
        if scope is None or call is None:
            return await original(batch, **named)
        run, tool = id(named["task_state"].tool_run), named["func_tool"]
        if known := self._journal.output(call):
            made = batch.output_items_by_tool_run[run] = _played_back(batch.public_agent, known)
            return made.output
        if scope == OWN and self._targets.owns(tool):
            return await self._targets.carry_out(call)
        inner = key_of(scope, items.call_id(call.raw)) if tool._is_agent_tool else None
        await self._require_leave(call)
        with self._within(call, inner):
            await self._start(call)
            result = await self._unless_it_raises(call, original(batch, **named))
            if made := batch.output_items_by_tool_run.get(run):
                faulted = run in batch.schema_bypassed_tool_runs or _span_has_error()
                await self._end(call, as_json(made.raw_item), faulted=faulted)
            elif run in batch.schema_bypassed_tool_runs:  # A guardrail has turned it down.
                await self._end(call, items.output_for(call.raw, result, ok=False), faulted=True)
            return result

    async def native(self, original: Original, **named: Any) -> Any:
        """Shell, patch, computer and custom tools. These ask for approval on the inside."""
        scope = self._flow.scope_of(named["config"])
        raw = as_json((named.get("call") or named["action"]).tool_call)
        call = None if scope is None else self._journal.call(scope, items.call_id(raw))
        if call is None:
            return await original(**named)
        if known := self._journal.output(call):
            return _played_back(named["agent"], known)
        await self._require_leave(call)
        with self._within(call, None):
            hooks = _Hooks(named["hooks"], lambda: self._start(call))
            made = await self._unless_it_raises(call, original(**named | {"hooks": hooks}))
            if isinstance(made, ToolCallOutputItem):
                faulted = as_json(made.raw_item).get("status") == "failed"
                await self._end(call, as_json(made.to_input_item()), faulted=faulted)
            return made

    async def settle(self, state: Any, interruptions: list[Any]) -> bool:
        """Decide what the log or the policy can. False if the operator has been asked."""
        decided = True
        for asked in interruptions:
            raw = as_json(asked.raw_item)
            call = self._call_of(raw)
            if call.output is None and (result := self._journal.result(call)):
                state.reject(asked, rejection_message=result["output"])
            elif call.output or self._journal.is_cleared(call) or await self._ask(call):
                state.approve(asked)
            else:
                decided = False
        return decided

    def _call_of(self, raw: Json) -> Call:
        """Two agents that run as tools may be given the same call id, so the open one counts."""
        same = [
            call
            for call in self._journal.snapshot.calls.values()
            if items.call_id(call.raw) == items.call_id(raw)
            and items.arguments_of(call.raw) == items.arguments_of(raw)
        ]
        return min(same, key=lambda call: (call.output is not None, self._journal.is_cleared(call)))

    async def _ask(self, call: Call) -> bool:
        diff = call.raw["operation"].get("diff") if call.raw["type"] == "apply_patch_call" else None
        question = {"kind": "approval", "call": call.entry, "diff": diff}
        if await self._turn.consult(question, hold=False):
            self._allowed.add(call.entry)
        return call.entry in self._allowed

    async def _require_leave(self, call: Call) -> None:
        """The operator's rules also hold for a tool that the code would run unasked."""
        await self._flow.unless_halted()
        if call.entry in self._allowed or self._journal.is_cleared(call):
            return
        with self._flow.busy(call.entry):
            restricted = await self._turn.restricts(items.tool_call(call.raw) | {"owned": True})
            held_back = restricted and not await self._ask(call)
        if held_back:
            await self._flow.halt(PAUSED)

    @contextlib.contextmanager
    def _within(self, call: Call, scope: str | None) -> Iterator[None]:
        tokens = running.scope.set(scope), running.entry.set(call.entry)
        try:
            with contextlib.nullcontext() if scope else self._flow.busy(call.entry):
                yield
        finally:
            running.scope.reset(tokens[0])
            running.entry.reset(tokens[1])

    async def _start(self, call: Call) -> None:
        if call.entry not in self.started:
            self.started.add(call.entry)
            process = None if running.scope.get() else self._turn.process
            await self._journal.commit(
                {"type": "tool_started", "id": call.entry, "process": process}
            )

    async def _unless_it_raises(self, call: Call, work: Awaitable[Any]) -> Any:
        try:
            return await work
        except Exception as error:
            await self._journal.commit(self._journal.end(call, "error", described(error)))
            raise

    async def _end(self, call: Call, output: Json, *, faulted: bool) -> None:
        error = self._errors.pop(call.entry, None)
        outcome, text = "error" if faulted or error else "ok", error or items.text_of(output)
        await self._journal.commit(self._journal.end(call, outcome, text, output))


class _Hooks:
    def __init__(self, hooks: Any, on_start: Callable[[], Awaitable[None]]) -> None:
        self._hooks, self._on_start = hooks, on_start

    def __getattr__(self, name: str) -> Any:
        return getattr(self._hooks, name)

    async def on_tool_start(self, *arguments: Any) -> None:
        await self._on_start()
        await self._hooks.on_tool_start(*arguments)


def _played_back(agent: Any, output: Json) -> Any:
    return ToolCallOutputItem(agent=agent, raw_item=output, output=items.text_of(output))


def _span_has_error() -> bool:
    return bool(getattr(get_current_span(), "error", None))
