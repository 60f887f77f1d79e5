"""The host's side of the `openai-agents` runtime. It imports nothing of the SDK."""

import asyncio
import contextlib
import json
from collections.abc import Sequence

from agcon.model.agents import Agent, Capabilities, Member, root_of
from agcon.model.base import ConversationId, Environment, JsonObject
from agcon.model.errors import SettingsError
from agcon.model.usage import CAP_NAMES
from agcon.runtimes.guest import briefing
from agcon.runtimes.guest.nurseries import Nurseries
from agcon.runtimes.guest.settings import Launch
from agcon.runtimes.guest.worker import TurnListener, Worker
from agcon.runtimes.interface import Failed, Lost, Outcome, Runtime, Saved, Turn
from agcon.runtimes.openai_agents import run_state
from agcon.runtimes.openai_agents.graphs import Graphs, Loaded
from agcon.runtimes.openai_agents.settings import SDK, OpenAIAgentsSettings
from agcon.runtimes.transport.pool import Key, Pool

_NOBODY = ConversationId("")


class OpenAIAgentsRuntime(Runtime):
    settings = OpenAIAgentsSettings
    capabilities = Capabilities(
        steers=True,
        asks="some",
        edits_arguments=True,
        proposes_handoffs=True,
        switches_model=True,
        gates_model_calls=True,
        caps=frozenset(CAP_NAMES),
        imports=frozenset({"run-state"}),
        notice="A tool asks first only if the agent's code or a rule says so.",
    )

    def __init__(self) -> None:
        self._nurseries = Nurseries(SDK)
        self._graphs = Graphs(self._nurseries, self._keep_spare)
        self._pool: Pool[Worker] = Pool()

    def check(self, agent: Agent, environment: Environment) -> None:
        _needs(agent, environment)

    async def survey(self, agent: Agent, environment: Environment) -> None:
        await self._graphs.survey(_graph_key(agent), *_needs(agent, environment))

    async def warm(self, agent: Agent, environment: Environment) -> None:
        with contextlib.suppress(SettingsError):  # The run itself will report it.
            await self.survey(agent, environment)

    def members(self, agent: Agent) -> Sequence[Member] | None:
        loaded = self._graphs.get(_graph_key(agent))
        return loaded.members if loaded else None

    def model(self, agent: Agent) -> str | None:
        own = next((one.model for one in self.members(agent) or () if one.id == agent.id), None)
        if own and (name := OpenAIAgentsSettings.of(agent).model):
            return f"{own.partition(':')[0]}:{name}"
        return own

    def key_variables(self, agent: Agent) -> set[str]:
        return {"OPENAI_API_KEY"}

    def read_saved(self, agent: Agent, format: str, text: str, output_dir: str) -> Saved:
        folder = briefing.state_folder(output_dir, agent.id)
        return run_state.read(text, agent.id, self.members(agent), folder)

    async def run(self, turn: Turn) -> Outcome:
        job = turn.assignment
        key = job.conversation, root_of(job.agent.id)
        worker, outcome = await self._worker(key, job.agent, job.environment), None
        try:
            history, checkpoint = await turn.history(), job.checkpoint or {}
            calls = listed if isinstance(listed := checkpoint.get("calls"), list) else []
            unheard = briefing.unheard(job, history, checkpoint.get("heard"))
            params: JsonObject = {
                "folder": str(briefing.state_folder(job.output_dir, job.agent.id)),
                "model": OpenAIAgentsSettings.of(job.agent).model,
                "unheard": [message.model_dump() for message in unheard],
                "results": briefing.results(history, calls),
                "edits": briefing.edits(history, calls),
            }
            return (outcome := await worker.run(job, params, TurnListener(turn)))
        finally:
            if outcome is None or isinstance(outcome, Failed | Lost):
                await asyncio.shield(self._pool.discard(key, worker))
            else:
                self._pool.keep(key, worker)

    async def close(self) -> None:
        await self._graphs.close()
        await self._pool.close()
        await self._nurseries.close()

    async def _keep_spare(self, worker: Worker) -> None:
        """It has loaded the code for a survey, and the next conversation need not do so again."""
        key = _NOBODY, worker.launch.agent
        if earlier := await self._pool.take(key):
            self._pool.discard(key, earlier)
        self._pool.keep(key, worker)

    async def _worker(self, key: Key, agent: Agent, environment: Environment) -> Worker:
        """The conversation's own, unless the environment or the code has changed since."""
        needs = _needs(agent, environment)
        worker = await self._pool.take(key) or await self._pool.take((_NOBODY, key[1]))
        if worker and not (
            worker.alive
            and (worker.launch, worker.params) == needs
            and Loaded.model_validate(worker.prepared).is_current
        ):
            self._pool.discard(key, worker)
            worker = None
        worker = worker or await self._nurseries.worker(*needs)
        self._graphs.learn(_graph_key(agent), worker.prepared)
        return worker


def _needs(agent: Agent, environment: Environment) -> tuple[Launch, JsonObject]:
    settings, root = OpenAIAgentsSettings.of(agent), root_of(agent.id)
    return settings.launch(root, environment, SDK), settings.code(root, environment)


def _graph_key(agent: Agent) -> str:
    code = {k: v for k, v in agent.settings.items() if k not in ("model", "read_only")}
    return json.dumps([root_of(agent.id), code], sort_keys=True)
