"""Whether Codex's model calls can go through the relay, and how it is told to send them there."""

import functools
import json
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from agcon.model.base import Environment
from agcon.runtimes.codex.settings import CodexSettings
from agcon.runtimes.endpoints import is_an_address
from agcon.runtimes.relay import Upstream

TOKEN_VARIABLE = "AGCON_RELAY_TOKEN"
OWN_PROVIDER = "agcon"
OPENAI_URL = "https://api.openai.com/v1"

_OTHER_SIGN_INS = ("auth", "aws", "gateway_oauth", "credential_file", "requires_openai_auth")
_CHOOSES_A_PROVIDER = re.compile(r"model_provider|profile|^-p$|^--oss$")


@dataclass(frozen=True)
class Route:
    provider: str
    """Its id in Codex, which will not continue a thread under another."""
    url: str = field(repr=False)
    model: str | None
    key_variable: str | None = None
    key: str | None = field(default=None, repr=False)

    @property
    def priced_by(self) -> str:
        at_openai = urlsplit(self.url).hostname == urlsplit(OPENAI_URL).hostname
        return "openai" if at_openai else "openai-compatible"

    def upstream(self, agent: str, environment: Environment) -> Upstream:
        """Raises `SettingsError` if the key's variable is not set."""
        found = Upstream.of(agent, self.priced_by, self.url, self.key_variable, environment)
        return found if self.key_variable else replace(found, key=self.key)

    def arguments(self, relay: str) -> tuple[str, ...]:
        """For the command line, where they also cover the calls that belong to no thread."""
        table: dict[str, object] = {"base_url": relay, "env_key": TOKEN_VARIABLE}
        chosen: tuple[str, ...] = ()
        if self.provider == OWN_PROVIDER:
            # By default one 500 is sent 30 times, and each would count against the cap.
            table |= {"name": OWN_PROVIDER, "request_max_retries": 0, "stream_max_retries": 0}
            chosen = ("-c", f'model_provider="{OWN_PROVIDER}"')
        keys = ", ".join(f"{key} = {json.dumps(value)}" for key, value in table.items())
        name = json.dumps(self.provider, ensure_ascii=False)
        return *chosen, "-c", f"model_providers={{{name} = {{{keys}}}}}"


def route_of(settings: CodexSettings, caller: Mapping[str, str]) -> Route | None:
    """None for a server, and for a sign-in that Codex keeps itself, such as a subscription."""
    if settings.url:
        return None
    config = _own_config({**caller, **settings.env})
    model = settings.model or _text(config.get("model"))
    if settings.base_url or settings.api_key_env:
        return Route(OWN_PROVIDER, settings.base_url or OPENAI_URL, model, settings.api_key_env)
    if "profile" in config or any(map(_CHOOSES_A_PROVIDER.search, settings.command[1:])):
        return None
    match config:
        case {"model_provider": str(name), "model_providers": dict(providers)}:
            return _of_provider(name, providers.get(name), model)
    return None


def _of_provider(name: str, provider: object, model: str | None) -> Route | None:
    if not isinstance(provider, dict) or any(map(provider.get, _OTHER_SIGN_INS)):
        return None
    tables = (provider.get(key) for key in ("http_headers", "env_http_headers"))
    headers = {header.lower() for table in tables if isinstance(table, dict) for header in table}
    url = _text(provider.get("base_url"))
    if "authorization" in headers or not (url and is_an_address(url)):
        return None
    key = _text(provider.get("experimental_bearer_token"))
    return Route(name, url, model, _text(provider.get("env_key")), key)


def _own_config(environment: Mapping[str, str]) -> dict[str, Any]:
    """Codex's `config.toml`. What is wrong with it is left for Codex to say."""
    if not (home := environment.get("CODEX_HOME")) and not environment.get("HOME"):
        return {}
    path = Path(home or Path(environment["HOME"], ".codex"), "config.toml")
    try:
        return _parsed(path.read_bytes())
    except (OSError, ValueError, RecursionError):
        return {}


@functools.lru_cache(maxsize=16)
def _parsed(content: bytes) -> dict[str, Any]:
    return tomllib.loads(content.decode())


def _text(value: object) -> str | None:
    return value if isinstance(value, str) else None
