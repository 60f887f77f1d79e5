"""What stands in for every model in the worker: it plays a reply back, or meters a new one."""

import contextlib
import dataclasses
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterator
from typing import Any

from agents import ModelResponse, Usage
from agents.models._retry_runtime import provider_managed_retries_disabled
from openai.types.responses import Response, ResponseCompletedEvent

from agcon.runtimes.guest.inside.turn import PAUSED, Json, Turn
from agcon.runtimes.openai_agents.inside import items
from agcon.runtimes.openai_agents.inside.flow import Flow
from agcon.runtimes.openai_agents.inside.journal import Journal
from agcon.runtimes.openai_agents.inside.metering import Metering
from agcon.runtimes.openai_agents.inside.naming import diagnose, model_name
from agcon.runtimes.openai_agents.inside.snapshot import OWN
from agcon.runtimes.openai_agents.inside.steps import Steps

_PARAMETERS = ("system_instructions", "input", "model_settings")


class Models:
    def __init__(self, turn: Turn, journal: Journal, flow: Flow, steps: Steps) -> None:
        self.turn, self.journal, self.flow, self.steps = turn, journal, flow, steps
        self.spoken: Counter[str] = Counter()
        """How many of each speaker's replies in the snapshot this run has been through."""

    def stand_in(self, get_model: Callable[..., Any], agent: Any, run_config: Any) -> Any:
        return _Model(self, get_model(agent, run_config), agent, self.flow.scope_of(run_config))


class _Model:
    def __init__(self, models: Models, model: Any, agent: Any, scope: str | None) -> None:
        self._models, self._model, self._agent, self._scope = models, model, agent, scope
        self._speaker = scope and f"{scope} {agent.name}"

    def __getattr__(self, name: str) -> Any:
        return getattr(self._model, name)

    async def get_response(self, *arguments: Any, **named: Any) -> Any:
        if played := self._played_back():
            return ModelResponse(output=played.output, usage=Usage(), response_id=None)
        metering, request, named = await self._begin(arguments, named)
        with self._watching(metering), provider_managed_retries_disabled(True):
            response = await self._model.get_response(*request, **named)
            await self._finish(metering, response.output, response.usage)
        return response

    async def stream_response(self, *arguments: Any, **named: Any) -> AsyncIterator[Any]:
        if played := self._played_back():
            yield ResponseCompletedEvent.construct(
                type="response.completed", response=played, sequence_number=0
            )
            return
        metering, request, named = await self._begin(arguments, named)
        with self._watching(metering):
            stream = self._model.stream_response(*request, **named)
            try:
                while (event := await _next_of(stream)) is not None:
                    metering.hear(event)
                    if event.type == "response.completed" and not metering.over:
                        await self._finish(metering, event.response.output, event.response.usage)
                    yield event
            finally:
                if close := getattr(stream, "aclose", None):
                    await close()

    def _played_back(self) -> Any:
        if self._speaker is None:
            return None
        spoken = self._models.spoken
        replies = self._models.journal.snapshot.replies.get(self._speaker, [])
        if spoken[self._speaker] >= len(replies):
            return None
        spoken[self._speaker] += 1
        return Response.construct(id="", output=replies[spoken[self._speaker] - 1], usage=None)

    async def _begin(
        self, arguments: tuple[Any, ...], named: Json
    ) -> tuple[Metering, list[Any], Json]:
        models, rest = self._models, arguments[len(_PARAMETERS) :]
        first = (*arguments, *(named.pop(name) for name in _PARAMETERS[len(arguments) :]))
        instructions, history, settings = first[: len(_PARAMETERS)]
        await models.flow.unless_halted()
        if not isinstance(history, str):
            history = [items.replayable(item) for item in history]
        if self._scope == OWN:
            settings = await models.steps.begin(self._agent, history, settings)
            models.spoken.clear()
        if settings.include_usage is None:  # Or only OpenAI's own servers are asked for it.
            settings = dataclasses.replace(settings, include_usage=True)
        if (call := await models.steps.admit(model_name(self._model))) is None:
            await models.flow.halt(PAUSED)
        metering = Metering(models.turn, call, shown=self._scope == OWN)
        return metering, [instructions, history, settings, *rest], named

    async def _finish(self, metering: Metering, output: list[Any], usage: Any) -> None:
        reply, ending = metering.finish(output, usage)
        if self._scope is None or self._speaker is None:
            self._models.turn.report(ending)
            return
        self._models.spoken[self._speaker] += 1
        await self._models.steps.replied(self._agent, self._scope, self._speaker, reply, ending)

    @contextlib.contextmanager
    def _watching(self, metering: Metering) -> Iterator[None]:
        with self._models.flow.busy(metering):
            try:
                yield
            except Exception as error:
                metering.fail(diagnose(error)["message"])
                raise
            finally:
                metering.fail("The reply stopped before it was finished.")


async def _next_of(stream: AsyncIterator[Any]) -> Any:
    """A retry that the client makes by itself would be a call that no cap has seen."""
    with provider_managed_retries_disabled(True):
        return await anext(stream, None)
