"""The keys of an `acp` agent, and the launch that they describe."""

from dataclasses import dataclass, field
from pathlib import Path

from agcon.model.base import AgentId, Environment
from agcon.model.tools import ToolSpec
from agcon.runtimes.transport.program import ProgramSettings


@dataclass(frozen=True)
class Launch:
    """What a process was started with. One with another launch cannot stand in for it."""

    command: tuple[str, ...]
    cwd: str
    own_variables: Environment = field(repr=False)
    auth_method: str | None
    environment: Environment = field(repr=False, compare=False)
    tools: tuple[ToolSpec, ...] = ()

    @property
    def name(self) -> str:
        return Path(self.command[0]).name


class AcpSettings(ProgramSettings):
    instructions: str | None = None
    auth_method: str | None = None

    def launch(self, agent: AgentId, caller: Environment, cwd: str) -> Launch:
        return Launch(
            command=(self.program(agent, caller), *self.command[1:]),
            cwd=cwd,
            own_variables=self.env,
            auth_method=self.auth_method,
            environment=self.environment(caller, cwd),
        )
