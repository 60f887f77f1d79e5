"""The keys of an `acp` agent, and the launch that they describe."""

import shutil
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import Field, field_validator

from agcon.model.base import AgentId, Environment
from agcon.model.errors import SettingsError
from agcon.runtimes.interface import RuntimeSettings

# A shell changes these from one command to the next, and no agent depends on them.
_SHELL_NOISE = ("_", "OLDPWD", "SHLVL", "COLUMNS", "LINES")


@dataclass(frozen=True)
class Launch:
    """What a process was started with. One with another launch cannot stand in for it."""

    command: tuple[str, ...]
    cwd: str
    own_variables: Environment = field(repr=False)
    auth_method: str | None
    environment: Environment = field(repr=False, compare=False)

    @property
    def name(self) -> str:
        return Path(self.command[0]).name


class AcpSettings(RuntimeSettings):
    command: tuple[str, ...] = Field(min_length=1)
    env: dict[str, str] = Field(default_factory=dict)
    instructions: str | None = None
    auth_method: str | None = None

    @field_validator("command")
    @classmethod
    def _same_from_any_directory(cls, command: tuple[str, ...]) -> tuple[str, ...]:
        if "/" in command[0] and not command[0].startswith(("/", "~/")):
            raise ValueError(f"give '{command[0]}' as a full path, or as a name on PATH")
        return command

    def program(self, agent: AgentId, caller: Environment) -> str:
        """The full path of the program. Raises `SettingsError` if there is none."""
        environment, name = caller | self.env, self.command[0]
        if name.startswith("~/"):
            name = caller.get("HOME", "~") + name[1:]
        if found := shutil.which(name, path=environment.get("PATH", "")):
            return str(Path(found).absolute())
        problem = "is not an executable file" if "/" in name else "is not on PATH"
        advice = "Install it, or correct"
        if " " in name and len(self.command) == 1:
            advice = "Give each word as an item of its own in"
        raise SettingsError(
            f"Agent {agent} needs the program '{name}', which {problem}. "
            f"{advice} agents.{agent}.command."
        )

    def launch(self, agent: AgentId, caller: Environment, cwd: str) -> Launch:
        inherited = {name: value for name, value in caller.items() if name not in _SHELL_NOISE}
        return Launch(
            command=(self.program(agent, caller), *self.command[1:]),
            cwd=cwd,
            own_variables=self.env,
            auth_method=self.auth_method,
            environment=inherited | {"PWD": cwd} | self.env,
        )
