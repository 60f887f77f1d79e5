"""The demo: the built-in engine and tools, with a scripted model, on a generated incident."""

import asyncio
from pathlib import Path
from typing import cast

from agcon.model.agents import Agent
from agcon.model.base import Environment
from agcon.model.demo import DEMO_MODEL
from agcon.model.tools import ToolSpec
from agcon.model.values import Workspace
from agcon.runtimes.builtin import BuiltinRuntime
from agcon.runtimes.builtin.tools import catalog
from agcon.runtimes.demo import incident
from agcon.runtimes.demo.guide import GuidedTurn
from agcon.runtimes.demo.pace import pace_of
from agcon.runtimes.interface import Outcome, Runtime, RuntimeSettings, Turn
from agcon.runtimes.worker.runtime import WorkerRuntime

NOTICE = (
    "Demo: only the model's choices are scripted. The engine, tools, files and figures are real; "
    "tokens and cost are estimates at an example price."
)


class _Worker(WorkerRuntime):
    engine = "agcon.runtimes.demo.engine:DemoEngine"
    engine_environment = BuiltinRuntime.engine_environment
    engine_indexes = BuiltinRuntime.engine_indexes


class DemoRuntime(Runtime):
    """Each run has a worker to itself, so the death that it stages interrupts no other."""

    settings = RuntimeSettings
    capabilities = BuiltinRuntime.capabilities.model_copy(
        update={"switches_model": False, "private_workspace": True, "notice": NOTICE}
        | {"takes_tools": False, "takes_guidance": False}
    )

    def __init__(self) -> None:
        self._workers = [_Worker()]
        self._busy: set[_Worker] = set()

    def check(self, agent: Agent, environment: Environment) -> None:
        pace_of(environment)

    def own_tools(self, agent: Agent) -> tuple[ToolSpec, ...]:
        return catalog.specs()

    def model(self, agent: Agent) -> str:
        return DEMO_MODEL

    async def furnish(self, workspace: Workspace) -> None:
        if workspace.kind == "private" and workspace.path:
            await asyncio.to_thread(incident.seed, Path(workspace.path))

    async def warm(self, agent: Agent, environment: Environment) -> None:
        await self._idle_worker().warm(agent, environment)

    async def run(self, turn: Turn) -> Outcome:
        self._busy.add(worker := self._idle_worker())
        guided = GuidedTurn(turn)
        try:
            outcome = await worker.run(cast(Turn, guided))
        finally:
            self._busy.remove(worker)
        await guided.explain(outcome)
        return outcome

    async def close(self) -> None:
        await asyncio.gather(*(worker.close() for worker in self._workers))

    def _idle_worker(self) -> _Worker:
        if len(self._busy) == len(self._workers):
            self._workers.append(_Worker())
        return next(worker for worker in self._workers if worker not in self._busy)
