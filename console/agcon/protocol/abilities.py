"""What an agent can do, as titled sections of plain rows that any client can lay out."""

from typing import Literal

from agcon.model.base import AgentId, Frozen
from agcon.protocol.base import Returns


class Section(Frozen):
    key: str
    """For scripts: `tools`, `skills`, `rules`, `sandbox` or `handoffs`. More may come."""
    title: str
    columns: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...] = ()
    """One cell for each column. It is outside text, and a cell is one line."""
    note: str | None = None
    """A sentence under the rows. A section with no rows always has one."""


class Abilities(Frozen):
    agent: AgentId
    name: str
    runtime: str
    model: str | None
    problem: str | None
    """Why a run would be refused now."""
    sections: tuple[Section, ...]


class DescribeAgent(Frozen, Returns[Abilities]):
    """It resolves the tools as a run would, so it waits for MCP servers and the gateway."""

    type: Literal["describe_agent"] = "describe_agent"
    agent: AgentId
    workspace: str | None = None
    """An absolute path on the host, whose skills and `AGENTS.md` are then included."""
