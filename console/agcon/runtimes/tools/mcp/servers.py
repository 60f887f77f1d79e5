"""One conversation's MCP servers. They are kept between its runs, since they may hold state."""

import asyncio
import importlib
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from agcon.model.errors import suggest
from agcon.model.tools import ToolSpec
from agcon.runtimes.tools import templates
from agcon.runtimes.tools.declared import McpServer
from agcon.runtimes.tools.faults import RefusedError, UnansweredError
from agcon.runtimes.tools.mcp.client import Client, Offer
from agcon.runtimes.tools.mcp.stdio import StdioLink
from agcon.runtimes.tools.naming import model_name
from agcon.runtimes.tools.scope import Scope


@dataclass
class _Session:
    client: Client
    terms: object = field(repr=False)
    """What it was opened with."""


class Servers:
    """Methods raise `RefusedError` or `UnansweredError`."""

    can_restore = True

    def __init__(self) -> None:
        self._sessions: dict[str, _Session] = {}
        self._opening: dict[str, asyncio.Lock] = {}

    async def specs(
        self, name: str, server: McpServer, picked: Sequence[str], scope: Scope
    ) -> list[ToolSpec]:
        client = await self.client(name, server, scope)
        try:
            async with asyncio.timeout(server.start_timeout_s):
                offers = await client.offers()
        except TimeoutError:
            raise RefusedError(f"it listed no tools in {server.start_timeout_s:g} s") from None
        _require_all(offers, [*picked, *server.read_only])
        return [_spec(name, server, one) for one in offers if one.name in picked or not picked]

    async def client(self, name: str, server: McpServer, scope: Scope) -> Client:
        """It starts the server anew if it has died, or if what it is given has changed."""
        given = scope.environment(server) if server.command else _headers(server, scope)
        terms = (server, given, scope.workspace)
        async with self._opening.setdefault(name, asyncio.Lock()):
            kept = self._sessions.get(name)
            if kept and kept.client.link.alive and kept.terms == terms:
                return kept.client
            await self._close(name)
            client = await _linked(server, scope)
            self._sessions[name] = session = _Session(client, terms=None)
            try:
                async with asyncio.timeout(server.start_timeout_s):
                    await client.greet()
            except TimeoutError:
                raise RefusedError(f"it did not answer in {server.start_timeout_s:g} s") from None
            except UnansweredError as error:  # No tool has been called yet.
                raise RefusedError(str(error)) from None
            session.terms = terms
            return client

    @property
    def worth_keeping(self) -> bool:
        return any(one.terms and one.client.link.alive for one in self._sessions.values())

    async def prune(self, wanted: Collection[str]) -> None:
        """End those that are not wanted, and those that were left in the middle of something."""
        sound = {name for name, one in self._sessions.items() if one.client.link.alive}
        await asyncio.gather(*map(self._close, self._sessions.keys() - (sound & set(wanted))))

    async def close(self) -> None:
        await self.prune(())

    async def _close(self, name: str) -> None:
        if session := self._sessions.pop(name, None):
            await session.client.link.close()


async def _linked(server: McpServer, scope: Scope) -> Client:
    if server.command:
        client, here = Client(root=str(scope.workspace)), str(scope.workspace)
        words = [templates.fill(word, scope.places) for word in server.command[1:]]
        command = [scope.program(server), *words]
        client.link = await StdioLink.start(client, command, here, scope.environment(server))
        return client
    await asyncio.to_thread(importlib.import_module, "agcon.runtimes.tools.mcp.http")
    from agcon.runtimes.tools.mcp.http import HttpLink
    from agcon.runtimes.transport.http.web import Site

    assert server.url
    client = Client(root=None)
    client.link = HttpLink(client, Site(server.url, _headers(server, scope), scope.caller))
    return client


def _headers(server: McpServer, scope: Scope) -> dict[str, str]:
    return {name: templates.fill(text, scope.secrets) for name, text in server.headers.items()}


def _require_all(offers: Sequence[Offer], named: Sequence[str]) -> None:
    counts = Counter(offer.name for offer in offers)
    if not counts:
        raise RefusedError("it offers no tools")
    if twice := [name for name, count in counts.items() if count > 1]:
        raise RefusedError(f"it offers '{twice[0]}' twice")
    for name in named:
        if name not in counts:
            raise RefusedError(f"it has no tool '{name}'. {suggest(name, counts)}")


def _spec(name: str, server: McpServer, offer: Offer) -> ToolSpec:
    hinted = bool(offer.annotations and offer.annotations.read_only)
    return ToolSpec(
        name=model_name(name, offer.name),
        call_ref=f"mcp.{name}.{offer.name}",
        origin="mcp",
        description=offer.description or "",
        input_schema=offer.input_schema,
        read_only=offer.name in server.read_only or (server.trust_hints and hinted),
        secrets=server.secrets,
    )
