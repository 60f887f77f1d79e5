"""Where one agent's model calls really go."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self
from urllib.parse import urlsplit

from agcon.model.base import Environment
from agcon.runtimes.endpoints import SHORTEST_KEY, find_key, is_this_machine, shown


@dataclass(frozen=True)
class Upstream:
    provider: str
    """Calls are priced as `provider:model`: `openai`, `anthropic`, `openai-compatible`."""
    url: str = field(repr=False)
    """The base URL. The path that the program adds to the relay's is added to it."""
    key: str | None = field(default=None, repr=False)
    key_variable: str | None = None
    environment: Environment = field(default_factory=dict, repr=False, compare=False)
    """The caller's, for its proxy and its certificates."""

    @classmethod
    def of(
        cls, agent: str, provider: str, url: str, key_variable: str | None, environment: Environment
    ) -> Self:
        """Raises `SettingsError` if the key's variable is not set, so it suits `Runtime.check`."""
        key = find_key(agent, [key_variable], environment)[1] if key_variable else None
        return cls(provider, url, key, key_variable, environment)

    @property
    def address(self) -> str:
        return shown(self.url)

    def priced_as(self, model: str) -> str:
        return f"{self.provider}:{model}"

    def hidden_from(self, environment: Environment) -> dict[str, str]:
        """An environment for the program: without the key, and with no proxy before the relay."""
        kept = {
            name: value
            for name, value in environment.items()
            if name != self.key_variable and self.without_key(value) == value
        }
        if any(name.lower() in ("http_proxy", "https_proxy", "all_proxy") for name in kept):
            direct = _either_case(kept, "no_proxy")
            if direct != "*":
                kept["no_proxy"] = kept["NO_PROXY"] = f"{direct},127.0.0.1".lstrip(",")
        return kept

    def without_key(self, text: str) -> str:
        if self.key and len(self.key) >= SHORTEST_KEY:
            return text.replace(self.key, "[the key]")
        return text

    def proxy(self) -> str | None:
        parts = urlsplit(self.url)
        host = parts.hostname or ""
        listed = _either_case(self.environment, "no_proxy").lower().split(",")
        direct = {name.strip().removeprefix("*.").lstrip(".") for name in listed} - {""}
        if is_this_machine(host) or "*" in direct or f"{host}:{parts.port}" in direct:
            return None
        if any(f".{host}".endswith(f".{name}") for name in direct):
            return None
        proxy = _either_case(self.environment, f"{parts.scheme}_proxy")
        proxy = proxy or _either_case(self.environment, "all_proxy")
        return (proxy if "://" in proxy else f"http://{proxy}") if proxy else None


def _either_case(environment: Mapping[str, str], name: str) -> str:
    return environment.get(name) or environment.get(name.upper(), "")
