"""The host's side of the `antigravity` runtime. It imports nothing of the SDK."""

import asyncio
import contextlib
import hashlib
from collections.abc import Sequence
from pathlib import Path

from agcon.model.agents import Agent, Capabilities
from agcon.model.base import Environment, JsonObject
from agcon.model.errors import SettingsError
from agcon.model.tools import ToolSpec
from agcon.model.usage import CAP_NAMES
from agcon.runtimes.antigravity import catalog, wire
from agcon.runtimes.antigravity.calls import Calls
from agcon.runtimes.antigravity.mail import Mail
from agcon.runtimes.antigravity.run import Run, move_on
from agcon.runtimes.antigravity.settings import SDK, AntigravitySettings
from agcon.runtimes.endpoints import PROVIDERS
from agcon.runtimes.guest import briefing
from agcon.runtimes.guest.nurseries import Nurseries
from agcon.runtimes.guest.worker import Worker
from agcon.runtimes.interface import Assignment, Outcome, Runtime, Turn
from agcon.runtimes.relay import Relay


class AntigravityRuntime(Runtime):
    settings = AntigravitySettings
    capabilities = Capabilities(
        steers=True,
        edits_arguments=True,
        proposes_handoffs=True,
        switches_model=True,
        gates_model_calls=True,
        caps=frozenset(CAP_NAMES),
        asks="all",
        never_asks_for=frozenset({"ask_question"}),
        takes_tools=True,
        resume_warning="The model is asked to go on. It decides whether to repeat a call.",
    )

    def __init__(self) -> None:
        self._nurseries, self._relay = Nurseries(SDK), Relay()
        self._fit: set[str] = set()
        """The interpreters that have been seen to have the SDK."""

    def check(self, agent: Agent, environment: Environment) -> None:
        AntigravitySettings.of(agent).sealed_launch(agent.id, environment, frozenset())

    async def survey(self, agent: Agent, environment: Environment) -> None:
        launch = AntigravitySettings.of(agent).sealed_launch(agent.id, environment, frozenset())
        if launch.python not in self._fit:
            await (await self._nurseries.worker(launch, {})).close()
            self._fit.add(launch.python)

    async def warm(self, agent: Agent, environment: Environment) -> None:
        with contextlib.suppress(SettingsError):  # The run itself will report it.
            await self.survey(agent, environment)

    def model(self, agent: Agent) -> str:
        return AntigravitySettings.of(agent).model

    def key_variables(self, agent: Agent) -> set[str]:
        settings = AntigravitySettings.of(agent)
        named = settings.api_key_env
        return {named} if named else set(PROVIDERS[settings.provider].key_variables)

    def own_tools(self, agent: Agent) -> Sequence[ToolSpec]:
        return catalog.own_tools(AntigravitySettings.of(agent))

    def cautions(self, agent: Agent) -> Sequence[str]:
        settings = AntigravitySettings.of(agent)
        if settings.web and settings.provider != "google":
            return [f"{agent.id} can read web pages, but search needs a google: model."]
        return ()

    async def run(self, turn: Turn) -> Outcome:
        job = turn.assignment
        if job.open_calls:  # Only calls to other agents outlast a run.
            return await move_on(turn, list(job.open_calls))
        launch = AntigravitySettings.of(job.agent).sealed_launch(
            job.agent.id, job.environment, job.key_variables
        )
        worker = await self._nurseries.worker(launch, {})
        try:
            return await self._work(turn, worker)
        finally:
            await worker.close()

    async def close(self) -> None:
        await asyncio.gather(self._nurseries.close(), self._relay.close())

    async def _work(self, turn: Turn, worker: Worker) -> Outcome:
        job, settings = turn.assignment, AntigravitySettings.of(turn.assignment.agent)
        folder = briefing.state_folder(job.output_dir, job.agent.id)
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        calls, mail = Calls(turn, worker.process, folder), Mail(turn)
        prompt = await mail.opening(has_session=any(folder.glob("sessions/*.db")))

        async def hold_back() -> None:
            meter.paused |= bool(run.moves) or run.said_nothing

        def amend(body: bytes) -> bytes:
            run.said_nothing |= wire.follows_an_empty_reply(body)
            chat = settings.provider != "google"
            return wire.mended(body, settings.max_output_tokens) if chat else body

        upstream = settings.upstream(job.agent.id, job.environment)
        name = settings.model.partition(":")[2]
        async with self._relay.meter(turn, upstream, name, catch_up=hold_back) as meter:
            meter.amend = amend
            run = Run(turn, meter, calls, mail)
            given: JsonObject = {"prompt": prompt, "relay": meter.url, "token": meter.token}
            try:
                return await worker.run(job, given | _session(job, folder), run)
            except asyncio.CancelledError:
                if turn.stopping:
                    calls.cancel()
                raise


def _session(job: Assignment, folder: Path) -> JsonObject:
    own = [spec.name for spec in catalog.own_tools(AntigravitySettings.of(job.agent))]
    fields = {"name", "description", "input_schema"}
    return {
        "session": hashlib.sha256(f"{job.conversation} {job.agent.id}".encode()).hexdigest()[:32],
        "save_dir": str(folder / "sessions"),
        "app_data_dir": str(folder / "data"),
        "own_tools": [name for name in own if job.own_tools is None or name in job.own_tools],
        "lent": [
            spec.model_dump(mode="json", include=fields)
            for spec in (*job.tools, *catalog.moves(job.targets))
        ],
    }
