"""What the runtimes of agents on HTTP servers have in common."""

from collections.abc import Callable
from typing import ClassVar

from agcon.model.agents import Agent
from agcon.model.base import Environment
from agcon.runtimes.endpoints import find_key
from agcon.runtimes.interface import Runtime, Turn
from agcon.runtimes.transport.http.server import Server, ca_file_of
from agcon.runtimes.transport.http.settings import ServerSettings


class ServerRuntime(Runtime):
    settings: ClassVar[type[ServerSettings]]
    scheme: ClassVar[str] = "Bearer"
    """The word before the key in the `Authorization` header."""

    def server(
        self, agent: Agent, environment: Environment, pulse: Callable[[], None] | None = None
    ) -> Server:
        """For `survey`, `elsewhere`, `shelf` and `probe`, whose environment holds the secrets."""
        return Server(agent.id, self._keys(agent), environment, scheme=self.scheme, pulse=pulse)

    def server_of(self, turn: Turn) -> Server:
        """Each frame of its replies is a sign of life."""
        job = turn.assignment
        return self.server(job.agent, job.environment | job.secrets, turn.pulse)

    def check(self, agent: Agent, environment: Environment) -> None:
        keys = self._keys(agent)
        ca_file_of(agent.id, keys, environment)
        if keys.api_key_env:
            find_key(agent.id, [keys.api_key_env], environment)

    def confinement(self, agent: Agent) -> str:
        return "on its server"

    def key_variables(self, agent: Agent) -> set[str]:
        return set(filter(None, [self._keys(agent).api_key_env]))

    def secrets(self, agent: Agent) -> list[str]:
        return self._keys(agent).secret_names

    def credentials(self, agent: Agent) -> list[str]:
        return self._keys(agent).secret_names

    def _keys(self, agent: Agent) -> ServerSettings:
        return self.settings.of(agent)
