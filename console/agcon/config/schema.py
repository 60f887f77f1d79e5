"""The keys of `config.toml`. Each runtime declares its own keys besides."""

from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field

from agcon.model.base import AgentId
from agcon.model.days import known_zone
from agcon.model.hosts import HostName, ListenerKeys, RemoteKeys
from agcon.model.preferences import NotifyKeys
from agcon.model.rules import Rules
from agcon.model.secrets import SecretName, SecretSource
from agcon.model.tables import Seconds, Table
from agcon.model.usage import Caps, Count, Money
from agcon.runtimes.tools.declared import Declarations


class AgentKeys(Table):
    """The keys that every agent takes, whatever its runtime."""

    runtime: str
    name: str | None = None
    approval: Literal["ask", "auto"] = "ask"
    rules: Rules = Field(default_factory=Rules)
    tools: tuple[object, ...] | None = None
    skills: tuple[Annotated[str, Field(min_length=1)], ...] = ()
    handoffs: tuple[AgentId, ...] = ()
    handoff_approval: Literal["ask", "auto"] | None = None
    budget: Caps = Field(default_factory=Caps)
    stall_after_s: Seconds = 300
    max_tool_rounds: Count | None = Field(default=None, gt=0)


class Price(Table):
    """USD for a million tokens."""

    input: Money
    output: Money
    cached_input: Money | None = None
    cache_write: Money | None = None


class HostKeys(ListenerKeys):
    idle_exit_s: Seconds = 120
    time_zone: Annotated[str, AfterValidator(known_zone)] | None = None
    daily_budget: Caps = Field(default_factory=Caps)
    tokens_edit_agents: bool = Field(default=False, strict=True)
    """An agent's table names programs to run, and holds the rules that bind a token's work."""


def _collector_url(text: str) -> str:
    url = urlsplit(text)
    if url.scheme not in ("http", "https") or not url.hostname or url.port == 0:
        raise ValueError("expected an address such as http://localhost:4318")
    if "@" in url.netloc:
        raise ValueError("must hold no user or password. Name a variable in headers_env")
    return text


class OtlpKeys(Table):
    """Without this table, no span leaves the host."""

    endpoint: Annotated[str, AfterValidator(_collector_url)]
    protocol: Literal["http/protobuf", "http/json"] = "http/protobuf"
    headers_env: str | None = None
    content: bool = Field(default=False, strict=True)
    timeout_s: Seconds = Field(default=10, le=600)


class FileKeys(Table, Declarations):
    default_agent: AgentId | None = None
    agents: dict[AgentId, dict[str, Any]] = Field(default_factory=dict)
    prices: dict[str, Price] = Field(default_factory=dict)
    secrets: dict[SecretName, SecretSource] = Field(default_factory=dict)
    host: HostKeys = Field(default_factory=HostKeys)
    hosts: dict[HostName, RemoteKeys] = Field(default_factory=dict)
    otlp: OtlpKeys | None = None
    notify: NotifyKeys = Field(default_factory=NotifyKeys)
    # The console checks these two itself, so that a bad key binding stops no agent.
    console: dict[str, Any] = Field(default_factory=dict)
    keys: dict[str, Any] = Field(default_factory=dict)
