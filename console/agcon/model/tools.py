"""Tools as an agent's settings refer to them, and as a runtime is given them."""

from typing import Literal

from pydantic import ConfigDict

from agcon.model.base import Frozen, JsonObject

Origin = Literal["built-in", "command", "mcp", "gateway", "skills"]


class GatewayReference(Frozen):
    """An action of an integration, in the shape that Agenta's `/tools/resolve` takes."""

    model_config = ConfigDict(extra="forbid")

    type: Literal["gateway"] = "gateway"
    provider: str
    integration: str
    action: str
    connection: str
    name: str | None = None

    @property
    def call_ref(self) -> str:
        return f"tools.{self.provider}.{self.integration}.{self.action}.{self.connection}"


Reference = str | GatewayReference


class ToolSpec(Frozen):
    name: str
    """What the model calls it, and what approval rules match."""
    call_ref: str
    """What it is, whatever its name: `command.NAME`, `mcp.SERVER.TOOL`, or the gateway's own."""
    origin: Origin
    description: str
    input_schema: JsonObject
    read_only: bool = False
    secrets: tuple[str, ...] = ()
    """By name."""
