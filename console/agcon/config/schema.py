"""The keys of `config.toml`. Each runtime declares its own keys besides."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from agcon.model.base import AgentId
from agcon.model.days import known_zone
from agcon.model.usage import Caps, Count, Money

Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False, strict=True)]


class Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class AgentKeys(Table):
    """The keys that every agent takes, whatever its runtime."""

    runtime: str
    name: str | None = None
    approval: Literal["ask", "auto"] = "ask"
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


class HostKeys(Table):
    idle_exit_s: Seconds = 120
    time_zone: Annotated[str, AfterValidator(known_zone)] | None = None
    daily_budget: Caps = Field(default_factory=Caps)


class FileKeys(Table):
    default_agent: AgentId | None = None
    agents: dict[AgentId, dict[str, Any]] = Field(default_factory=dict)
    prices: dict[str, Price] = Field(default_factory=dict)
    host: HostKeys = Field(default_factory=HostKeys)
