"""OpenAI's Codex, through its app server: spawned for each execution, or reached by WebSocket."""

import os
from typing import TYPE_CHECKING

from agcon.model.agents import Agent, Capabilities
from agcon.model.base import Environment, JsonObject
from agcon.model.usage import CAP_NAMES
from agcon.runtimes.codex import program
from agcon.runtimes.codex.checkpoint import Checkpoint
from agcon.runtimes.codex.route import Route, route_of
from agcon.runtimes.codex.settings import CodexSettings
from agcon.runtimes.elsewhere import Archive
from agcon.runtimes.interface import Liveness, Outcome, Runtime, Turn
from agcon.runtimes.relay import Relay
from agcon.runtimes.transport.pool import Pool

if TYPE_CHECKING:
    from agcon.runtimes.codex.connection import Connection

_SOFT = "Caps are soft: Codex calls its model unseen, so they are checked only between turns."
_SANDBOXED = "Codex works in its sandbox without asking, and asks before it leaves it."


class CodexRuntime(Runtime):
    settings = CodexSettings
    capabilities = Capabilities(
        steers=True,
        asks="some",
        never_asks_for=frozenset({"web_search", "view_image"}),
        proposes_handoffs=True,
        takes_tools=True,
        lists_elsewhere=True,
        switches_model=True,
        gates_model_calls=True,
        caps=frozenset(CAP_NAMES),
        resume_warning="Codex goes on from its own history, in which a lost call reads as aborted.",
    )

    def __init__(self) -> None:
        self._pool: Pool[Connection] = Pool()
        self._relay = Relay()

    async def run(self, turn: Turn) -> Outcome:
        from agcon.runtimes.codex.run import Run

        return await Run(turn, self._pool, self._relay).to_its_end()

    def capabilities_of(self, agent: Agent) -> Capabilities:
        settings, exact = CodexSettings.of(agent), _usual_route(agent) is not None
        sandboxed = agent.approval == "ask" and settings.confines
        asks = agent.approval == "ask" and not settings.confines
        unasked = self.capabilities.never_asks_for | (set() if asks else {"shell", "apply_patch"})
        notices = [text for text, holds in ((_SOFT, not exact), (_SANDBOXED, sandboxed)) if holds]
        return self.capabilities.model_copy(
            update={
                "gates_model_calls": exact,
                # A server works on while the host is away, when nothing could run them.
                "takes_tools": not settings.url,
                "lists_elsewhere": not settings.url,
                "never_asks_for": unasked,
                "workspace": "unavailable" if settings.cwd else "directory",
                "notice": " ".join(notices) or None,
            }
        )

    def check(self, agent: Agent, environment: Environment) -> None:
        settings = CodexSettings.of(agent)
        if settings.url:
            settings.token(agent.id, environment)
            return
        program.require_recent(agent.id, settings, environment)
        if route := route_of(settings, environment):
            route.upstream(agent.id, environment | settings.env)

    def confinement(self, agent: Agent) -> str:
        settings = CodexSettings.of(agent)
        if not settings.confines:
            return "no sandbox" if settings.sandbox else "sandbox: as Codex is set"
        mode = "read-only" if settings.sandbox == "read-only" else "workspace"
        return f"sandbox: {mode}, {'with' if settings.network else 'no'} network"

    def writable(self, agent: Agent, environment: Environment) -> tuple[str, ...]:
        return CodexSettings.of(agent).writable_roots

    def elsewhere(self, agent: Agent, environment: Environment) -> Archive:
        from agcon.runtimes.codex.archive import CodexArchive

        return CodexArchive(environment | CodexSettings.of(agent).env)

    def key_variables(self, agent: Agent) -> set[str]:
        route = _usual_route(agent)
        names = CodexSettings.of(agent).token_env, route.key_variable if route else None
        return {name for name in names if name}

    def model(self, agent: Agent) -> str | None:
        if route := _usual_route(agent):
            return route.model and f"{route.priced_by}:{route.model}"
        return (model := CodexSettings.of(agent).model) and f"openai:{model}"

    def fork(self, checkpoint: JsonObject) -> JsonObject | None:
        copy = Checkpoint.model_validate(checkpoint).for_a_fork()
        return copy.model_dump(mode="json", exclude_defaults=True) if copy else None

    async def probe(
        self, agent: Agent, environment: Environment, checkpoint: JsonObject | None
    ) -> Liveness:
        from agcon.runtimes.codex.threads import liveness

        known = Checkpoint.model_validate(checkpoint or {})
        return await liveness(agent.id, CodexSettings.of(agent), known, environment)

    async def close(self) -> None:
        await self._pool.close()
        await self._relay.close()


def _usual_route(agent: Agent) -> Route | None:
    """With no caller at hand, Codex's home is looked for where the host would find it."""
    return route_of(CodexSettings.of(agent), os.environ)
