"""The settings of a `builtin` agent, and where they say that its model is."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Self
from urllib.parse import urlsplit

from pydantic import Field, field_validator, model_validator

from agcon.model.base import Environment
from agcon.model.errors import SettingsError, suggest
from agcon.model.usage import Count
from agcon.runtimes.endpoints import (
    EXPECTED_ADDRESS,
    Address,
    KeyVariable,
    find_key,
    is_an_address,
    shown,
)
from agcon.runtimes.interface import RuntimeSettings

WORKSPACE = "workspace"
"""The id of the environment that every conversation has."""


class Provider(NamedTuple):
    url: str | None
    url_variable: str | None
    key_variables: tuple[str, ...]


PROVIDERS = {
    "openai": Provider("https://api.openai.com/v1", "OPENAI_BASE_URL", ("OPENAI_API_KEY",)),
    "anthropic": Provider(
        "https://api.anthropic.com", "ANTHROPIC_BASE_URL", ("ANTHROPIC_API_KEY",)
    ),
    "google": Provider(
        "https://generativelanguage.googleapis.com",
        "GOOGLE_GEMINI_BASE_URL",
        ("GOOGLE_API_KEY", "GEMINI_API_KEY"),
    ),
    "ollama": Provider("http://127.0.0.1:11434/v1", "OLLAMA_BASE_URL", ()),
    "openai-compatible": Provider(None, None, ()),
}


@dataclass(frozen=True)
class Endpoint:
    provider: str
    model: str
    url: str
    key: str | None = field(default=None, repr=False)
    key_variable: str | None = None

    @property
    def address(self) -> str:
        return shown(self.url)


class BuiltinSettings(RuntimeSettings):
    model: str
    base_url: Address | None = None
    api_key_env: KeyVariable | None = None
    instructions: str = ""
    max_output_tokens: Count | None = Field(default=None, gt=0)
    reasoning: Literal["off", "low", "medium", "high"] | None = None
    environments: dict[str, str] = Field(default_factory=dict)
    """Further directories for `shell`, by id."""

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
        name, _, model = self.model.partition(":")
        provider = PROVIDERS[name]
        url = self.base_url or environment.get(provider.url_variable or "") or provider.url
        assert url
        if not is_an_address(url):
            raise SettingsError(f"Agent {agent}: {provider.url_variable}: {EXPECTED_ADDRESS}.")
        if name == "ollama" and not urlsplit(url).path.strip("/"):  # As Ollama's own tools take it.
            url = f"{url.rstrip('/')}/v1"
        variables = (self.api_key_env,) if self.api_key_env else provider.key_variables
        if not variables:
            return Endpoint(name, model, url)
        variable, key = find_key(agent, variables, environment)
        return Endpoint(name, model, url, key, variable)
