"""The built-in engine, thinking with the script. It runs in the demo's own worker."""

import os
import sys

from agcon.model.agents import Agent
from agcon.model.base import Environment
from agcon.model.demo import DEMO_MODEL
from agcon.model.entries import ToolEntry
from agcon.runtimes.builtin.engine import Engine, Profile
from agcon.runtimes.demo.model import ScriptedModel
from agcon.runtimes.demo.notebook import Notebook, Reply, Step, step_of
from agcon.runtimes.demo.pace import pace_of
from agcon.runtimes.demo.script import next_reply
from agcon.runtimes.interface import Outcome, Turn

VICTIM_VARIABLE = "AGCON_DEMO_VICTIM"
"""The pid that `requeue.py` kills half-way, if it is that of its parent."""


class DemoEngine:
    async def warm(self, agent: Agent, environment: Environment) -> None:
        """Starting the worker has already imported all there is."""

    async def run(self, turn: Turn) -> Outcome:
        calls = [entry for entry in await turn.history() if isinstance(entry, ToolEntry)]
        has_died = any(step_of(call) is Step.REQUEUE and call.started_at for call in calls)
        added = {"PYTHON": sys.executable, VICTIM_VARIABLE: "" if has_died else str(os.getpid())}
        environment = turn.assignment.environment | added
        turn.assignment = turn.assignment.model_copy(update={"environment": environment})
        return await ScriptedEngine(turn).run(turn)


class ScriptedEngine(Engine):
    """For one run. Its model reads the log's history, which tells a denial from a failure."""

    def __init__(self, turn: Turn) -> None:
        super().__init__()
        self._turn = turn

    def profile(self, agent: Agent, environment: Environment) -> Profile:
        model = ScriptedModel(self._choose, pace_of(environment))
        return Profile(model=model, name=DEMO_MODEL, address="the demo's script")

    async def _choose(self) -> Reply:
        task = self._turn.assignment
        return next_reply(Notebook(await self._turn.history(), task.agent.id, task.targets))
