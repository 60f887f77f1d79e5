"""Codex's items as tool calls and their results."""

import json
import re
import shlex

from agcon.model.base import EntryId, JsonObject, new_entry_id
from agcon.model.diffs import file_diff
from agcon.model.text import one_line
from agcon.model.values import FileDiff, ToolCall, ToolResult
from agcon.runtimes.arguments import as_arguments, command_line, relative
from agcon.runtimes.attachments import Save, saved
from agcon.runtimes.codex import wire
from agcon.runtimes.moves import MOVES
from agcon.runtimes.results import TAIL_CHARACTERS, diff_of, with_status

COMMAND = "shell"
PATCH = "apply_patch"
RAN_IN_PART = "Ended with its turn; it may have run in part."
DECLINED = ToolResult(outcome="denied", output="Codex did not run it.")
_EXITED = re.compile(
    r"(?s)^(?:Process exited with code|Exit code:) (-?\d+)$.*?^Output:\n(.*)", re.M
)
_ABOUT_AGENTS = {"spawnAgent": "spawn_agent", "wait": "wait_agent", "sendInput": "send_input"}


class Call:
    def __init__(self, described: ToolCall, entry: EntryId | None = None) -> None:
        self.id = entry or new_entry_id()
        self.described = described
        self.diffs: tuple[FileDiff, ...] = ()
        self.started = False
        self.settled = False
        """Its result is someone else's to give, and what Codex goes on to say is an echo."""
        self.tail = ""

    def printed(self, text: str) -> None:
        self.tail = (self.tail + text[-TAIL_CHARACTERS:])[-TAIL_CHARACTERS:]


def sub_agent(thread: str) -> str:
    return f"sub-agent {thread[-4:]}"


def describe(item: wire.Item, workspace: str) -> ToolCall | None:
    """None for an item that is no call."""
    match item.type:
        case "commandExecution":
            return command(item.command, item.cwd, workspace)
        case "fileChange":
            return _patch(item, workspace)
        case "dynamicToolCall":
            given = as_arguments(item.arguments)
            # Ours get their result from the host, however the run ends.
            return call(item.tool, given, str(given.get("target", "")), owned=item.tool in MOVES)
        case "mcpToolCall":
            name, given = f"{item.server}.{item.tool}", as_arguments(item.arguments)
            return call(name, given, "", read_only=bool(item.read_only_hint))
        case "collabAgentToolCall":
            names = [sub_agent(thread) for thread in item.receiver_thread_ids]
            given = as_arguments({"message": item.prompt} if item.prompt else {"agents": names})
            name, title = _ABOUT_AGENTS.get(item.tool, item.tool), item.prompt or ", ".join(names)
            return call(name, given, title, read_only=item.tool in ("wait", "listAgents"))
        case "webSearch":
            return call("web_search", {"query": item.query}, item.query, read_only=True)
        case "imageView":
            path = relative(item.path, workspace)
            return call("view_image", {"path": path}, path, read_only=True)
        case "imageGeneration":
            return call("generate_image", {}, item.revised_prompt or "")
        case "sleep":
            return call("sleep", {}, "", read_only=True)
    return None


def call(
    name: str, arguments: JsonObject, title: str, *, read_only: bool = False, owned: bool = False
) -> ToolCall:
    return ToolCall(
        name=one_line(name, 100),
        arguments=arguments,
        title=one_line(title),
        read_only=read_only,
        owned=owned,
    )


def command(line: str, cwd: str | None, workspace: str) -> ToolCall:
    """Without the shell that Codex wraps it in, so that a grant's pattern can match it."""
    try:
        words = shlex.split(line)
    except ValueError:
        words = []
    script = str(command_line([*words])) if len(words) == 3 else line
    arguments: JsonObject = {"command": line if script == shlex.join(words) else script}
    if cwd and cwd != workspace:
        arguments["cwd"] = cwd
    return call(COMMAND, arguments, str(arguments["command"]))


def diffs_of(item: wire.Item, workspace: str) -> tuple[FileDiff, ...]:
    return tuple(_diff(change, workspace) for change in item.changes)


def result_of(item: wire.Item, ending: Call, workspace: str, save: Save) -> ToolResult:
    if item.status == "declined":
        return DECLINED
    failed = item.status in ("failed", "interrupted")
    match item.type:
        case "commandExecution":
            output = with_status(item.aggregated_output or ending.tail, item.exit_code)
            failed = failed or bool(item.exit_code)
        case "fileChange" if not failed:
            diffs = diffs_of(item, workspace)
            output = "\n".join(f"{diff.path} +{diff.added} -{diff.removed}" for diff in diffs)
            return ToolResult(outcome="ok", output=output, diffs=diffs)
        case "fileChange":
            output = "The patch was not applied."
        case "collabAgentToolCall":
            output = "\n".join(
                f"{sub_agent(thread)}: {state.message or state.status}"
                for thread, state in item.agents_states.items()
            )
        case _:
            said = item.error or item.result or item.content_items
            output = item.saved_path or _content(said, save)
    return ToolResult(outcome="error" if failed else "ok", output=output)


def exit_in(told: str) -> ToolResult | None:
    """A command's result from what the model is told, unless that shows no exit."""
    if (exited := _EXITED.search(told)) is None:
        return None
    status = int(exited[1])
    return ToolResult(outcome="error" if status else "ok", output=with_status(exited[2], status))


def _patch(item: wire.Item, workspace: str) -> ToolCall:
    """`always` compares the content. A pattern looks at `path`, so only a lone file gets one."""
    paths = [
        relative(path, workspace)
        for change in item.changes
        for path in (change.path, change.kind.move_path)
        if path
    ]
    content = "".join(diff.patch for diff in diffs_of(item, workspace))
    where = {"path": paths[0]} if len(paths) == 1 else {"paths": paths}
    return call(PATCH, as_arguments(where | {"content": content}), ", ".join(paths))


def _diff(change: wire.Change, workspace: str) -> FileDiff:
    path = relative(change.path, workspace)
    if change.kind.type == "add":
        return file_diff(path, "", change.diff)
    if change.kind.type == "delete":
        return file_diff(path, change.diff, "")
    hunks, after = change.diff, path
    if moved := change.kind.move_path:
        hunks, after = hunks.removesuffix(f"\n\nMoved to: {moved}"), relative(moved, workspace)
    return diff_of(hunks, path, after)


def _content(said: object, save: Save) -> str:
    match said:
        case None:
            return ""
        case str(text) | {"text": str(text)} | {"message": str(text)}:
            return text
        case list(parts) | {"content": [_, *_] as parts}:
            return "\n".join(_content(part, save) for part in parts)
        case {"data": str(data), "mimeType": str(kind)}:
            return saved(data, kind, save)
    return json.dumps(said, ensure_ascii=False)
