"""Running a command that the settings declare."""

import asyncio
import json
from dataclasses import replace
from pathlib import Path, PurePosixPath

from agcon.model.base import EntryId, JsonObject, new_entry_id
from agcon.model.values import ToolResult
from agcon.runtimes import running
from agcon.runtimes.interface import Turn
from agcon.runtimes.tools import landing, templates
from agcon.runtimes.tools.declared import CommandTool
from agcon.runtimes.tools.faults import RefusedError
from agcon.runtimes.tools.scope import Scope


async def run(
    turn: Turn, call: EntryId, tool: CommandTool, arguments: JsonObject, scope: Scope
) -> ToolResult:
    """Records the start and the result. Raises `ArgumentError` or `RefusedError` before either."""
    values = tool.defaults | arguments
    trusted = [*tool.enumerated, *templates.PLACES]
    words = templates.filled(tool.command[1:], values | scope.places, trusted)
    command = running.Command(
        words=[scope.program(tool), *words],
        directory=str(scope.workspace),
        environment=scope.environment(tool),
        timeout_s=tool.timeout_s,
        input=json.dumps(values, ensure_ascii=False).encode() + b"\n",
    )
    if target := tool.save_to and landing.place(tool.save_to, values, scope):
        kept = Path(turn.assignment.output_dir, f"{call}-{new_entry_id()}.stdout")
        command = replace(command, stdout=kept)
    try:
        ran = await running.run(turn, call, command)
    except OSError as error:
        raise RefusedError(str(error.strerror or error)) from None
    if target and command.stdout:
        result = await asyncio.to_thread(_landed, ran.result, command.stdout, scope, target)
        ran = ran._replace(result=result)
    return await running.conclude(turn, call, ran)


def _landed(result: ToolResult, kept: Path, scope: Scope, target: PurePosixPath) -> ToolResult:
    """Only whole output lands, so a failure never replaces a good file with half of one."""
    outcome, told = result.outcome, f"Nothing was saved to {target}."
    if outcome == "ok":
        try:
            told = landing.land(kept, scope.workspace, target)
        except OSError as error:
            outcome, told = "error", f"It ran, but {target} could not be saved: {error.strerror}."
    if outcome != "ok" and kept.stat().st_size:
        told += f" Its output is in {kept}: {landing.sample(kept)}"
    else:
        kept.unlink()
    output = f"{told}\n{result.output}".rstrip()
    return result.model_copy(update={"outcome": outcome, "output": output})
