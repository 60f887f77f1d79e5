"""From an agent's references to the tools of one run: all of them, or none and the cause."""

import asyncio
import contextlib
import importlib
from collections.abc import AsyncIterator, Coroutine, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from agcon.model.agents import Agent
from agcon.model.base import storable
from agcon.model.errors import SettingsError
from agcon.model.secrets import masked
from agcon.model.tools import ToolSpec
from agcon.runtimes.interface import Runtime
from agcon.runtimes.paths import path_of
from agcon.runtimes.secrets import known
from agcon.runtimes.tools import schemas
from agcon.runtimes.tools.declared import Declarations, GatewayKeys
from agcon.runtimes.tools.faults import RefusedError, UnansweredError
from agcon.runtimes.tools.guidance import Guidance
from agcon.runtimes.tools.mcp.servers import Servers
from agcon.runtimes.tools.scope import Scope
from agcon.runtimes.tools.selection import Selection, select
from agcon.runtimes.tools.toolbox import Toolbox
from agcon.runtimes.transport.pool import Pool

if TYPE_CHECKING:
    from agcon.runtimes.tools.gateway import Gateway


class Resolver:
    """One serves the whole host."""

    def __init__(self) -> None:
        self._pool = Pool[Servers]()

    @contextlib.asynccontextmanager
    async def resolved(
        self,
        agent: Agent,
        runtime: Runtime,
        declared: Declarations,
        scope: Scope,
        *,
        keep: bool = True,
    ) -> AsyncIterator[Toolbox]:
        """Raises `SettingsError`. With `keep`, MCP servers wait for the conversation's next run."""
        own = runtime.own_tools(agent)
        picked = select(agent.tools, declared, [spec.name for spec in own])
        key = (scope.conversation, scope.agent)
        servers = await self._pool.take(key) or Servers()
        box = Toolbox(scope, declared, servers, Guidance(scope))
        box.own = tuple(spec for spec in own if spec.name in picked.built_in)
        try:
            await servers.prune(picked.servers)
            await _fill(box, agent, picked, runtime.capabilities_of(agent).takes_guidance)
            yield box
        finally:
            if keep and servers.worth_keeping:
                self._pool.keep(key, servers)
                await servers.prune(picked.servers)
            else:
                await asyncio.shield(self._pool.discard(key, servers))

    async def close(self) -> None:
        await self._pool.close()


async def _fill(box: Toolbox, agent: Agent, picked: Selection, from_workspace: bool) -> None:
    sources: list[Coroutine[Any, Any, list[ToolSpec]]] = [
        *(_of_server(box, name, tools) for name, tools in picked.servers.items()),
        *([_of_gateway(box, picked)] if picked.gateway else []),
    ]
    if picked.commands or agent.skills or from_workspace:
        sources.insert(0, asyncio.to_thread(_on_disk, box, agent, picked, from_workspace))
    found = await asyncio.gather(*sources, return_exceptions=True)
    if errors := [one for one in found if isinstance(one, BaseException)]:
        if unexpected := [one for one in errors if not isinstance(one, SettingsError)]:
            raise unexpected[0]
        raise _refusal(agent, " ".join(map(str, errors)))
    specs = [_as_offered(spec) for one in found if isinstance(one, list) for spec in one]
    if specs and (flaw := await asyncio.to_thread(_flaw_among, specs)):
        raise _refusal(agent, flaw)
    box.specs = {spec.name: spec for spec in specs}


def _on_disk(box: Toolbox, agent: Agent, picked: Selection, from_workspace: bool) -> list[ToolSpec]:
    scope, specs = box.scope, []
    for name in picked.commands:
        tool = box.declared.tools[name]
        with _blaming(f"Tool {name}"):
            scope.program(tool)
        spec = ToolSpec(
            name=name,
            call_ref=f"command.{name}",
            origin="command",
            **tool.model_dump(include={"description", "input_schema", "read_only", "secrets"}),
        )
        specs.append(spec)
    box.guidance.add_named([scope.settings_dir / path_of(f, scope.caller) for f in agent.skills])
    if from_workspace:
        box.guidance.add_workspace()
    return [*specs, box.guidance.spec()] if box.guidance.skills else specs


async def _of_server(box: Toolbox, name: str, picked: Sequence[str]) -> list[ToolSpec]:
    with _blaming(f"MCP server {name}"):
        return await box.servers.specs(name, box.declared.mcp[name], picked, box.scope)


async def _of_gateway(box: Toolbox, picked: Selection) -> list[ToolSpec]:
    keys = box.declared.gateway
    assert keys
    with _blaming("The gateway"):
        box.gateway = await _gateway(keys, box.scope)
        specs = await box.gateway.resolve(picked.gateway)
    secrets = (keys.secret,) if keys.secret else ()
    return [spec.model_copy(update={"secrets": secrets}) for spec in specs]


async def _gateway(keys: GatewayKeys, scope: Scope) -> "Gateway":
    await asyncio.to_thread(importlib.import_module, "agcon.runtimes.tools.gateway")
    from agcon.runtimes.tools.gateway import Gateway
    from agcon.runtimes.transport.http.web import Site

    headers = {"Authorization": f"ApiKey {scope.secrets[keys.secret]}"} if keys.secret else {}
    return Gateway(Site(keys.url, headers, scope.caller), keys.project)


def _as_offered(spec: ToolSpec) -> ToolSpec:
    """Providers refuse a schema with no type or properties. A server may echo its token."""
    schema = {"type": "object", "properties": {}, **spec.input_schema}
    shown = masked(storable(spec.model_copy(update={"input_schema": schema})), known.mask())
    return shown.model_copy(update={"call_ref": spec.call_ref, "secrets": spec.secrets})


def _flaw_among(specs: Sequence[ToolSpec]) -> str | None:
    by_name: dict[str, ToolSpec] = {}
    for spec in specs:
        if (first := by_name.setdefault(spec.name, spec)) is not spec:
            return (
                f"{first.call_ref} and {spec.call_ref} clash: both would be called {spec.name}. "
                "Rename one, or leave one out."
            )
        if flaw := schemas.flaw_in(spec.input_schema):
            return f"The input schema of {spec.call_ref} is not valid: {flaw}."
    return None


def _refusal(agent: Agent, why: str) -> SettingsError:
    return SettingsError(known.mask().text(f"Agent {agent.id} cannot have all its tools. {why}"))


@contextlib.contextmanager
def _blaming(source: str) -> Iterator[None]:
    try:
        yield
    except (RefusedError, UnansweredError) as error:
        words = str(error).rstrip(".")
        raise SettingsError(f"{source}: {words}{'' if words.endswith('?') else '.'}") from None
