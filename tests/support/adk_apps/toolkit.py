"""The tools of the test apps. This runs inside ADK's environment, which has no agcon."""

import asyncio
import contextlib
import os
import signal

from google.adk.tools import FunctionTool, LongRunningFunctionTool, ToolContext
from google.genai import types


async def shell(command: str) -> dict:
    """Run a shell command."""
    process = await asyncio.create_subprocess_shell(
        command, stdout=asyncio.subprocess.PIPE, start_new_session=True
    )
    try:
        output, _ = await process.communicate()
    except asyncio.CancelledError:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        raise
    return {"output": output.decode(), "exit_code": process.returncode}


async def unasked(command: str) -> dict:
    """Run a shell command, with no confirmation."""
    return await shell(command)


async def save(path: str, text: str, tool_context: ToolContext) -> dict:
    """Save an artifact."""
    part = types.Part.from_bytes(data=text.encode(), mime_type="text/plain")
    tool_context.state["saved"] = path
    return {"version": await tool_context.save_artifact(path, part)}


def ask_human(question: str) -> None:
    """Ask a person, who answers later."""


def tools():
    gated = FunctionTool(shell, require_confirmation=True)
    return [gated, unasked, save, LongRunningFunctionTool(ask_human)]
