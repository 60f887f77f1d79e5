"""The keys that ask for a sandbox."""

import os
from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from agcon.model.agents import Agent
from agcon.model.secrets import SecretName
from agcon.runtimes.interface import RuntimeSettings
from agcon.runtimes.paths import FullPath


class SandboxSettings(RuntimeSettings):
    sandbox: Literal["read-only", "workspace"] | None = None
    network: bool | None = Field(default=None, strict=True)
    readable_roots: tuple[FullPath, ...] = ()
    writable_roots: tuple[FullPath, ...] = ()
    sandbox_env: tuple[SecretName, ...] = ()
    """Further variables of the caller's that commands inherit."""

    @classmethod
    def of(cls, agent: Agent) -> Self:
        """These keys are only some of the agent's."""
        keys = agent.settings.keys() & cls.model_fields.keys()
        return cls.model_validate({key: agent.settings[key] for key in keys})

    @field_validator("sandbox", mode="before")
    @classmethod
    def _as_codex_spells_it(cls, sandbox: object) -> object:
        return "workspace" if sandbox == "workspace-write" else sandbox

    @field_validator("readable_roots", "writable_roots")
    @classmethod
    def _not_the_whole_disk(cls, paths: tuple[str, ...]) -> tuple[str, ...]:
        for path in paths:
            if not os.path.normpath(path).strip("/"):
                raise ValueError("/ holds every socket of the machine. Name the folders in it")
        return paths

    @model_validator(mode="after")
    def _has_a_sandbox_to_hold_them(self) -> Self:
        if self.writable_roots and self.sandbox != "workspace":
            raise ValueError('writable_roots needs sandbox = "workspace"')
        needs = {
            "network = false": self.network is False,
            "readable_roots": self.readable_roots,
            "sandbox_env": self.sandbox_env,
        }
        for key, given in needs.items():
            if given and not self.sandbox:
                raise ValueError(f'{key} needs sandbox = "workspace" or "read-only"')
        return self

    @property
    def confinement(self) -> str:
        if not self.sandbox:
            return "no sandbox"
        return f"sandbox: {self.sandbox}, {'with' if self.network else 'no'} network"
