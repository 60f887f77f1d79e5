"""A call's raw input as the arguments that an operator reads, and that `always` compares."""

import math
import re
import shlex
from pathlib import PurePosixPath

from pydantic import JsonValue

from agcon.model.base import JsonObject

DEPTH = 32
"""The log cannot hold JSON of any depth."""

# Codex sends its whole event as the input. With its ids and times, no two calls would be equal.
_CODEX_BOOKKEEPING = {
    "auto_approved",
    "available_decisions",
    "call_id",
    "parsed_cmd",
    "process_id",
    "proposed_execpolicy_amendment",
    "source",
    "started_at_ms",
    "turn_id",
}
_USUAL_NAMES = {
    "filePath": "path",
    "filepath": "path",
    "file_path": "path",
    "oldString": "old_text",
    "old_string": "old_text",
    "newString": "new_text",
    "new_string": "new_text",
}
_SYSTEM_SHELL = re.compile(r"(/usr)?/bin/(ba|z|da)?sh")


def arguments_of(raw: object, call_id: str, kind: str, workspace: str) -> JsonObject:
    given = _storable(raw, DEPTH)
    if not isinstance(given, dict):
        return {} if given is None else {"input": given}
    if given.get("call_id") == call_id:
        given = {name: value for name, value in given.items() if name not in _CODEX_BOOKKEEPING}
    if kind in ("read", "edit", "delete"):
        for name, usual in _USUAL_NAMES.items():
            if name in given and usual not in given:
                given[usual] = given.pop(name)
        if isinstance(path := given.get("path"), str):
            given["path"] = relative(path, workspace)
    if isinstance(words := given.get("command"), list):
        given["command"] = _command_line(words)
    if kind == "execute" and "command" in given:
        given.pop("description", None)  # The model's caption, worded anew each time.
    if given.get("cwd") == workspace:
        del given["cwd"]
    return given


def relative(path: str, workspace: str) -> str:
    """A path inside the workspace as the workspace pane names it, and any other as it is."""
    pure = PurePosixPath(path)
    inside = pure.is_relative_to(workspace) and ".." not in pure.parts
    return str(pure.relative_to(workspace)) if inside else path


def _command_line(words: list[JsonValue]) -> JsonValue:
    match words:
        case [str(shell), "-c" | "-lc", str(script)] if _SYSTEM_SHELL.fullmatch(shell):
            return script
    texts = [word for word in words if isinstance(word, str)]
    return shlex.join(texts) if len(texts) == len(words) else words


def _storable(value: object, depth: int) -> JsonValue:
    match value:
        case dict() | list() if not depth:
            return repr(value)
        case dict():
            return {str(name): _storable(item, depth - 1) for name, item in value.items()}
        case list():
            return [_storable(item, depth - 1) for item in value]
        case float() if not math.isfinite(value):
            return str(value)
        case None | str() | int() | float():
            return value
    return repr(value)
