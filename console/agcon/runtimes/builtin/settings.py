"""The settings of a `builtin` agent, and where they say that its model is."""

from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from agcon.model.base import Environment
from agcon.model.errors import suggest
from agcon.model.secrets import SecretName
from agcon.model.usage import Count
from agcon.runtimes.endpoints import PROVIDERS, Address, Endpoint, KeyVariable, endpoint_of
from agcon.runtimes.sandbox.settings import SandboxSettings

WORKSPACE = "workspace"
"""The id of the environment that every conversation has."""


class BuiltinSettings(SandboxSettings):
    model: str
    base_url: Address | None = None
    api_key_env: KeyVariable | None = None
    instructions: str = ""
    max_output_tokens: Count | None = Field(default=None, gt=0)
    reasoning: Literal["off", "low", "medium", "high"] | None = None
    environments: dict[str, str] = Field(default_factory=dict)
    """Further directories for `shell`, by id."""
    shell_secrets: tuple[SecretName, ...] = ()

    @field_validator("model")
    @classmethod
    def _names_a_provider(cls, model: str) -> str:
        provider, colon, name = model.partition(":")
        if not (colon and name):
            raise ValueError(f"write it as PROVIDER:NAME. The providers are {', '.join(PROVIDERS)}")
        if provider not in PROVIDERS:
            raise ValueError(f"unknown provider '{provider}'. {suggest(provider, PROVIDERS)}")
        return model

    @field_validator("environments")
    @classmethod
    def _leaves_the_workspace_its_name(cls, environments: dict[str, str]) -> dict[str, str]:
        if WORKSPACE in environments:
            raise ValueError(f"'{WORKSPACE}' is the conversation's own. Choose another id")
        return environments

    @model_validator(mode="after")
    def _has_an_address(self) -> Self:
        if not (self.base_url or PROVIDERS[self.model.partition(":")[0]].url):
            raise ValueError("an openai-compatible model needs base_url")
        return self

    @property
    def key_variables(self) -> set[str]:
        """Every variable that may hold a provider's key."""
        standard = {name for provider in PROVIDERS.values() for name in provider.key_variables}
        return standard | ({self.api_key_env} if self.api_key_env else set())

    def endpoint(self, agent: str, environment: Environment) -> Endpoint:
        return endpoint_of(agent, self.model, self.base_url, self.api_key_env, environment)
