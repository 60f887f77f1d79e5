"""A whole runtime: a Chat Completions loop with one tool, written against `agcon.sdk` alone."""

import asyncio
import contextlib
import json
import os
import signal
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from subprocess import DEVNULL, PIPE, STDOUT
from typing import Any

import aiohttp

from agcon import sdk
from agcon.sdk import entries, events

Json = dict[str, Any]

SHELL = {
    "name": "shell",
    "description": "Run a shell command in the workspace.",
    "parameters": {
        "type": "object",
        "properties": {"command": {"type": "string"}},
        "required": ["command"],
    },
}


class TinySettings(sdk.RuntimeSettings):
    base_url: str
    model: str


class Tiny(sdk.Runtime):
    settings = TinySettings
    capabilities = sdk.Capabilities(
        reads_history=True,
        gates_model_calls=True,
        caps=frozenset({"usd", "tokens", "model_calls"}),
    )

    async def run(self, turn: sdk.Turn) -> sdk.Outcome:
        return await Loop(turn).to_its_end()

    def model(self, agent: sdk.Agent) -> str:
        return TinySettings.model_validate(agent.settings).model


class ModelError(Exception):
    pass


@dataclass
class Reply:
    text: str = ""
    calls: dict[int, Json] = field(default_factory=dict)
    tokens: sdk.Tokens | None = None
    finished: bool = False


class Loop:
    """It keeps nothing between runs. Each request is made from the host's history."""

    def __init__(self, turn: sdk.Turn) -> None:
        self.turn, self.job = turn, turn.assignment
        self.settings = TinySettings.model_validate(self.job.agent.settings)

    async def to_its_end(self) -> sdk.Outcome:
        for left in self.job.open_calls:
            await self.settle(left.id, left.call, cleared=left.cleared)
        await self.turn.take_messages()
        while model_call := await self.turn.begin_model_call(self.settings.model):
            try:
                reply = await self.ask_model(model_call)
                calls = [events.ToolProposed(call=tool_call(made)) for made in reply.calls.values()]
            except (ModelError, aiohttp.ClientError, ValueError) as error:
                await self.turn.record(events.ModelCallEnded(id=model_call, error=str(error)))
                return sdk.Failed(message=str(error))
            await self.turn.record(
                events.ModelCallEnded(id=model_call, tokens=reply.tokens), *calls
            )
            if not calls:
                return sdk.Completed(answer=reply.text or None)
            for proposed in calls:
                await self.settle(proposed.id, proposed.call, cleared=False)
        return sdk.Paused()

    async def ask_model(self, model_call: sdk.EntryId) -> Reply:
        request = {
            "model": self.settings.model,
            "messages": list(messages(await self.turn.history())),
            "tools": [{"type": "function", "function": SHELL}],
            "stream": True,
            "stream_options": {"include_usage": True},
        }
        reply, block = Reply(), sdk.new_entry_id()
        url, no_limit = f"{self.settings.base_url}/chat/completions", aiohttp.ClientTimeout()
        async with aiohttp.request("POST", url, json=request, timeout=no_limit) as response:
            if not response.ok:
                raise ModelError(f"HTTP {response.status}: {await response.text()}")
            async for line in response.content:
                if line.startswith(b"data: {"):
                    text = absorb(reply, json.loads(line.removeprefix(b"data: ")))
                    self.turn.write(block, "text", text, model_call)
        if not reply.finished:
            raise ModelError("The model's reply was cut off.")
        return reply

    async def settle(self, entry: sdk.EntryId, call: sdk.ToolCall, *, cleared: bool) -> None:
        if not cleared and (await self.turn.ask(sdk.Approval(call=entry))).action == "deny":
            return  # The host has recorded the denial, with its reason, as the result.
        await self.turn.record(events.ToolStarted(id=entry))
        result = await self.shell(str(call.arguments["command"]))
        await self.turn.record(events.ToolEnded(id=entry, result=result))

    async def shell(self, command: str) -> sdk.ToolResult:
        process = await asyncio.create_subprocess_shell(
            command,
            cwd=self.job.workspace.path,
            env=self.job.environment,
            stdin=DEVNULL,
            stdout=PIPE,
            stderr=STDOUT,
            start_new_session=True,
        )
        try:
            output, _ = await process.communicate()
        except asyncio.CancelledError:
            self.end(process.pid)
            raise
        text = output.decode(errors="replace")
        return sdk.ToolResult(outcome="error" if process.returncode else "ok", output=text)

    def end(self, group: int) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(group, signal.SIGKILL)


def absorb(reply: Reply, chunk: Json) -> str:
    """Add a chunk to the reply, and return its text."""
    if usage := chunk.get("usage"):
        cached = (usage.get("prompt_tokens_details") or {}).get("cached_tokens", 0)
        reply.tokens = sdk.Tokens(
            input=usage["prompt_tokens"], cached=cached, output=usage["completion_tokens"]
        )
    text = ""
    for choice in chunk.get("choices", ()):
        reply.finished |= bool(choice.get("finish_reason"))
        text += choice["delta"].get("content") or ""
        for piece in choice["delta"].get("tool_calls") or ():
            made = reply.calls.setdefault(piece["index"], {"name": "", "arguments": ""})
            for key in made:
                made[key] += piece["function"].get(key) or ""
    reply.text += text
    return text


def tool_call(made: Json) -> sdk.ToolCall:
    match made["name"], json.loads(made["arguments"]):
        case "shell", {"command": str(command)}:
            arguments: Json = {"command": command}
            return sdk.ToolCall(name="shell", arguments=arguments, title=command, owned=True)
    raise ModelError(f"The model made a call that no tool takes: {made}")


def messages(history: Sequence[entries.Entry]) -> Iterator[Json]:
    for entry in history:
        match entry:
            case entries.MessageEntry():
                yield {"role": "user", "content": entry.text}
            case entries.TextEntry(channel="text"):
                yield {"role": "assistant", "content": entry.text}
            case entries.ToolEntry(result=sdk.ToolResult() as result):
                function = {"name": entry.call.name, "arguments": json.dumps(entry.arguments)}
                call = {"id": entry.id, "type": "function", "function": function}
                yield {"role": "assistant", "tool_calls": [call]}
                output = f"[{result.outcome}] {result.output}"
                yield {"role": "tool", "tool_call_id": entry.id, "content": output}
