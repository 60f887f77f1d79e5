"""A provider's address and key, as settings name them."""

import ipaddress
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, NamedTuple
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field

from agcon.model.base import Environment
from agcon.model.errors import SettingsError

EXPECTED_ADDRESS = "expected an address such as http://127.0.0.1:8000/v1"
SHORTEST_KEY = 8
"""Anything shorter is a placeholder for a local server, and may be a common word."""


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


def endpoint_of(
    agent: str, model: str, base_url: str | None, api_key_env: str | None, environment: Environment
) -> Endpoint:
    """For a model named `PROVIDER:NAME`. Raises `SettingsError` if a variable is amiss."""
    name, _, model = model.partition(":")
    provider = PROVIDERS[name]
    url = base_url or environment.get(provider.url_variable or "") or provider.url
    assert url
    if not is_an_address(url):
        raise SettingsError(f"Agent {agent}: {provider.url_variable}: {EXPECTED_ADDRESS}.")
    if name == "ollama" and not urlsplit(url).path.strip("/"):  # As Ollama's own tools take it.
        url = f"{url.rstrip('/')}/v1"
    variables = (api_key_env,) if api_key_env else provider.key_variables
    if not variables:
        return Endpoint(name, model, url)
    variable, key = find_key(agent, variables, environment)
    return Endpoint(name, model, url, key, variable)


def is_an_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def is_this_machine(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def shown(url: str) -> str:
    """The URL as it may be shown: without a password or a query."""
    return re.sub(r"(?<=//)[^/]*@|\?.*", "", url)


def find_key(agent: str, variables: Sequence[str], environment: Environment) -> tuple[str, str]:
    """The first of the variables that is set, and its key. Raises `SettingsError` if none is."""
    variable = next((one for one in variables if environment.get(one, "").strip()), None)
    if variable is None:
        raise SettingsError(
            f"Agent {agent} needs {' or '.join(variables)}, which is not set. "
            "Export it in the shell that runs agcon."
        )
    key = environment[variable].strip()
    if not (key.isascii() and key.isprintable()):  # The HTTP library would quote it.
        raise SettingsError(f"Agent {agent}: {variable} holds characters that no key has.")
    return variable, key


def _an_address(url: str) -> str:
    if not is_an_address(url):
        raise ValueError(EXPECTED_ADDRESS)
    return url


def _a_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_]\w*", name):  # The value is not echoed: it may be a key.
        raise ValueError("expected the name of an environment variable, never the key itself")
    return name


def _without_provider(model: str) -> str:
    provider, _, name = model.partition(":")
    return name if name and provider in ("openai", "openai-compatible") else model


def _can_be_set(variables: Environment) -> Environment:
    for name, value in variables.items():
        if not name or "=" in name or "\0" in name:  # What follows the sign may be a key.
            raise ValueError('write each variable as NAME = "value", with no = in its name')
        if "\0" in value:
            raise ValueError(f"the value of {name} holds a NUL character")
    return {name: _as_a_shell_sets(value) for name, value in variables.items()}


def _as_a_shell_sets(value: str) -> str:
    return f"{Path.home()}{value[1:]}" if value.startswith("~/") else value


Address = Annotated[str, AfterValidator(_an_address)]
"""The type of a `base_url` setting."""
KeyVariable = Annotated[str, AfterValidator(_a_name)]
"""The type of an `api_key_env` setting."""
BareModel = Annotated[str, Field(min_length=1), AfterValidator(_without_provider)]
"""Where other settings choose the provider. It may be written as the console shows it."""
Variables = Annotated[Environment, AfterValidator(_can_be_set)]
"""The type of an `env` setting."""
