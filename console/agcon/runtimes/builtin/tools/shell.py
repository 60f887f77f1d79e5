"""The `shell` tool."""

from agcon.model.base import EntryId, Environment
from agcon.model.values import ToolResult
from agcon.model.world import Place
from agcon.runtimes import running
from agcon.runtimes.builtin.tools.catalog import Shell
from agcon.runtimes.interface import Turn
from agcon.runtimes.sandbox.bubblewrap import Sandbox


async def run_shell(
    turn: Turn,
    call: EntryId,
    tool: Shell,
    place: Place,
    environment: Environment,
    sandbox: Sandbox | None = None,
) -> ToolResult:
    """Records the start and the result. If cancelled, it leaves the command to the host."""
    words = [place.shell, "-c", tool.command]
    if sandbox:
        words = sandbox.around(words, place.directory)
    command = running.Command(words, place.directory, environment, tool.timeout_s)
    return await running.conclude(turn, call, await running.run(turn, call, command))
