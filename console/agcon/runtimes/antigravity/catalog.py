"""Antigravity's tools, and their arguments under the names that rules and approvals know."""

from collections.abc import Sequence

from agcon.model.base import JsonObject
from agcon.model.tools import ToolSpec
from agcon.runtimes.antigravity.settings import AntigravitySettings
from agcon.runtimes.interface import Target
from agcon.runtimes.moves import MOVES

READING = ("view_file", "list_directory", "search_directory", "find_file")
WRITING = ("create_file", "edit_file")
_OWN = {
    "run_command": "Run a command",
    "create_file": "Write a file",
    "edit_file": "Replace text in a file",
    "view_file": "Read a file",
    "list_directory": "List a directory",
    "search_directory": "Search the files in a directory",
    "find_file": "Find files by name",
    "ask_question": "Ask the operator",
    "read_url_content": "Read a web page",
    "search_web": "Search the web",
}
_NAMES = {
    "CommandLine": "command",
    "TargetFile": "path",
    "AbsolutePath": "path",
    "DirectoryPath": "path",
    "SearchPath": "path",
    "SearchDirectory": "path",
    "CodeContent": "content",
    "TargetContent": "old_text",
    "ReplacementContent": "new_text",
}


def own_tools(settings: AntigravitySettings) -> list[ToolSpec]:
    offered = {"read_url_content": settings.web}
    offered["search_web"] = settings.web and settings.provider == "google"
    return [
        _spec(name, text, {"type": "object"}, read_only=name in READING)
        for name, text in _OWN.items()
        if offered.get(name, True)
    ]


def moves(targets: Sequence[Target]) -> list[ToolSpec]:
    """The tools that reach other agents."""
    names: dict[str, str] = {one.id: one.name for one in targets}
    return [
        _spec(name, move.description, move.schema(names), read_only=True)
        for name, move in MOVES.items()
        if targets
    ]


def ours(arguments: JsonObject) -> JsonObject:
    """Where two would get one name, neither is renamed, so that the operator sees both."""
    names = [_NAMES.get(name, name) for name in arguments]
    if len(set(names)) < len(names):
        return arguments
    return dict(zip(names, arguments.values(), strict=True))


def theirs(edited: JsonObject, proposed: JsonObject) -> JsonObject:
    back = dict(zip(ours(proposed), proposed, strict=True))
    return {back.get(name, name): value for name, value in edited.items()}


def title_of(arguments: JsonObject, workspace: str | None = None) -> str:
    for name in ("command", "Query", "Pattern", "path", "Url", "query", "Action", "target"):
        if isinstance(value := arguments.get(name), str):
            inside = name == "path" and workspace and value.removeprefix(f"{workspace}/")
            return (inside or value)[:500]
    return ""


def _spec(name: str, text: str, schema: JsonObject, *, read_only: bool) -> ToolSpec:
    return ToolSpec(
        name=name,
        call_ref=name,
        origin="built-in",
        description=text,
        input_schema=schema,
        read_only=read_only,
    )
