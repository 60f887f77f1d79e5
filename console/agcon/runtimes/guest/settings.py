"""The keys that name an interpreter, and the launch that they describe."""

import shlex
import shutil
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field

from agcon.model.base import AgentId, Environment
from agcon.model.errors import SettingsError
from agcon.runtimes.endpoints import Variables
from agcon.runtimes.interface import RuntimeSettings
from agcon.runtimes.paths import full_path, path_of

# A shell changes the first of these from one command to the next. The token is the operator's.
_NOT_INHERITED = ("_", "PWD", "OLDPWD", "SHLVL", "COLUMNS", "LINES", "AGCON_TOKEN")


Program = Annotated[str, AfterValidator(lambda name: full_path(name) if "/" in name else name)]


@dataclass(frozen=True)
class Sdk:
    distribution: str
    oldest: str
    engine: str
    """The module that holds the class `Engine`. Only workers import it."""

    def install_command(self, python: str) -> str:
        return shlex.join([python, "-m", "pip", "install", f"{self.distribution}>={self.oldest}"])


@dataclass(frozen=True)
class Launch:
    """What a worker was started with. One with another launch cannot stand in for it."""

    agent: AgentId
    python: str
    environment: Environment = field(repr=False)


class GuestSettings(RuntimeSettings):
    python: Program | None = Field(default=None, min_length=1)
    env: Variables = Field(default_factory=dict)

    def launch(self, agent: AgentId, caller: Environment, sdk: Sdk) -> Launch:
        """Raises `SettingsError` if there is no such interpreter."""
        environment = {k: v for k, v in caller.items() if k not in _NOT_INHERITED} | self.env
        name = str(path_of(self.python or sys.executable, caller))
        # Not resolved: a virtual environment's Python is a link.
        if found := shutil.which(name, path=environment.get("PATH", "")):
            return Launch(agent, str(Path(found).absolute()), environment)
        problem = "is not an executable file" if "/" in name else "is not on PATH"
        raise SettingsError(
            f"Agent {agent} needs the Python '{name}', which {problem}. Correct "
            f"agents.{agent}.python, or make one: python3 -m venv DIR && "
            f"{sdk.install_command('DIR/bin/python')}"
        )
