"""The agents' MCP servers, which the SDK leaves to its caller to connect."""

import contextlib
from collections.abc import AsyncIterator
from typing import Any

from agcon.runtimes.guest.inside.turn import UnfitError
from agcon.runtimes.openai_agents.inside.loading import described


@contextlib.asynccontextmanager
async def connected(agents: list[Any]) -> AsyncIterator[None]:
    """Those of these agents, and of the agents that they use as tools, for one run."""
    reached = list(agents)
    for agent in reached:
        for inner in (getattr(tool, "_agent_instance", None) for tool in agent.tools):
            if inner is not None and not any(inner is known for known in reached):
                reached.append(inner)
    servers = {id(server): server for agent in reached for server in agent.mcp_servers}
    async with contextlib.AsyncExitStack() as stack:
        for server in servers.values():
            if getattr(server, "session", None) is None:
                try:
                    await server.connect()
                except Exception as error:
                    words = f"The MCP server {server.name} did not connect: {described(error)}."
                    raise UnfitError(words) from None
                stack.push_async_callback(server.cleanup)
        yield
