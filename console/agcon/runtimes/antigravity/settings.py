"""The keys of an `antigravity` agent. None of them says where its state is kept."""

import dataclasses
from typing import Literal, Self

from pydantic import Field, model_validator

from agcon.model.base import AgentId, Environment
from agcon.model.usage import Count
from agcon.runtimes.endpoints import Address, KeyVariable, endpoint_of
from agcon.runtimes.guest.settings import GuestSettings, Launch, Sdk
from agcon.runtimes.proxies import bypassing
from agcon.runtimes.relay import Upstream

SDK = Sdk("google-antigravity", "0.1.22", "agcon.runtimes.antigravity.inside.engine")
_PROVIDERS = ("google", "openai", "ollama", "openai-compatible")


class AntigravitySettings(GuestSettings):
    model: str
    base_url: Address | None = None
    api_key_env: KeyVariable | None = None
    instructions: str | None = None
    reasoning: Literal["minimal", "low", "medium", "high", "extra_high"] | None = None
    max_output_tokens: Count | None = Field(default=None, gt=0, lt=2**31)
    compact_at_tokens: Count | None = Field(default=None, gt=0, lt=2**31)
    web: bool = Field(default=False, strict=True)

    @model_validator(mode="after")
    def _can_be_honoured(self) -> Self:
        if self.provider not in _PROVIDERS or not self.model.partition(":")[2]:
            raise ValueError(f"model: write PROVIDER:NAME, with one of {', '.join(_PROVIDERS)}")
        if self.provider == "openai-compatible" and not self.base_url:
            raise ValueError("an openai-compatible model needs base_url")
        if self.reasoning and self.provider != "google":
            raise ValueError("reasoning: Antigravity sends it only to a google: model")
        return self

    @property
    def provider(self) -> str:
        return self.model.partition(":")[0]

    def upstream(self, agent: AgentId, caller: Environment) -> Upstream:
        """Raises `SettingsError` if the key is missing."""
        environment = caller | self.env
        found = endpoint_of(agent, self.model, self.base_url, self.api_key_env, environment)
        return Upstream.at(found, environment)

    def sealed_launch(self, agent: AgentId, caller: Environment, keys: frozenset[str]) -> Launch:
        """Its commands inherit no key, and the SDK's socket to its binary takes no proxy."""
        launch = self.launch(agent, {k: v for k, v in caller.items() if k not in keys}, SDK)
        environment = self.upstream(agent, caller).hidden_from(launch.environment)
        return dataclasses.replace(launch, environment=bypassing(environment, "localhost"))
