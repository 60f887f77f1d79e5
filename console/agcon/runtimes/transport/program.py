"""A runtime's own program: the settings `command` and `env`, and starting what they name."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from pydantic import Field, field_validator

from agcon.model.base import AgentId, Environment
from agcon.model.errors import SettingsError
from agcon.runtimes.endpoints import Variables
from agcon.runtimes.interface import RuntimeSettings
from agcon.runtimes.paths import path_of
from agcon.runtimes.transport.child import Child
from agcon.runtimes.transport.jsonrpc import OnNotification, OnRequest, Peer

# A shell changes these from one command to the next, and no agent depends on them.
SHELL_NOISE = ("_", "OLDPWD", "SHLVL", "COLUMNS", "LINES")


class ProgramSettings(RuntimeSettings):
    command: tuple[str, ...] = Field(min_length=1)
    env: Variables = Field(default_factory=dict)

    @field_validator("command")
    @classmethod
    def _same_from_any_directory(cls, command: tuple[str, ...]) -> tuple[str, ...]:
        if "/" in command[0] and not command[0].startswith(("/", "~/")):
            raise ValueError(f"give '{command[0]}' as a full path, or as a name on PATH")
        return command

    def program(self, agent: AgentId, caller: Environment, install: str = "Install it") -> str:
        """The full path of the program. Raises `SettingsError` if there is none."""
        environment, name = caller | self.env, self.command[0]
        if name.startswith("~/"):
            name = str(path_of(name, caller))
        if found := shutil.which(name, path=environment.get("PATH", "")):
            return str(Path(found).absolute())
        problem = "is not an executable file" if "/" in name else "is not on PATH"
        advice = f"{install}, or correct"
        if " " in name and len(self.command) == 1:
            advice = "Give each word as an item of its own in"
        raise SettingsError(
            f"Agent {agent} needs the program '{name}', which {problem}. "
            f"{advice} agents.{agent}.command."
        )

    def environment(self, caller: Environment, cwd: str) -> Environment:
        inherited = {name: value for name, value in caller.items() if name not in SHELL_NOISE}
        return inherited | {"PWD": cwd} | self.env


async def start_program(
    command: Sequence[str],
    cwd: str,
    environment: Environment,
    on_request: OnRequest,
    on_notification: OnNotification,
    dialect: type[Peer] = Peer,
) -> Child:
    """Start one that has just been found. It ends with the host. Raises `SettingsError`."""
    try:
        return await Child.spawn(
            command,
            cwd=cwd,
            environment=environment,
            on_request=on_request,
            on_notification=on_notification,
            tethered=True,
            dialect=dialect,
        )
    except (OSError, ValueError) as error:
        why = error.strerror if isinstance(error, OSError) else error
        if isinstance(error, OSError) and error.filename == cwd:
            why = f"its directory {cwd} cannot be entered ({why})"
        elif isinstance(error, FileNotFoundError):
            why = "the interpreter on its first line is missing"
        raise SettingsError(f"{command[0]} cannot be started: {why}.") from None
