"""The keys of a `codex` agent."""

from typing import Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, field_validator, model_validator

from agcon.model.base import Environment
from agcon.runtimes.endpoints import Address, BareModel, KeyVariable, find_key, is_this_machine
from agcon.runtimes.transport.program import ProgramSettings

DEFAULT_COMMAND = ("codex",)
UNIX = "unix://"

_ONLY_SPAWNED = ("command", "env", "base_url", "api_key_env")
_ONLY_REACHED = ("token_env", "cwd")


class CodexSettings(ProgramSettings):
    command: tuple[str, ...] = Field(default=DEFAULT_COMMAND, min_length=1)
    url: str | None = None
    token_env: KeyVariable | None = None
    cwd: str | None = None
    model: BareModel | None = None
    base_url: Address | None = None
    api_key_env: KeyVariable | None = None
    instructions: str | None = None
    reasoning: Literal["none", "minimal", "low", "medium", "high", "xhigh"] | None = None
    sandbox: Literal["read-only", "workspace-write", "danger-full-access"] | None = None
    network: bool | None = None
    writable_roots: tuple[str, ...] = ()

    @property
    def confines(self) -> bool:
        return self.sandbox in ("read-only", "workspace-write")

    def token(self, agent: str, environment: Environment) -> str | None:
        """Raises `SettingsError` if its variable is not set."""
        return find_key(agent, [self.token_env], environment)[1] if self.token_env else None

    @field_validator("sandbox", mode="before")
    @classmethod
    def _as_builtin_spells_it(cls, sandbox: object) -> object:
        return "workspace-write" if sandbox == "workspace" else sandbox

    @field_validator("url")
    @classmethod
    def _a_safe_socket(cls, url: str) -> str:
        if url.startswith(f"{UNIX}/"):
            return url
        parts = urlsplit(url)
        if parts.scheme not in ("ws", "wss") or not parts.hostname or parts.port == 0:
            raise ValueError("expected ws://127.0.0.1:PORT, wss://HOST or unix:///PATH")
        if parts.scheme == "ws" and not is_this_machine(parts.hostname):
            raise ValueError("ws:// is not encrypted. Use wss://, or forward the port over SSH")
        return url

    @field_validator("cwd", "writable_roots")
    @classmethod
    def _full_paths(cls, value: str | tuple[str, ...]) -> str | tuple[str, ...]:
        for path in [value] if isinstance(value, str) else value:
            if not path.startswith("/"):
                raise ValueError(f"give '{path}' as a full path")
        return value

    @model_validator(mode="after")
    def _one_way_to_codex(self) -> Self:
        given = self.model_fields_set
        if self.url and (clash := [key for key in _ONLY_SPAWNED if key in given]):
            raise ValueError(f"{clash[0]} has no effect on the server at url. Set it there")
        if not self.url and (clash := [key for key in _ONLY_REACHED if key in given]):
            raise ValueError(f"{clash[0]} is for a server, so it needs url")
        if self.url and not self.cwd and not is_this_machine(urlsplit(self.url).hostname or "::1"):
            raise ValueError("a server on another machine needs cwd, a directory there")
        return self

    @model_validator(mode="after")
    def _a_sandbox_that_can_hold(self) -> Self:
        if self.network is False and not self.confines:
            raise ValueError('network = false needs sandbox = "workspace-write" or "read-only"')
        if self.network and self.sandbox not in ("workspace-write", "danger-full-access"):
            raise ValueError('network = true needs sandbox = "workspace-write"')
        if self.writable_roots and self.sandbox != "workspace-write":
            raise ValueError('writable_roots needs sandbox = "workspace-write"')
        return self
