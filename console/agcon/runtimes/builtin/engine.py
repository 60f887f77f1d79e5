"""The agent loop. It runs in a worker, and keeps nothing that is not also in the log."""

import asyncio
import contextlib
from collections.abc import Mapping
from dataclasses import dataclass, field

from pydantic_ai.messages import InstructionPart, ModelResponse
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from agcon.model import events as ev
from agcon.model.agents import Agent
from agcon.model.base import Environment
from agcon.model.errors import AgconError
from agcon.model.execution import OpenCall
from agcon.model.history import world_baseline
from agcon.model.secrets import masked
from agcon.model.world import World, describe_world
from agcon.runtimes.builtin import confinement, failures
from agcon.runtimes.builtin.dialogue import Dialogue, stored
from agcon.runtimes.builtin.providers import model_for, request_settings
from agcon.runtimes.builtin.reply import ModelCall
from agcon.runtimes.builtin.settings import BuiltinSettings
from agcon.runtimes.builtin.surroundings import observe
from agcon.runtimes.builtin.tools.batch import Batch
from agcon.runtimes.builtin.tools.catalog import granted, offered, specs
from agcon.runtimes.endpoints import Endpoint
from agcon.runtimes.interface import Completed, Failed, Outcome, Paused, Turn
from agcon.runtimes.secrets import known

PREAMBLE = (
    "You are an agent working for an operator, who watches from a console and may be away for "
    "hours. Use the tools to find things out and to act. If a call is denied, do not try to get "
    "the same effect another way. End with a short account of what you found or did."
)
GUIDANCE = (
    "This is the workspace's AGENTS.md. Follow it, unless the operator says otherwise. Before you "
    "change files in a folder that has an AGENTS.md of its own, read that one too."
)


@dataclass(frozen=True)
class Profile:
    """What an agent thinks with."""

    model: Model
    name: str
    address: str
    instructions: str = ""
    settings: ModelSettings = field(default_factory=ModelSettings)
    environments: Mapping[str, str] = field(default_factory=dict)
    withheld: frozenset[str] = frozenset()
    """Variables that commands do not inherit."""
    endpoint: Endpoint | None = None
    """Tells which key to blame in an error, and to keep out of it."""


class Engine:
    def profile(self, agent: Agent, environment: Environment) -> Profile:
        """Called on a thread, since it may import a provider's SDK."""
        settings = BuiltinSettings.model_validate(agent.settings)
        endpoint = settings.endpoint(agent.id, environment)
        model = model_for(endpoint)
        return Profile(
            model=model,
            name=settings.model,
            address=endpoint.address,
            instructions=settings.instructions,
            settings=request_settings(settings, endpoint.provider, model),
            environments=settings.environments,
            withheld=frozenset({*settings.key_variables, "AGCON_TOKEN"}),
            endpoint=endpoint,
        )

    async def warm(self, agent: Agent, environment: Environment) -> None:
        with contextlib.suppress(AgconError):
            await asyncio.to_thread(self.profile, agent, environment)
        stored(ModelResponse([]))  # These build their schemas on first use.
        specs()

    async def run(self, turn: Turn) -> Outcome:
        task = turn.assignment
        try:
            profile = await asyncio.to_thread(self.profile, task.agent, task.environment)
            world = observe(task.agent, task.workspace, task.environment, profile.environments)
            await confinement.require(task, world)
        except AgconError as error:
            return Failed(message=str(error))
        history = await turn.history()
        dialogue = Dialogue.of(history, profile.name)
        return await _Loop(turn, profile, dialogue, world_baseline(history)).run()


class _Loop:
    def __init__(
        self, turn: Turn, profile: Profile, dialogue: Dialogue, told: World | None
    ) -> None:
        self._turn, self._profile, self._dialogue, self._told = turn, profile, dialogue, told
        task = turn.assignment
        self._tools = [
            ToolDefinition(name=name, description=description, parameters_json_schema=schema)
            for name, description, schema in offered(task.targets, profile.environments)
            if name in granted(task)
        ] + [
            # Strict mode would have the provider refuse many a schema that is not ours.
            ToolDefinition(
                name=spec.name,
                description=spec.description,
                parameters_json_schema=spec.input_schema,
                strict=False,
            )
            for spec in task.tools
        ]

    async def run(self) -> Outcome:
        calls = list(self._turn.assignment.open_calls)
        while True:
            if calls:
                batch = Batch(self._turn, self._world(), self._profile.withheld)
                outcome = await batch.run(calls)
                if outcome:
                    return outcome
                for call, result in batch.results.items():
                    self._dialogue.add_result(call, masked(result, known.mask()))
            for message in await self._turn.take_messages():
                self._dialogue.hear(message.text)
            if self._dialogue.answered:
                return Completed(answer=self._dialogue.answer)
            await self._tell_of_world()
            proposed = await self._ask_model()
            if not isinstance(proposed, list):
                return proposed
            calls = [OpenCall(id=one.id, call=one.call) for one in proposed]

    def _world(self) -> World:
        task = self._turn.assignment
        return observe(task.agent, task.workspace, task.environment, self._profile.environments)

    async def _tell_of_world(self) -> None:
        world = self._world()
        if text := describe_world(world, self._told):
            await self._turn.record(ev.WorldShown(world=world, text=text))
            self._dialogue.tell_of_world(text)
            self._told = world

    async def _ask_model(self) -> list[ev.ToolProposed] | Paused | Failed:
        profile, dialogue = self._profile, self._dialogue
        if (call_id := await self._turn.begin_model_call(profile.name)) is None:
            return Paused()
        call = ModelCall(self._turn, call_id)
        guidance = self._turn.assignment.guidance
        guidance = guidance and f"{GUIDANCE}\n<agents_md>\n{guidance}\n</agents_md>"
        surroundings = f"<surroundings>\n{dialogue.surroundings}\n</surroundings>"
        text = "\n\n".join(filter(None, [PREAMBLE, profile.instructions, guidance, surroundings]))
        parameters = ModelRequestParameters(
            function_tools=self._tools, instruction_parts=[InstructionPart(text)]
        )
        messages = dialogue.messages()
        try:
            response = await call.stream(profile.model, messages, profile.settings, parameters)
        except Exception as error:
            endpoint = profile.endpoint or Endpoint("", profile.name, profile.address)
            failed = failures.diagnose(error, endpoint, dialogue)
            await call.fail(failed.message)
            if not (dialogue.has_reasoning and failures.refuses_reasoning(error)):
                return failed
            dialogue.drop_reasoning()
            await self._turn.record(ev.Noted(text="Asking again without the earlier reasoning."))
            return await self._ask_model()
        if flaw := failures.unfinished(response, follows_results=dialogue.ends_with_results):
            await call.fail(flaw.message, response)
            return flaw
        return await call.conclude(response, dialogue)
