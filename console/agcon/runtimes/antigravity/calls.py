"""The binary's own tool calls: each is on record, and asked about if need be, before it runs."""

import asyncio
import json
from dataclasses import dataclass
from pathlib import Path

from agcon.model import events as ev
from agcon.model.base import EntryId, JsonObject, new_entry_id
from agcon.model.diffs import file_diff
from agcon.model.values import FileDiff, Process, ToolCall, ToolResult
from agcon.runtimes.antigravity import catalog, wire
from agcon.runtimes.interface import Approval, Turn
from agcon.runtimes.results import with_status
from agcon.runtimes.ruling import Ruling

LARGEST_DIFFED_BYTES = 2**20
_TELLS_NOTHING = ("view_file", *catalog.WRITING)
"""For these the SDK reports the model's own summary of the call, not the result."""


@dataclass
class _Running:
    entry: EntryId
    name: str
    arguments: JsonObject
    edited: bool
    before: str | None


class Calls:
    def __init__(self, turn: Turn, process: Process, folder: Path) -> None:
        self._turn, self._process = turn, process
        self._root = Path(turn.assignment.workspace.path or folder).resolve()
        self._readable = self._root, folder.resolve()
        self._running: dict[str | None, _Running] = {}

    async def before(self, asked: wire.BeforeTool, model_call: EntryId | None) -> JsonObject:
        if asked.name == "ask_question":  # The question itself is what the operator sees.
            return {"allow": True}
        entry, arguments = new_entry_id(), catalog.ours(asked.arguments)
        looks = asked.name == "manage_task" and arguments.get("Action") in ("status", "list")
        call = ToolCall(
            name=asked.name,
            arguments=arguments,
            title=catalog.title_of(arguments, self._turn.assignment.workspace.path),
            model_call=model_call,
            provider_id=asked.provider_id,
            read_only=looks or asked.name in catalog.READING,
        )
        diff = await asyncio.to_thread(self._preview, asked.name, arguments)
        unasked = looks or (call.read_only and self._is_readable(arguments))
        self._turn.report(ev.ToolProposed(id=entry, call=call))
        edit = None
        if not unasked or Ruling.within(self._turn.assignment).restrict(call):
            decision = await self._turn.ask(Approval(call=entry, diff=diff))
            if decision.action == "deny":
                return {"reason": decision.denial}
            edit = decision.arguments
        if edit is not None and (dropped := arguments.keys() - edit.keys()):
            words = f"Not run: an edit cannot remove {', '.join(sorted(dropped))} on this runtime."
            self._turn.report(_ended(entry, ToolResult(outcome="error", output=words)))
            return {"reason": f"The operator wanted other arguments: {json.dumps(edit)}"}
        arguments = arguments if edit is None else edit
        before = await asyncio.to_thread(self._content, asked.name, arguments)
        self._running[asked.id] = _Running(entry, asked.name, arguments, edit is not None, before)
        process = self._process if asked.name == "run_command" else None
        await self._turn.record(ev.ToolStarted(id=entry, process=process))
        return {"allow": True, "arguments": edit and catalog.theirs(edit, asked.arguments)}

    async def after(self, ending: wire.AfterTool) -> str | None:
        """Returns what the model has to be told besides the result."""
        if (call := self._running.pop(ending.id, None)) is None:
            return None
        output = ending.output.replace("\r\n", "\n")  # Commands run on a terminal.
        if call.name in _TELLS_NOTHING and not ending.failed:
            output = ""
        command = call.arguments.get("command")
        status = ending.exits.get(command) if isinstance(command, str) else None
        result = ToolResult(
            outcome="error" if ending.failed or status else "ok",
            output=with_status(output, status),
            diffs=await self._changes(call),
        )
        await self._turn.record(_ended(call.entry, result))
        if not call.edited:
            return None
        given = json.dumps(call.arguments, ensure_ascii=False)
        return f"I changed the arguments of your {call.name} call before it ran, to: {given}"

    def cancel(self) -> None:
        words = "Ended before it finished; it may have run in part. The operator stopped the turn."
        result = ToolResult(outcome="cancelled", output=words)
        self._turn.report(*(_ended(call.entry, result) for call in self._running.values()))

    async def _changes(self, call: _Running) -> tuple[FileDiff, ...]:
        after = await asyncio.to_thread(self._content, call.name, call.arguments)
        if call.before is None or after is None or after == call.before:
            return ()
        # The binary asks about the next call while this one runs, so that one saw the old text.
        for later in self._running.values():
            if later.before is not None and later.arguments["path"] == call.arguments["path"]:
                later.before = after
        shown = self._shown(call.arguments)
        return (await asyncio.to_thread(file_diff, shown, call.before, after),)

    def _preview(self, name: str, arguments: JsonObject) -> str | None:
        """None unless it is sure to show all of the change, since it hides the arguments."""
        before = self._content(name, arguments)
        match arguments:
            case {"content": str(text)} if before is not None:
                after = before + text if arguments.get("Append") else text
            case {"old_text": str(old), "new_text": str(new)} if before and before.count(old) == 1:
                after = before.replace(old, new)
            case _:
                return None
        return file_diff(self._shown(arguments), before or "", after).patch or None

    def _content(self, name: str, arguments: JsonObject) -> str | None:
        """Of the file that a call writes, if that is text of a size to compare."""
        if name not in catalog.WRITING or (path := self._path(arguments)) is None:
            return None
        try:
            if not path.exists():
                return ""
            fits = path.is_file() and path.stat().st_size <= LARGEST_DIFFED_BYTES
            return path.read_bytes().decode() if fits else None
        except (OSError, ValueError):
            return None

    def _is_readable(self, arguments: JsonObject) -> bool:
        path = self._path(arguments)
        return path is not None and any(map(path.is_relative_to, self._readable))

    def _shown(self, arguments: JsonObject) -> str:
        return str(self._path(arguments)).removeprefix(f"{self._root}/")

    def _path(self, arguments: JsonObject) -> Path | None:
        """Where it leads. How the binary reads one that is not absolute is not known."""
        name = arguments.get("path")
        try:
            return Path(name).resolve() if isinstance(name, str) and name.startswith("/") else None
        except (OSError, ValueError, RuntimeError):
            return None


def _ended(entry: EntryId, result: ToolResult) -> ev.ToolEnded:
    return ev.ToolEnded(id=entry, result=result)
