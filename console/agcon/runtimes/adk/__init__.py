"""The `adk` runtime: an app that `adk api_server` serves, VeADK's included."""

import asyncio
import contextlib
import time
from collections.abc import Sequence
from typing import NamedTuple

from agcon.model.agents import Agent, Capabilities, Member, root_of
from agcon.model.base import AgentId, Environment, JsonObject
from agcon.model.errors import AgconError, SettingsError
from agcon.model.usage import CAP_NAMES
from agcon.runtimes.adk import tree, wire
from agcon.runtimes.adk.api import Api
from agcon.runtimes.adk.archive import Sessions
from agcon.runtimes.adk.checkpoint import Checkpoint
from agcon.runtimes.adk.endings import OUT_OF_REACH, UNCONFIRMED
from agcon.runtimes.adk.past import past_of
from agcon.runtimes.adk.run import POLL_SECONDS, Run
from agcon.runtimes.adk.settings import AdkSettings
from agcon.runtimes.adk.shelf import Artifacts
from agcon.runtimes.interface import Liveness, Outcome, Turn
from agcon.runtimes.transport.http import ServerError, ServerRuntime

TREE_SECONDS = 60
"""How long a tree is taken to be current. Describing one makes the server list every toolset."""
STOP_SECONDS = 2
"""How long a stop waits for the note that the run was aborted. Older servers write none."""


class _Seen(NamedTuple):
    place: tuple[str, str]
    at: float
    tree: wire.Tree | None


class AdkRuntime(ServerRuntime):
    settings = AdkSettings
    capabilities = Capabilities(
        asks="some",
        caps=frozenset(CAP_NAMES),
        workspace="served",
        lists_elsewhere=True,
        resume_warning="A workflow that is not resumable starts again at its first agent. "
        "VeADK's codex and piagent may repeat a call that the session does not show.",
        notice="A tool asks first only if the app's code says so.",
    )

    def __init__(self) -> None:
        self._seen: dict[AgentId, _Seen] = {}

    async def run(self, turn: Turn) -> Outcome:
        job, keys = turn.assignment, AdkSettings.of(turn.assignment.agent)
        user = Checkpoint.model_validate(job.checkpoint).user if job.checkpoint else keys.user
        api = Api(self.server_of(turn), keys.app, user)
        with contextlib.suppress(AgconError):  # The run's own requests say what is wrong.
            await self._look(job.agent, api)
        seen = self._last_seen(job.agent)
        return await Run(turn, api, keys.model, seen.tree if seen else None).work()

    async def probe(
        self, agent: Agent, environment: Environment, checkpoint: JsonObject | None
    ) -> Liveness:
        """Only the session can tell what came of a request, and the run reads it."""
        if not (checkpoint and Checkpoint.model_validate(checkpoint).in_flight):
            return "dead"
        self.server(agent, environment)  # With no key there is no telling.
        return "alive"

    async def stop(self, agent: Agent, environment: Environment, checkpoint: JsonObject) -> None:
        """Hanging up is all that a client can do. Only the session tells whether that ended it."""
        saved = Checkpoint.model_validate(checkpoint)
        api = Api(self.server(agent, environment), AdkSettings.of(agent).app, saved.user)
        deadline = time.monotonic() + STOP_SECONDS * saved.in_flight
        while (saved.in_flight or saved.warned) and await _may_run(api, saved.session):
            if time.monotonic() >= deadline:
                raise AgconError(UNCONFIRMED if saved.in_flight else OUT_OF_REACH)
            await asyncio.sleep(POLL_SECONDS)

    async def survey(self, agent: Agent, environment: Environment) -> None:
        keys = AdkSettings.of(agent)
        try:
            await self._look(agent, Api(self.server(agent, environment), keys.app, keys.user))
        except ServerError as error:
            raise SettingsError(f"Agent {agent.id}: {error}") from None

    async def warm(self, agent: Agent, environment: Environment) -> None:
        """The server imports an app when it is first asked about it."""
        with contextlib.suppress(AgconError):
            await self.survey(agent, environment)

    def members(self, agent: Agent) -> Sequence[Member] | None:
        if (seen := self._last_seen(agent)) is None:
            return None
        return tree.members(seen.tree, root_of(agent.id)) if seen.tree else ()

    def model(self, agent: Agent) -> str | None:
        return AdkSettings.of(agent).model

    def elsewhere(self, agent: Agent, environment: Environment) -> Sessions:
        return Sessions(self.server(agent, environment), AdkSettings.of(agent), root_of(agent.id))

    def shelf(self, agent: Agent, environment: Environment, checkpoint: JsonObject) -> Artifacts:
        saved = Checkpoint.model_validate(checkpoint)
        api = Api(self.server(agent, environment), AdkSettings.of(agent).app, saved.user)
        return Artifacts(api, saved.session)

    async def _look(self, agent: Agent, api: Api) -> None:
        seen, root = self._last_seen(agent), root_of(agent.id)
        if not (seen and seen.tree and time.monotonic() < seen.at + TREE_SECONDS):
            found = await tree.fetch(api, root)
            self._seen[root] = _Seen(_place(agent), time.monotonic(), found)

    def _last_seen(self, agent: Agent) -> _Seen | None:
        seen = self._seen.get(root_of(agent.id))
        return seen if seen and seen.place == _place(agent) else None


async def _may_run(api: Api, name: str) -> bool:
    if (session := await api.session(name)) is None:
        return False
    return (await asyncio.to_thread(past_of, session, None)).story.standing == "unknown"


def _place(agent: Agent) -> tuple[str, str]:
    keys = AdkSettings.of(agent)
    return keys.url, keys.app
