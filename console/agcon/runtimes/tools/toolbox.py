"""The resolved tools of one run, and the one place in which any of them is carried out."""

import asyncio
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from agcon.model import events as ev
from agcon.model.base import EntryId, JsonObject
from agcon.model.tools import ToolSpec
from agcon.model.values import ToolResult
from agcon.runtimes.attachments import saver
from agcon.runtimes.interface import Turn
from agcon.runtimes.progress import Progress
from agcon.runtimes.results import TAIL_CHARACTERS
from agcon.runtimes.secrets import known
from agcon.runtimes.tools import commands, results, schemas
from agcon.runtimes.tools.declared import Declarations
from agcon.runtimes.tools.faults import RefusedError, UnansweredError
from agcon.runtimes.tools.guidance import Guidance
from agcon.runtimes.tools.mcp.client import result_of
from agcon.runtimes.tools.mcp.servers import Servers
from agcon.runtimes.tools.scope import Scope
from agcon.runtimes.tools.templates import ArgumentError

if TYPE_CHECKING:
    from agcon.runtimes.tools.gateway import Gateway


@dataclass
class Toolbox:
    scope: Scope
    declared: Declarations
    servers: Servers
    guidance: Guidance
    gateway: "Gateway | None" = None
    specs: dict[str, ToolSpec] = field(default_factory=dict)
    own: tuple[ToolSpec, ...] = ()
    """Those of the runtime's own tools that the agent has. The runtime runs them."""

    async def run(self, turn: Turn, call: EntryId, name: str, arguments: JsonObject) -> ToolResult:
        """Records the start before it acts, and the result before it returns.

        Raises `UnansweredError`, with no result on record, if the call may have had its effect.
        """
        spec = self.specs[name]
        arguments = schemas.without_idle_nulls(spec, arguments)
        try:
            # Again, since the operator may have edited them.
            if objection := await asyncio.to_thread(schemas.objection, spec, arguments):
                result = ToolResult(outcome="error", output=objection)
            elif spec.origin == "command":
                tool = self.declared.tools[name]
                return await commands.run(turn, call, tool, arguments, self.scope)
            else:
                result = await self._request(turn, call, spec, arguments)
        except ArgumentError as error:
            result = ToolResult(outcome="error", output=f"Not run. {error}")
        except (RefusedError, UnansweredError) as error:
            if isinstance(error, UnansweredError) and not spec.read_only:
                raise
            result = ToolResult(outcome="error", output=f"{spec.call_ref} failed: {error}")
        folder = Path(turn.assignment.output_dir)
        result = await asyncio.to_thread(results.bounded, call, result, folder, known.mask())
        await turn.record(ev.ToolEnded(id=call, result=result))
        return result

    async def _request(
        self, turn: Turn, call: EntryId, spec: ToolSpec, arguments: JsonObject
    ) -> ToolResult:
        if spec.origin == "mcp":
            return await self._of_server(turn, call, spec, arguments)
        await turn.record(ev.ToolStarted(id=call))
        if spec.origin == "skills":
            text = await asyncio.to_thread(self.guidance.read, arguments)
            return ToolResult(outcome="ok", output=text)
        assert self.gateway
        return await self.gateway.call(call, spec.call_ref, arguments)

    async def _of_server(
        self, turn: Turn, call: EntryId, spec: ToolSpec, arguments: JsonObject
    ) -> ToolResult:
        _, server, tool = spec.call_ref.split(".", 2)
        scope, progress = self.scope, Progress(turn)
        client = await self.servers.client(server, self.declared.mcp[server], scope)
        about: JsonObject = {
            "agcon/workspace": str(scope.workspace),
            "agcon/conversation": scope.conversation,
        }

        def show(text: str) -> None:
            progress.report(
                ev.ToolProgressed(id=call, tail=known.mask().text(text)[-TAIL_CHARACTERS:])
            )

        await turn.record(ev.ToolStarted(id=call))
        try:
            reply = await client.call(call, tool, arguments, about, show)
        finally:
            progress.forget(call)
        save = saver(Path(turn.assignment.output_dir))
        return await result_of(reply, lambda data, kind: save(known.mask().data(data), kind))
