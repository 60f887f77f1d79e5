"""The worker's entry point. The nursery imports this, and with it the SDK."""

import asyncio
import contextlib
import importlib
from typing import Any

from agcon.runtimes.guest.inside.turn import Json, Turn, UnfitError
from agcon.runtimes.openai_agents.inside import loading, seams, spans
from agcon.runtimes.openai_agents.inside.context import Context
from agcon.runtimes.openai_agents.inside.graph import Graph
from agcon.runtimes.openai_agents.inside.run import Run
from agcon.runtimes.transport.jsonrpc import Peer

SPAN_SECONDS = 0.5

# The SDK leaves these to its first call, and each worker would then spend a second on them.
with contextlib.suppress(Exception):
    for _name in ("openai.resources.responses", "openai.resources.chat", "httpcore2"):
        importlib.import_module(_name)
    importlib.import_module("openai._models").construct_type(
        type_=importlib.import_module("openai.types.responses").ResponseStreamEvent,
        value={"type": "response.created", "response": {"output": [{"type": "message"}]}},
    )


class Engine:
    def __init__(self) -> None:
        self._spans = spans.Spans()
        self._warned: set[str] = set()
        self._graph: Graph
        self._context: tuple[Any, str] | None = None

    async def prepare(self, params: Json) -> Json:
        seams.require()
        spans.silence()
        loading.enter(params["path"])
        self._graph = Graph(params["id"], await loading.load_agent(params["agent"]))
        if name := params["context"]:
            if not callable(factory := loading.resolve(name)):
                raise UnfitError(f"{name} has to be a class or a function that makes the context.")
            self._context = factory, name
        self._spans.take_over()
        return {"members": self._graph.describe(), "stamps": loading.stamps()}

    async def run(self, host: Peer, params: Json) -> Json:
        turn = Turn(host, params)
        made = await loading.made_by(*self._context) if self._context else None
        run = Run(turn, params, self._graph, Context(made, self._warned), self._warned)
        passing = asyncio.create_task(self._pass_spans_on(turn))
        try:
            return await run.to_its_end()
        finally:
            passing.cancel()
            self._spans.pass_on(turn)

    async def _pass_spans_on(self, turn: Turn) -> None:
        while True:
            await asyncio.sleep(SPAN_SECONDS)
            self._spans.pass_on(turn)
