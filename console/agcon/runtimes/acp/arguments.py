"""A call's raw input as the arguments that an operator reads, and that `always` compares."""

from agcon.model.base import JsonObject
from agcon.runtimes.arguments import as_arguments, command_line, relative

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


def arguments_of(raw: object, call_id: str, kind: str, workspace: str) -> JsonObject:
    given = as_arguments(raw)
    if given.get("call_id") == call_id:
        given = {name: value for name, value in given.items() if name not in _CODEX_BOOKKEEPING}
    if kind in ("read", "edit", "delete"):
        for name, usual in _USUAL_NAMES.items():
            if name in given and usual not in given:
                given[usual] = given.pop(name)
        if isinstance(path := given.get("path"), str):
            given["path"] = relative(path, workspace)
    if isinstance(words := given.get("command"), list):
        given["command"] = command_line(words)
    if kind == "execute" and "command" in given:
        given.pop("description", None)  # The model's caption, worded anew each time.
    if given.get("cwd") == workspace:
        del given["cwd"]
    return given
