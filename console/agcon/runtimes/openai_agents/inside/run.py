"""One run: find where the conversation stands, and drive the SDK on from there."""

import asyncio
import contextlib
import copy
import dataclasses
import json
from collections.abc import Callable
from typing import Any

from agents import InputGuardrailTripwireTriggered, RunConfig, Runner
from pydantic_core import to_jsonable_python

from agcon.runtimes.guest.inside.turn import PAUSED, Json, Turn, failed, noted
from agcon.runtimes.openai_agents.inside import items, seams
from agcon.runtimes.openai_agents.inside.context import Context
from agcon.runtimes.openai_agents.inside.flow import AGAIN, Flow
from agcon.runtimes.openai_agents.inside.graph import Graph, Member
from agcon.runtimes.openai_agents.inside.handoffs import Handoffs, force, hand_off, is_granted
from agcon.runtimes.openai_agents.inside.journal import Journal
from agcon.runtimes.openai_agents.inside.models import Models
from agcon.runtimes.openai_agents.inside.naming import diagnose
from agcon.runtimes.openai_agents.inside.servers import connected
from agcon.runtimes.openai_agents.inside.steps import Steps
from agcon.runtimes.openai_agents.inside.targets import Targets
from agcon.runtimes.openai_agents.inside.tools import Tools


class Run:
    def __init__(
        self, turn: Turn, params: Json, graph: Graph, context: Context, warned: set[str]
    ) -> None:
        self._turn, self._graph, self._context, self._warned = turn, graph, context, warned
        self._journal = Journal(turn, params, context)
        self._snapshot = self._journal.snapshot
        self._unheard: list[Json] = params["unheard"]
        self._model: str | None = params["model"]
        self._settings: Json = turn.assignment["agent"]["settings"]
        self._holder_id: str = turn.assignment["agent"]["id"]
        self._tools: Tools
        self._steps: Steps

    async def to_its_end(self) -> Json:
        self._context.restore(self._snapshot.context)
        if doubt := await self._doubt_about_holder():
            return hand_off(self._holder_id, doubt=doubt)
        holder = self._graph.members[self._holder_id]
        self._warn_of_strangers()
        await self._take_up(holder)
        agents = [self._graph.members[self._snapshot.agent].agent, holder.agent]
        with seams.changed(holder.agent, "model", _renamed(holder.agent.model, self._model)):
            async with connected(agents):
                while (outcome := await self._attempt()) is AGAIN:
                    pass
        return outcome

    def _warn_of_strangers(self) -> None:
        for name in self._graph.lacks(self._settings.get("read_only", ())):
            words = f"read_only names '{name}', which is no tool of these agents. It has no effect."
            self._turn.report(noted(words, "warning") | {"once": True})

    async def _doubt_about_holder(self) -> str | None:
        snapshot, now = self._snapshot, self._graph.members.get(self._holder_id)
        call = next((c for c in snapshot.calls.values() if c.target == self._holder_id), None)
        bound = snapshot if snapshot.agent == self._holder_id else call
        if now is None:
            return self._graph.gone(self._holder_id, bound.fingerprint if bound else None)
        # Between turns an edit is simply the next version, and the entry point has no rival.
        paused = snapshot.execution == self._turn.assignment["execution"]
        if not (paused and bound and now.id != self._graph.root):
            return None
        if bound.fingerprint in (None, now.fingerprint):
            return None
        bound.fingerprint = now.fingerprint
        await self._journal.commit()
        return f"The code of {now.id} has changed since this work paused"

    async def _take_up(self, holder: Member) -> None:
        journal, snapshot = self._journal, self._snapshot
        self._unheard += await self._turn.take_messages()
        source = self._graph.members.get(snapshot.agent)
        # An imported run does not know the id that it was given.
        same_turn = snapshot.execution in (self._turn.assignment["execution"], "")
        granted = any(is_granted(journal, call, holder.id) for call in snapshot.calls.values())
        events = []
        if same_turn and source and (source is holder or granted):
            events = journal.apply_edits()
        else:
            journal.close_step()
            snapshot.tool_choice_spent = False
            if source and source is not holder and snapshot.unchecked is None:
                force(journal, source, holder)
        snapshot.execution = self._turn.assignment["execution"]
        if self._unheard and snapshot.reply and not any(map(items.is_call, snapshot.reply)):
            journal.close_step()  # An answer, which the messages come after.
        if snapshot.reply is None:
            snapshot.agent, snapshot.fingerprint = holder.id, holder.fingerprint
            if self._unheard:
                journal.hear(self._unheard)
                self._unheard.clear()
        await journal.commit(*events)

    async def _attempt(self) -> Json:
        turn, journal, graph = self._turn, self._journal, self._graph
        config = RunConfig(
            workflow_name=graph.root,
            group_id=turn.assignment["conversation"],
            tool_not_found_behavior="return_error_to_model",
        )
        flow = Flow(config)
        targets = Targets(turn, journal, flow, graph)
        handoffs = Handoffs(turn, journal, flow, graph, self._warned)
        read_only = self._settings.get("read_only", ())
        self._tools = Tools(turn, journal, flow, targets)
        self._steps = Steps(turn, journal, flow, handoffs, read_only, self._unheard)
        config.tool_error_formatter = self._tools.note_error
        stand_ins: dict[str, Callable[..., Any]] = {
            "model": Models(turn, journal, flow, self._steps).stand_in,
            "tools": targets.stand_in,
            "handoffs": handoffs.stand_in,
            "function": self._tools.function,
            "native": self._tools.native,
        }
        agent = graph.members[self._snapshot.agent].agent
        # In parallel, a guardrail could still be at work when the run pauses, with tools run.
        guards = [dataclasses.replace(g, run_in_parallel=False) for g in agent.input_guardrails]
        guards *= self._snapshot.unchecked is not None
        with seams.held(stand_ins), seams.changed(agent, "input_guardrails", guards):
            try:
                return await self._drive(agent, flow)
            except Exception as error:
                return await self._fail(diagnose(error), error)

    async def _drive(self, agent: Any, flow: Flow) -> Json:
        given: Any = copy.deepcopy(self._snapshot.items)
        if len(given) == 1 and given[0] == items.user_message(text := items.text_of(given[0])):
            given = text  # As guardrails are most often given it.
        options = {"context": self._context.value}
        while True:
            result = Runner.run_streamed(
                agent, given, max_turns=None, run_config=flow.config, **options
            )
            await _until_halted(result, flow)
            if flow.cut:
                return {"kind": "lost", "reason": "A tool that calls a model itself was held back."}
            if flow.outcome:
                return flow.outcome
            if not result.interruptions:
                return flow.wish or await self._complete(result.final_output)
            given, options = result.to_state(), {}
            if not await self._tools.settle(given, result.interruptions):
                return PAUSED

    async def _complete(self, output: Any) -> Json:
        history = self._snapshot.items
        if output == "" and not (
            self._snapshot.calls or (history and items.is_output(history[-1]))
        ):
            return await self._fail(failed("The model's reply was empty."))
        await self._journal.commit(*self._steps.leftovers())
        if output is not None and not isinstance(output, str):
            output = json.dumps(to_jsonable_python(output, fallback=str), ensure_ascii=False)
        return {"kind": "completed", "answer": output or None}

    async def _fail(self, failure: Json, error: Exception | None = None) -> Json:
        journal, snapshot, events = self._journal, self._snapshot, []
        snapshot.fingerprint = None  # An edit after a failure is most likely its repair.
        snapshot.refused = isinstance(error, InputGuardrailTripwireTriggered)
        calls = snapshot.calls.values()
        acted = any(
            one.entry in self._tools.started or (journal.result(one) and not one.target)
            for one in calls
        )
        if not acted:  # Playing the reply back would only fail again, so the model is asked anew.
            events = self._steps.leftovers()
            journal.forget_step()
        await journal.commit(*events)
        return failure


async def _until_halted(result: Any, flow: Flow) -> None:
    async def drain() -> None:
        async for _ in result.stream_events():
            pass

    draining, halting = asyncio.create_task(drain()), asyncio.create_task(flow.halted())
    try:
        await asyncio.wait([draining, halting], return_when=asyncio.FIRST_COMPLETED)
        if draining.done():
            draining.result()
    finally:
        halting.cancel()
        if not draining.done():
            result.cancel()
            with contextlib.suppress(Exception):
                await draining


def _renamed(model: Any, name: str | None) -> Any:
    """With the `model` setting: the same provider and client, and that name."""
    if name is None or model is None or isinstance(model, str):
        return name or model
    model = copy.copy(model)
    model.model = name
    return model
