"""The keys of a `pi` agent, and the launch that they describe."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from agcon.model.base import AgentId, Environment, JsonObject
from agcon.model.usage import Count
from agcon.runtimes.endpoints import PROVIDERS, Address, KeyVariable, endpoint_of
from agcon.runtimes.interface import Assignment
from agcon.runtimes.pi import version
from agcon.runtimes.pi.wire import NAME
from agcon.runtimes.relay import Meter, Upstream
from agcon.runtimes.transport.program import ProgramSettings

EXTENSION = Path(__file__).with_name("extension.js")
_MODEL_VARIABLE = "AGCON_PI_MODEL"
_QUIET = {"PI_SKIP_VERSION_CHECK": "1", "PI_TELEMETRY": "0"}
_APIS = {
    "openai": "openai-responses",
    "anthropic": "anthropic-messages",
    "ollama": "openai-completions",
    "openai-compatible": "openai-completions",
}
_RELAY_KEYS = ("api_key_env", "context_window", "max_output_tokens", "compat")
_OURS = {
    **dict.fromkeys(("--mode", "--print", "-p", "--export", "--"), "agcon runs pi in RPC mode"),
    **dict.fromkeys(
        (
            "--session",
            "--session-id",
            "--no-session",
            "--fork",
            "--continue",
            "-c",
            "--resume",
            "-r",
        ),
        "agcon keeps a session for each conversation",
    ),
    **dict.fromkeys(("--model", "--provider"), "use the `model` setting"),
    "--thinking": "use the `reasoning` setting",
    "--api-key": "use `api_key_env`, or pi's own login",
}


@dataclass(frozen=True)
class Launch:
    """What a process was started with. One with another launch cannot stand in for it."""

    program: tuple[str, ...]
    options: tuple[str, ...]
    cwd: str
    environment: Environment = field(repr=False)
    targets: tuple[tuple[AgentId, str], ...]


class PiSettings(ProgramSettings):
    command: tuple[str, ...] = Field(default=("pi",), min_length=1)
    model: str | None = Field(default=None, min_length=1)
    """`PROVIDER:NAME` goes through the relay. pi reads anything else, such as `provider/id`."""
    base_url: Address | None = None
    api_key_env: KeyVariable | None = None
    instructions: str = ""
    reasoning: Literal["off", "minimal", "low", "medium", "high", "xhigh", "max"] | None = None
    context_window: Count | None = Field(default=None, gt=0)
    max_output_tokens: Count | None = Field(default=None, gt=0)
    compat: JsonObject | None = None
    """pi's switches for a server that bends the format, as in its `models.json`."""

    @field_validator("command")
    @classmethod
    def _leaves_our_options_alone(cls, command: tuple[str, ...]) -> tuple[str, ...]:
        # What comes before pi's own name may be a wrapper's options, as in `npx -p PACKAGE pi`.
        start = next((at for at, word in enumerate(command) if Path(word).name == "pi"), None)
        for word in () if start is None else command[start + 1 :]:
            if (option := word.partition("=")[0]) in _OURS:
                raise ValueError(f"leave out {option}: {_OURS[option]}")
        return command

    @model_validator(mode="after")
    def _can_be_honoured(self) -> Self:
        provider, colon, name = (self.model or "").partition(":")
        if colon and provider in PROVIDERS:
            if provider not in _APIS:
                raise ValueError(
                    f"model: the relay cannot meter {provider}. Write {provider}/{name}, and pi "
                    "uses its own login or key, with soft caps"
                )
            if not name:
                raise ValueError("model: write it as PROVIDER:NAME")
            if not (self.base_url or PROVIDERS[provider].url):
                raise ValueError("an openai-compatible model needs base_url")
        if self.base_url and not self.model:
            raise ValueError("base_url needs a model")
        for key in () if self.relayed_model else _RELAY_KEYS:
            if getattr(self, key) is not None:
                raise ValueError(
                    f"{key} does not apply to pi's own models. Remove it, or write model as "
                    f"PROVIDER:NAME with one of {', '.join(_APIS)}"
                )
        return self

    @property
    def relayed_model(self) -> str | None:
        """`PROVIDER:NAME`, if agcon knows where the model is. Otherwise only pi does."""
        provider, colon, _ = (self.model or "").partition(":")
        if colon and provider in _APIS:
            return self.model
        return f"openai-compatible:{self.model}" if self.base_url else None

    def upstream(self, agent: AgentId, caller: Environment) -> Upstream | None:
        if self.relayed_model is None:
            return None
        known = caller | self.env
        found = endpoint_of(agent, self.relayed_model, self.base_url, self.api_key_env, known)
        return Upstream.at(found, known)

    def recent_program(self, agent: AgentId, caller: Environment) -> str:
        program = self.program(agent, caller, version.INSTALL)
        version.require_recent(agent, version.packaged_version(program))
        return program

    def launch(self, job: Assignment, cwd: str, meter: Meter | None) -> Launch:
        caller = job.environment
        options = ["--mode", "rpc", "--extension", str(EXTENSION)]
        if meter and self.relayed_model:
            provider, _, name = self.relayed_model.partition(":")
            caller = {key: value for key, value in caller.items() if key not in job.key_variables}
            environment = meter.upstream.hidden_from(self.environment(caller, cwd))
            environment[_MODEL_VARIABLE] = self._definition(provider, name, meter.url)
            options += ["--provider", NAME, "--model", name]
        else:
            environment = self.environment(caller, cwd) | {_MODEL_VARIABLE: ""}
            options += ["--model", self.model] if self.model else []
        options += ["--thinking", self.reasoning] if self.reasoning else []
        return Launch(
            program=(self.recent_program(job.agent.id, job.environment), *self.command[1:]),
            options=tuple(options),
            cwd=cwd,
            environment=_QUIET | environment,
            targets=tuple((target.id, target.name) for target in job.targets),
        )

    def _definition(self, provider: str, name: str, url: str) -> str:
        """What the extension lays over pi's own entry for the model, if pi has one."""
        given = {
            "url": url,
            "api": _APIS[provider],
            "catalog": provider if provider in ("openai", "anthropic") else None,
            "id": name,
            "reasoning": True if self.reasoning not in (None, "off") else None,
            "contextWindow": self.context_window,
            "maxTokens": self.max_output_tokens,
            "compat": self.compat,
        }
        return json.dumps({key: value for key, value in given.items() if value is not None})
