"""Where one agent's model calls really go."""

from dataclasses import dataclass, field
from typing import Self

from agcon.model.base import Environment
from agcon.runtimes.endpoints import SHORTEST_KEY, Endpoint, find_key, shown
from agcon.runtimes.proxies import bypassing, proxy_for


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

    @classmethod
    def at(cls, found: Endpoint, environment: Environment) -> Self:
        return cls(found.provider, found.url, found.key, found.key_variable, environment)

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
        return bypassing(kept, "127.0.0.1")

    def without_key(self, text: str) -> str:
        if self.key and len(self.key) >= SHORTEST_KEY:
            return text.replace(self.key, "[the key]")
        return text

    def proxy(self) -> str | None:
        return proxy_for(self.url, self.environment)
